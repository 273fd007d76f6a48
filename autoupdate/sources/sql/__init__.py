"""The result of one SQL query."""

from typing import Annotated

from pydantic import Field

from autoupdate.snapshot.section import Section, Text
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class Sql(Section):
    url: Text
    """The database, in SQLAlchemy's form: `postgresql://user:${PASSWORD}@host/name`."""
    query: Text
    """One statement that only reads."""
    incremental: Text | None = None
    """A column that only grows, such as a timestamp. Rows from its largest stored value on are appended."""
    connect_args: dict[str, Annotated[int | bool | str, Field(union_mode="left_to_right")]] = Field(
        default_factory=dict
    )
    """Arguments for the driver that a URL can't carry, such as Snowflake's `private_key_file`."""


class SqlSettings(Section):
    sql: Sql | None = None
    """A database query."""


def _recognise(block: Block[SqlSettings]) -> Match | None:
    return Match(block.settings.sql.url) if block.settings.sql else None


def _fetch(job: Job) -> list[Fetched]:
    from autoupdate.sources.sql.fetch import fetch

    return [fetch(job)]


KIND = SourceKind("sql", "sql", SqlSettings, _recognise, _fetch)
