"""Runs a script's process with a minimal environment, and ends all that it started."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact, register

_INHERITED = {
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LD_LIBRARY_PATH", "XDG_CACHE_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("UV_CACHE_DIR", "UV_OFFLINE", "CONDA_PREFIX", "PYENV_VERSION", "R_LIBS", "R_LIBS_USER"),
}
_TAIL_BYTES, _TAIL_LINES = 1 << 16, 30
_running: set[int] = set()


def minimal_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED or name.startswith("LC_")}
    for name, value in kept.items():
        if name.upper().endswith("_PROXY") and "@" in value:
            register(value)
    return kept


def end_all() -> None:
    for group in _running.copy():
        _end(group)


def _end(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    _running.discard(group)


def run(argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, subject: str) -> str:
    """Returns the end of what it printed."""
    try:
        process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            start_new_session=True,
        )  # fmt: skip
    except OSError as error:
        raise UpdateError(f"can't start {subject}: {error}. Check the command and `cwd`.") from None
    _running.add(process.pid)
    tail = bytearray()

    def keep_tail() -> None:
        assert process.stdout
        with process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), _TAIL_BYTES):
                tail.extend(chunk)
                del tail[:-_TAIL_BYTES]

    reader = threading.Thread(target=keep_tail, daemon=True)
    reader.start()
    try:
        status = process.wait(timeout)
        problem = (
            f"exited with status {status}. Correct it; a dry run in a terminal shows its output." if status else ""
        )
    except subprocess.TimeoutExpired:
        problem = f"timed out after {timeout:g} s. Raise `timeout` if it needs longer."
    finally:
        _end(process.pid)
        process.wait()
    reader.join(2)
    # A line that was cut could start with half a secret, which redaction wouldn't know.
    lines = redact(tail.decode(errors="replace")).splitlines()[len(tail) == _TAIL_BYTES :]
    output = "\n".join(line[:500] for line in lines[-_TAIL_LINES:])
    if problem:
        raise UpdateError(f"{subject} {problem}", private=output)
    return output
