"""CSV from PostgreSQL's own COPY, which spares us a Python object for every cell."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, cast

from autoupdate.sources.job import Job
from autoupdate.tables.engine import literal
from autoupdate.tables.write_text import delimited_lines

if TYPE_CHECKING:
    from sqlalchemy import Connection, TextClause

_CHUNK = 1 << 18
_AS_JSON = "to_json({}) #>> '{{}}'"
# Where PostgreSQL's spelling differs from the one that we use for every database.
_SPELLINGS = {"bool": "{}::text", "timestamp": _AS_JSON, "timestamptz": _AS_JSON, "bytea": "encode({}, 'hex')"}


class Copy:
    def __init__(self, connection: Connection, statement: TextClause) -> None:
        from psycopg import ClientCursor

        self._driver = cast(Any, connection.connection.dbapi_connection)
        compiled = statement.compile(connection)
        self._query = ClientCursor(self._driver).mogrify(str(compiled), compiled.params)  # COPY takes no parameters.
        with self._driver.cursor("describe") as cursor:  # Runs nothing, and accepts only one SELECT.
            description = cursor.execute(self._query).description or ()
        self.columns: list[str] = [column.name for column in description]
        self._spellings = [self._spelling(column.type_code) for column in description]

    def _spelling(self, type_code: int) -> str:
        known = self._driver.adapters.types.get(type_code)
        if not known:
            return "{}"
        return _AS_JSON if known.array_oid == type_code else _SPELLINGS.get(known.name, "{}")

    def text(self, job: Job, delimiter: str) -> Generator[str]:
        yield delimited_lines([self.columns], delimiter)[0] + "\n"
        names = [f"c{index}" for index in range(len(self.columns))]
        cells = ", ".join(map(str.format, self._spellings, names, strict=True))
        rows = f"select {cells} from (\n{self._query}\n) result({', '.join(names)})"
        chunk = bytearray()
        with self._driver.cursor().copy(
            f"copy ({rows}) to stdout (format csv, delimiter {literal(delimiter)})"
        ) as copy:
            for row in copy:
                chunk += row
                if len(chunk) > _CHUNK:
                    job.deadline.seconds_left()
                    yield chunk.decode()
                    chunk.clear()
        yield chunk.decode()
