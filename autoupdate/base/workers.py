"""Shares out computing between this process and others, since Python's threads mostly share one processor."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from autoupdate.base import redact
from autoupdate.base.garbage import collect_garbage_rarely

_OWN_SEATS = 2
_MOST_WORKERS = 3
_LONG_QUEUE = 8  # A shorter one is through before a worker has started.
_FAILURES = (OSError, EOFError, pickle.PickleError)  # Of a worker, or of its job.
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
        with self.expecting(1):
            return self._run_in_turn(job)

    @contextmanager
    def expecting(self, jobs: int) -> Iterator[None]:
        """Lets the workers start while the jobs' inputs are still on their way."""
        self._count(jobs)
        try:
            yield
        finally:
            self._count(-jobs)

    def _run_in_turn[T](self, job: Callable[[], T]) -> T:
        worker = self._free.get()
        try:
            if worker:
                # If the job or the worker fails, the job is done again here, which shows the real error.
                with suppress(*_FAILURES):
                    worker.start(job)
                    return worker.result()  # type: ignore[no-any-return]
                worker = None
            return job()
        finally:
            self._free.put(worker)

    def _count(self, step: int) -> None:
        with self._lock:
            self._jobs += step
            if self._jobs >= _LONG_QUEUE and not self._has_hired:
                self._has_hired = True
                for _ in range(min(_spare_processors(), _MOST_WORKERS)):
                    threading.Thread(target=self._hire, daemon=True).start()

    def _hire(self) -> None:
        with suppress(*_FAILURES):
            worker = _Worker()
            worker.start(partial(_load, self._modules))
            worker.result()
            self._free.put(worker)


@contextmanager
def elsewhere[T](job: Callable[[], T]) -> Iterator[Callable[[], T | None]]:
    """Runs one job in a process of its own. Gives a call that waits for the result, which is None if there is none."""
    with ExitStack() as stack:
        worker = None
        if _spare_processors():
            with suppress(*_FAILURES):
                worker = stack.enter_context(closing(_Worker()))
                worker.start(job)

        def result() -> T | None:
            with suppress(*_FAILURES):
                return worker.result() if worker else None
            return None

        yield result


def _spare_processors() -> int:
    return (os.process_cpu_count() or 1) - 1


def _load(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)


class _Worker:
    """It ends when its input does, and so with this process, however that ends."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def start(self, job: Callable[[], object]) -> None:
        assert self._process.stdin
        _send(self._process.stdin, (redact.registered(), tempfile.gettempdir(), job))

    def result(self) -> Any:
        assert self._process.stdout
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """A worker's life."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that nothing which a library prints is taken for an answer.
    collect_garbage_rarely()
    while True:
        secrets, tempfile.tempdir, job = pickle.load(sys.stdin.buffer)
        for secret in secrets:
            redact.register(secret)
        _send(answers, job())
