"""Real databases on this machine, each started for the length of a `with` block."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.servers import free_port
from tests.tools import tool

PASSWORD = "p@ss/w:rd-4711"
NO_PROBING = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}  # Keeps Snowflake's driver off the metadata services.


@dataclass(frozen=True)
class Database:
    kind: str
    url: str  # With `${DB_PASSWORD}` for the password. The account may write, so only we stand in the way.
    connect: Callable
    connect_args: dict = field(default_factory=dict)

    def run(self, *statements):
        """Commits each statement and gives the rows of the last."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


@contextmanager
def _folder(owner=None):
    """Outside pytest's folders, which another user can't enter."""
    with tempfile.TemporaryDirectory(prefix="autoupdate-db-") as name:
        if owner:
            shutil.chown(name, owner)
        yield Path(name)


@contextmanager
def _serving(command, is_up, folder, **options):
    log = folder / "server.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    is_up().close()
                    break
                except Exception:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(log.read_text()) from None
                    time.sleep(0.1)
            yield
        finally:
            server.terminate()


@contextmanager
def postgres():
    import psycopg

    programs, port = tool("postgres").parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses root.
    with _folder(user) as folder:
        if user and any(not parent.stat().st_mode & 0o001 for parent in programs.parents):
            programs = tool("postgres", folder).parent  # A copy would still look for its files in the checkout.
        (folder / "password").write_text(PASSWORD)
        options = {"user": user, "cwd": folder}
        initdb = [programs / "initdb", "data", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"]
        subprocess.run([*initdb, "-E", "UTF8", "--no-locale"], check=True, capture_output=True, **options)

        def connect():
            return psycopg.connect(
                host="127.0.0.1", port=port, user="owner", password=PASSWORD, dbname="postgres", autocommit=True
            )

        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with _serving(command, connect, folder, **options):
            yield Database("postgres", f"postgresql://owner:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres", connect)


@contextmanager
def mysql():
    import pymysql

    port = free_port()
    with _folder() as folder:
        base = [tool("mysqld"), "--no-defaults", f"--datadir={folder}/data", "--innodb-redo-log-capacity=8M"]
        base += ["--skip-log-bin", "--performance-schema=off", *(["--user=root"] if os.geteuid() == 0 else [])]
        subprocess.run([*base, "--initialize-insecure"], check=True, capture_output=True)
        (folder / "start.sql").write_text(
            f"create database shop;\ncreate user owner identified by '{PASSWORD}';\ngrant all on *.* to owner;\n"
        )

        def connect():
            return pymysql.connect(
                host="127.0.0.1", port=port, user="owner", password=PASSWORD, database="shop", autocommit=True
            )

        command = [*base, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--mysqlx=off"]
        with _serving([*command, f"--init-file={folder}/start.sql"], connect, folder):
            yield Database("mysql", f"mysql://owner:${{DB_PASSWORD}}@127.0.0.1:{port}/shop", connect)


@contextmanager
def sqlite():
    with _folder() as folder:
        path = folder / "my shop.db"
        path.touch()
        yield Database("sqlite", f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None))


@contextmanager
def duckdb():
    import duckdb

    with _folder() as folder:
        path = folder / "shop.duckdb"
        duckdb.connect(path).close()
        yield Database("duckdb", f"duckdb:///{path}", lambda: duckdb.connect(path))


@contextmanager
def snowflake():
    """fakesnow's server, which the real driver talks to."""
    os.environ.update(NO_PROBING)
    from snowflake import connector

    port = free_port()
    address = {"host": "127.0.0.1", "port": port, "protocol": "http"}

    def connect():
        return connector.connect(
            **address,
            user="owner",
            password=PASSWORD,
            account="fakesnow",
            database="shop",
            schema="public",
            enable_server_session_keep_alive_auto_detection=False,
            session_parameters={"CLIENT_TELEMETRY_ENABLED": False},
        )

    command = [tool("fakesnow").with_name("python"), Path(__file__).with_name("fakesnow_server.py"), str(port)]
    with _folder() as folder, _serving(command, lambda: socket.create_connection(("127.0.0.1", port)), folder):
        yield Database("snowflake", "snowflake://owner:${DB_PASSWORD}@fakesnow/shop/public", connect, address)
