"""Opens a database through SQLAlchemy: read-only, in UTC and with a deadline. Each kind has its own way to those."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from msgspec import Struct

from autoupdate.base import disk, redact, variables
from autoupdate.base.errors import Error, UpdateError
from autoupdate.sources.job import Job
from autoupdate.sources.sql import Sql
from autoupdate.tables.cells import parse_json
from autoupdate.tables.engine import literal

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

_CONNECT_SECONDS = 30
_ALIASES = {"postgres": "postgresql", "mariadb": "mysql"}


class _Setup(Struct, frozen=True):
    url: URL
    arguments: dict[str, Any] = {}  # For the driver's `connect`.
    statements: Sequence[str] = ()
    adapt: Callable[[Any], None] = lambda _driver: None
    interrupt: Callable[[Any], None] = lambda _driver: None  # Ends a running query, from another thread.


def _postgres(url: URL, seconds: int, _root: Path) -> _Setup:
    def adapt(driver: Any) -> None:
        from psycopg.types.json import set_json_loads
        from psycopg.types.string import TextLoader

        driver.read_only = True
        set_json_loads(lambda text: parse_json(text if isinstance(text, str) else text.decode()), driver)
        driver.adapters.register_loader("interval", TextLoader)  # A timedelta would make a month 30 days.

    settings = {
        "timezone": "UTC",
        "datestyle": "ISO",
        "intervalstyle": "iso_8601",
        "extra_float_digits": 3,
        "cursor_tuple_fraction": 1,  # We read every row, so the plan should not favour the first.
        "statement_timeout": seconds * 1000,
    }
    return _Setup(
        url.set(drivername="postgresql+psycopg"),
        {"connect_timeout": min(seconds, _CONNECT_SECONDS), "keepalives_idle": 60, "client_encoding": "utf8"},
        [f"set local {name} = '{value}'" for name, value in settings.items()],
        adapt,
        interrupt=lambda driver: driver.cancel_safe(),
    )


def _mysql(url: URL, seconds: int, _root: Path) -> _Setup:
    # MySQL reads the first comment and MariaDB the second.
    deadline = f"/*!50708 , max_execution_time = {seconds * 1000} */ /*M! , max_statement_time = {seconds} */"
    return _Setup(
        url.set(drivername="mysql+pymysql"),
        {"connect_timeout": min(seconds, _CONNECT_SECONDS), "read_timeout": seconds + 1},
        [
            "set session transaction read only",
            f"set time_zone = '+00:00', sql_select_limit = {2**64 - 1}, group_concat_max_len = {2**30} {deadline}",
        ],
    )


def _sqlite(url: URL, _seconds: int, root: Path) -> _Setup:
    if url.database and url.database != ":memory:":
        path = _existing_file(root, url.database.removeprefix("file:"))
        url = url.set(database=f"file:{quote(path)}").update_query_dict({"mode": "ro", "uri": "true"})
    return _Setup(url, interrupt=lambda driver: driver.interrupt())


def _duckdb(url: URL, _seconds: int, root: Path) -> _Setup:
    name = url.database or ":memory:"
    in_memory = name.startswith(":memory:")  # DuckDB can't open that read-only, and it has nothing to protect.
    if not in_memory and not name.startswith(("md:", "motherduck:")):
        url = url.set(database=_existing_file(root, name))
    statements = ["set timezone = 'UTC'", f"set file_search_path = {literal(str(root))}"]
    return _Setup(url, {"read_only": not in_memory}, statements, interrupt=lambda driver: driver.interrupt())


def _snowflake(url: URL, seconds: int, _root: Path) -> _Setup:
    session = {"TIMEZONE": "UTC", "STATEMENT_TIMEOUT_IN_SECONDS": seconds, "CLIENT_TELEMETRY_ENABLED": False}
    # Else the driver probes the clouds' metadata services at each login.
    os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    limits = {"login_timeout": min(seconds, _CONNECT_SECONDS), "network_timeout": seconds}
    always_log_out = {"enable_server_session_keep_alive_auto_detection": False}
    return _Setup(url, {**limits, **always_log_out, "session_parameters": session})


def _other(url: URL, _seconds: int, _root: Path) -> _Setup:
    return _Setup(url)


# For each kind: its set-up, our extra for it, and a module that the extra installs.
_KINDS = {
    "postgresql": (_postgres, "postgres", "psycopg"),
    "mysql": (_mysql, "mysql", "pymysql"),
    "sqlite": (_sqlite, "sql", "sqlalchemy"),
    "duckdb": (_duckdb, "duckdb", "duckdb_sqlalchemy"),
    "snowflake": (_snowflake, "snowflake", "snowflake.sqlalchemy"),
}


@contextmanager
def connect(job: Job, sql: Sql) -> Iterator[Connection]:
    """Nothing is ever committed. Failures inside the block are explained, with the driver's words kept private."""
    url = variables.expand_url(sql.url)
    scheme = url.partition("://")[0].partition("+")[0].lower()
    kind = _ALIASES.get(scheme, scheme)
    set_up, extra, module = _KINDS.get(kind, (_other, "sql", "sqlalchemy"))
    try:
        import_module(module)
        import sqlalchemy
    except ImportError:
        raise UpdateError(
            f"this database's driver is missing. Install the extra snapshot-autoupdate[{extra}]."
        ) from None
    try:
        parsed = sqlalchemy.make_url(url)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise UpdateError(
            "`sql.url` is not a database URL. Write it as postgresql://user:${PASSWORD}@host/db."
        ) from None
    redact.register(parsed.password)
    setup = set_up(parsed, math.ceil(job.deadline.seconds_left()), job.checkouts.tree.git.root)
    own = {name: variables.expand(item) if isinstance(item, str) else item for name, item in sql.connect_args.items()}

    with ExitStack() as cleanup:
        with _explained(job, "can't connect to the database", "Check `sql.url`, the credentials and the network."):
            try:
                engine = sqlalchemy.create_engine(
                    setup.url, connect_args=setup.arguments | own, poolclass=sqlalchemy.NullPool
                )
            except ImportError, sqlalchemy.exc.NoSuchModuleError:
                raise UpdateError(
                    f"no driver for {redact.redact(scheme)}:// is installed. Install its SQLAlchemy dialect."
                ) from None
            connection = engine.connect()
            cleanup.callback(connection.close)
            cleanup.callback(connection.invalidate)  # Hangs up. A rollback would first read the rest of the rows.
            driver = connection.connection.dbapi_connection
            setup.adapt(driver)
            for statement in setup.statements:
                connection.exec_driver_sql(statement)
        deadline = threading.Timer(job.deadline.seconds_left(), setup.interrupt, [driver])
        deadline.daemon = True
        deadline.start()
        cleanup.callback(deadline.cancel)
        with _explained(job, "the query failed", "Check `sql.query`, which may only read; a dry run shows the reason."):
            yield connection
        job.deadline.seconds_left()  # MySQL can end a late query with a wrong answer instead of an error.


@contextmanager
def _explained(job: Job, problem: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # Drivers raise all sorts, and SQLAlchemy wraps only some.
        job.deadline.seconds_left()
        cause = getattr(error, "orig", None) or error
        if disk.is_full(cause):
            raise
        raise UpdateError(
            f"{problem} ({type(cause).__name__}). {advice}", private=redact.excerpt(str(cause), 2000)
        ) from None


def _existing_file(root: Path, name: str) -> str:
    path = root / Path(name).expanduser()
    if not path.is_file():
        raise UpdateError(
            f"the database file {redact.redact(name)} is missing. A relative path starts at the repository's root."
        )
    return str(path)
