"""The mark of an incremental query: the largest value that its column has in the previous version."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from operator import itemgetter
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.tables.read import read_table
from autoupdate.tables.rules import Reading, Rules
from autoupdate.tables.write import PARQUET

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]{1,3})?")


def largest(previous: Path, name: str, column: str) -> str | None:
    """ISO times sort as text. Where other text doesn't, the mark is too low, which only fetches more rows."""
    return max(_values(previous, name, column), key=_order, default=None)


def _order(text: str) -> tuple[bool, Decimal | str]:
    return (True, Decimal(text)) if _NUMBER.fullmatch(text) else (False, text)


def parameter(mark: str) -> int | float | str:
    """SQLite ranks any text above any number, so a number must travel as one."""
    if not _NUMBER.fullmatch(mark):
        return mark
    return int(mark) if mark.lstrip("-").isdecimal() and abs(int(mark)) < 2**63 else float(mark)


def require_one_spelling(batch: Path, name: str, column: str, mark: str | None) -> None:
    """Rows at the mark are matched by its text, so a file from another tool could get them twice."""
    first = next(_values(batch, name, column), None)
    if first and mark and first != mark and _meaning(first) == _meaning(mark) and not name.lower().endswith(PARQUET):
        raise UpdateError(f"the previous version spells {column!r} in another way than we do. Run once with --full.")


def _meaning(text: str) -> object:
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return text


def _values(path: Path, name: str, column: str) -> Iterator[str]:
    if not path.stat().st_size:
        return
    with read_table(path, name, Rules(read=Reading(footer_rows=0))) as table:  # No row of a query is a footnote.
        if column in table.columns:
            yield from filter(None, map(itemgetter(table.columns.index(column)), table.rows()))
        elif table.columns:
            raise UpdateError(f"the previous version has no column {column!r}. Fix `incremental`, or run with --full.")
