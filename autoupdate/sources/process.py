"""Runs a script's process with a minimal environment, and ends all that it started."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact, register

_INHERITED = {
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LD_LIBRARY_PATH", "XDG_CACHE_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("UV_CACHE_DIR", "UV_OFFLINE", "CONDA_PREFIX", "PYENV_VERSION", "R_LIBS", "R_LIBS_USER"),
}
_TAIL_BYTES, _TAIL_LINES = 1 << 16, 30


class Finished(Struct, frozen=True):
    status: int
    output: str  # The last lines that it printed, masked.


def minimal_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED or name.startswith("LC_")}
    for name, value in kept.items():
        if name.upper().endswith("_PROXY") and "@" in value:
            register(value)
    return kept


class Processes:
    def __init__(self) -> None:
        self._running: set[int] = set()
        self._stopped = False
        self._starting = threading.Lock()

    def stop(self) -> None:
        """Ends those that run, and lets no other start."""
        with self._starting:
            self._stopped = True
        for group in self._running.copy():
            self._end(group)

    def refuse_if_stopped(self) -> None:
        if self._stopped:
            raise UpdateError("the run was interrupted before this script could start.")

    def run(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, subject: str) -> Finished:
        process = self._start(argv, cwd, env, subject)
        tail = bytearray()
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
        reader.start()
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            self._end(process.pid)
            process.wait()
        reader.join(2)
        if status is None:
            message = f"{subject} timed out after {timeout:g} s. Raise `timeout` if it needs longer."
            raise UpdateError(message, private=_last_lines(tail))
        return Finished(status, _last_lines(tail))

    def _start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], subject: str) -> subprocess.Popen[bytes]:
        with self._starting:
            self.refuse_if_stopped()
            try:
                process = subprocess.Popen(
                    argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    start_new_session=True,
                )  # fmt: skip
            except OSError as error:
                raise UpdateError(f"can't start {subject}: {error}. Check the command and `cwd`.") from None
            self._running.add(process.pid)
            return process

    def _end(self, group: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
        self._running.discard(group)


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), _TAIL_BYTES):
            tail.extend(chunk)
            del tail[:-_TAIL_BYTES]


def _last_lines(tail: bytearray) -> str:
    lines = redact(tail.decode(errors="replace")).splitlines()
    if len(tail) == _TAIL_BYTES:  # Then its first line has lost its start.
        del lines[0]
    return "\n".join(line[:500] for line in lines[-_TAIL_LINES:])
