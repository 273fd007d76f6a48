"""A real FTP server on loopback."""

import logging
import os
import threading
from contextlib import contextmanager
from types import SimpleNamespace

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

PASSWORD = "p@ss/word-4711"


@contextmanager
def serve_ftp(root):
    sent, over = [], threading.Event()
    root.mkdir()

    class Files(AbstractedFS):
        def getsize(self, path):
            return super().getsize(path) + {"cut.csv": 5, "huge.csv": 10**12}.get(os.path.basename(path), 0)  # noqa: PTH119

    class Handler(FTPHandler):
        authorizer, abstracted_fs, auth_failed_timeout = DummyAuthorizer(), Files, 0

        def on_file_sent(self, file):
            sent.append(file)

    def put(name, data, time=1_600_000_000):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
        os.utime(root / name, (time, time))
        return f"ftp://127.0.0.1:{server.address[1]}/{name}"

    def serve():
        while not over.is_set():
            server.serve_forever(timeout=0.02, blocking=False, handle_exit=False)
        server.close_all()

    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    Handler.authorizer.add_anonymous(str(root))
    Handler.authorizer.add_user("me", PASSWORD, str(root))
    server = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop())
    thread = threading.Thread(target=serve)
    thread.start()
    yield SimpleNamespace(put=put, sent=sent)
    over.set()
    thread.join()
