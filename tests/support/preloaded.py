"""Runs a Python command without paying for its imports again: a process that has made them forks for each call.

The child gets the call's own arguments, environment, folder and streams, as after an exec.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path

_LARGEST_REQUEST = 1 << 20
_LIBRARIES = {
    "autoupdate": [
        "boto3.s3.inject",
        "duckdb",
        "dvc.config",
        "dvc.config_schema",
        "dvc.dirs",
        "configobj",
        "dvc.fs",
        "filelock",
        "github",
        "structlog",
        "tenacity",
    ],
    "dvc": [
        *("dvc.cli.parser", "dvc.repo.index", "dvc.repo.plots", "dvc.repo.stage", "dvc.lock", "dvc.scm"),
        *("dvc.utils.strictyaml", "dvc_render", "dvc_s3", "s3fs", "dulwich.porcelain", "ruamel.yaml", "scmrepo.git"),
    ],
}


class Preloaded:
    """One installed command, such as `.venv/bin/dvc`. It starts with the first call."""

    def __init__(self, script, env):
        self.script, self._env = script, env
        self._process = None
        self._starting = threading.Lock()

    def _start(self):
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, self.script, str(theirs.fileno())]
            self._process = subprocess.Popen(
                command, env=self._env, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )

    def close(self):
        if self._process:
            self._requests.close()
            self._process.wait()

    def run(self, arguments, cwd, env, timeout):
        """Like `subprocess.run`, with the output captured as text."""
        with self._starting:
            if not self._process:
                self._start()
        request = json.dumps({"arguments": arguments, "cwd": str(cwd), "env": env, "timeout": timeout}, default=str)
        ours, theirs = socket.socketpair()
        with ours, tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            with theirs:
                socket.send_fds(self._requests, [request.encode()], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
            status = ours.recv(16)
            assert status, f"the preloaded {self.script} has died"
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess([self.script, *arguments], int(status), stdout.read(), stderr.read())


def _preload(name):
    for module in _LIBRARIES[name]:
        with suppress(ModuleNotFoundError):  # A plug-in that this environment lacks.
            importlib.import_module(module)
    importlib.import_module("dvc.config").get_compiled_schema()
    if name == "autoupdate":
        _preload_our_package()
    gc.freeze()  # Or each child's collector would copy every page.


def _preload_our_package():
    import autoupdate
    from autoupdate.compare.spellings import spellings_of
    from autoupdate.snapshot.section import Section

    for module in pkgutil.walk_packages(autoupdate.__path__, "autoupdate."):
        if module.name != "autoupdate.__main__":
            importlib.import_module(module.name)
    spellings_of(["1"], named=True)  # Compiles the patterns of dates.
    models = Section.__subclasses__()
    while models:  # pydantic would build each one's validator again in every child.
        model = models.pop()
        model.model_rebuild()
        models += model.__subclasses__()


def _serve(requests):
    """Returns only in a child, with what it is to run."""
    callers = {}  # By a pipe that ends with a running child: its process id and who waits for it.
    while True:
        for ready in select.select([requests, *callers], [], [])[0]:
            if ready is not requests:
                child, caller = callers.pop(ready)
                os.write(caller, str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
                os.close(caller)
                os.close(ready)
                continue
            request, files, _, _ = socket.recv_fds(requests, _LARGEST_REQUEST, 3)
            if not request:
                os._exit(0)
            caller, stdout, stderr = files
            ended, alive = os.pipe()
            child = os.fork()
            if child == 0:
                os.dup2(stdout, 1)
                os.dup2(stderr, 2)
                requests.close()
                for file in files:
                    os.close(file)
                return json.loads(request)
            for file in (stdout, stderr, alive):
                os.close(file)
            callers[ended] = child, caller


def _run(script, request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
    signal.alarm(request["timeout"])
    sys.argv = [script, *request["arguments"]]
    status = 0
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    # All that Python does on its way out, but for freeing every module.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    _preload(Path(sys.argv[1]).name)
    _run(sys.argv[1], _serve(socket.socket(fileno=int(sys.argv[2]))))
