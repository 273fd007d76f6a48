"""Shares out computing between this process and others, since Python's threads mostly share one processor."""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from autoupdate.base import redact

_OWN_SEATS = 2
_MOST_WORKERS = 3
_LONG_QUEUE = 8  # A shorter one is through before a worker has started.
_SERVE = f"from {__name__} import serve; serve()"


class Workers:
    """For jobs that can be pickled, and that change nothing but temporary files."""

    def __init__(self, *modules: str) -> None:
        """A worker takes jobs once it has loaded these modules."""
        self._modules = modules
        self._free: SimpleQueue[_Worker | None] = SimpleQueue()  # None is a seat in this process.
        self._lock = threading.Lock()
        self._jobs = 0
        self._has_hired = False
        for _ in range(_OWN_SEATS):
            self._free.put(None)

    def run[T](self, job: Callable[[], T]) -> T:
        self._count(1)
        worker = self._free.get()
        try:
            if worker:
                # If the job or the worker fails, the job is done again here, which shows the real error.
                with suppress(OSError, EOFError, pickle.PickleError):
                    return worker.run(job)
                worker = None
            return job()
        finally:
            self._free.put(worker)
            self._count(-1)

    def _count(self, step: int) -> None:
        with self._lock:
            self._jobs += step
            if self._jobs >= _LONG_QUEUE and not self._has_hired:
                self._has_hired = True
                for _ in range(min((os.process_cpu_count() or 1) - 1, _MOST_WORKERS)):
                    threading.Thread(target=self._hire, daemon=True).start()

    def _hire(self) -> None:
        with suppress(OSError, EOFError):
            self._free.put(_Worker(self._modules))


class _Worker:
    """It ends when its input does, and so with this process, however that ends."""

    def __init__(self, modules: tuple[str, ...]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._ask((modules, gc.get_threshold()))

    def run[T](self, job: Callable[[], T]) -> T:
        result: T = self._ask((redact.registered(), tempfile.gettempdir(), job))
        return result

    def _ask(self, message: object) -> Any:
        assert self._process.stdin and self._process.stdout
        _send(self._process.stdin, message)
        return pickle.load(self._process.stdout)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """A worker's life."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that nothing which a library prints is taken for an answer.
    modules, threshold = pickle.load(sys.stdin.buffer)
    gc.set_threshold(*threshold)
    for module in modules:
        import_module(module)
    _send(answers, "ready")
    while True:
        secrets, tempfile.tempdir, job = pickle.load(sys.stdin.buffer)
        for secret in secrets:
            redact.register(secret)
        _send(answers, job())
