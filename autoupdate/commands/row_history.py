"""What `log` says of the rows: how many each version changed, and when the cells of one row changed."""

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from autoupdate.base import log
from autoupdate.base.content import Content
from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.base.records import replace
from autoupdate.base.redact import redact
from autoupdate.commands.versions import Version, oldest_first, past_versions, proposed_commits
from autoupdate.compare import Comparison
from autoupdate.compare.comparison import compare
from autoupdate.compare.wanted import Wanted
from autoupdate.snapshot.update import Snapshot
from autoupdate.tables.read import files_in, read
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Table
from autoupdate.workspace.checkout import Checkout

Cells = Mapping[str, str | None]  # By column.
_MOST_MISSES = 3  # After so many versions in a row, the store is taken to be out of reach.


class CellChange(Struct, frozen=True):
    column: str
    old: str | None
    new: str | None


class RowEvent(Struct, frozen=True):
    version: Version
    table: str
    kind: Literal["present", "added", "revised", "removed"]  # "present" in the oldest version that was read.
    cells: tuple[CellChange, ...]


def comparisons(
    checkout: Checkout, snapshot: Snapshot, last: int, most_bytes: int | None
) -> Iterator[tuple[Version, Comparison | None]]:
    """Oldest first, each version against the one before it. None where either is too large, or is lost."""
    versions = past_versions(checkout, snapshot, last + 1)[::-1]
    previous: Content | None = None
    misses = 0
    for number, version in enumerate(versions):
        content = None
        is_small = most_bytes is None or (version.pointer.size or 0) <= most_bytes
        if is_small and (misses < _MOST_MISSES or version.output.in_git):
            content = checkout.stores.load(version.output, version.pointer, beside=previous)
            misses = 0 if content else misses + 1
        if len(versions) - number <= last:
            comparison = None
            if content and (previous or number == 0):
                old = previous.path if previous else None
                comparison = compare(
                    old, content.path, snapshot.name, snapshot.settings.rules, wanted=Wanted(chart=False)
                )
            yield version, comparison
        checkout.stores.release(previous)
        previous = content


def row_events(
    checkout: Checkout, snapshot: Snapshot, row: str, key: Sequence[str], last: int, *, to_terminal: bool
) -> tuple[list[RowEvent], bool]:
    """Newest first, and whether their values may be shown. If not, names that no person has accepted are hidden.

    `row` is the key's values with commas between, or pairs such as `country=Peru,year=2020`.
    """
    show_values = to_terminal or snapshot.shows_values(False)
    proposed = proposed_commits(checkout)
    accepted = {""}  # A file's only table has no name.
    finder = _RowFinder(checkout, snapshot, row, key)
    events: list[RowEvent] = []
    before: dict[str, Cells] | None = None
    for version, content in oldest_first(checkout, snapshot, last):
        try:
            found = finder.rows_in(content)
        except UpdateError as error:
            log.warning("skipped a version that can't be read", commit=version.label, detail=str(error))
            continue
        finally:
            checkout.stores.release(content)
        show_values = show_values and (to_terminal or version.output.public is not False)
        if version.commit not in proposed:
            accepted |= {redact(name) for table, cells in found.items() for name in (table, *cells)}
        events += _events(version, before, found)
        before = found
    if not events:
        raise SetupError(finder.why_nothing_was_found(show_values))
    if not show_values:
        events = [_with_only(accepted, event) for event in events]
    return events[::-1], show_values


def _with_only(names: Collection[str], event: RowEvent) -> RowEvent:
    """A new name may be a value, as when a file has lost its header."""
    cells = (CellChange(cell.column if cell.column in names else "(a new column)", None, None) for cell in event.cells)
    return replace(event, table=event.table if event.table in names else "(a new table)", cells=tuple(cells))


def _events(version: Version, before: Mapping[str, Cells] | None, after: Mapping[str, Cells]) -> Iterator[RowEvent]:
    for table in {**(before or {}), **after}:
        old, new = (before or {}).get(table, {}), after.get(table, {})
        cells = tuple(
            CellChange(redact(column), _masked(old.get(column)), _masked(new.get(column)))
            for column in {**old, **new}
            if (old.get(column) or None) != (new.get(column) or None)
        )
        if not new:
            yield RowEvent(version, redact(table), "removed", ())
        elif not old:
            yield RowEvent(version, redact(table), "present" if before is None else "added", cells)
        elif cells:
            yield RowEvent(version, redact(table), "revised", cells)


def _masked(cell: str | None) -> str | None:
    return redact(cell) if cell else None


class _RowFinder:
    def __init__(self, checkout: Checkout, snapshot: Snapshot, row: str, key: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._row = row.strip()
        self._values = [value.strip() for value in next(csv.reader([self._row], skipinitialspace=True), [])]
        self._pairs = dict(_pair(value) for value in self._values) if all("=" in v for v in self._values) else {}
        self._keys = [tuple(key)] if key else _known_keys(checkout, snapshot)

    def rows_in(self, content: Content) -> dict[str, Cells]:
        """The row in each table that has it. A file's only table has no name, since that may change."""
        rules, found = self._snapshot.settings.rules, {}
        with Scratch() as scratch:
            files = files_in(content.path, self._snapshot.name, rules, scratch)
            tables = [(name, table) for name, file in files.items() for table in read(file).tables]
            for name, table in tables:
                title = ""
                if len(tables) > 1:
                    title = f"{name} {table.name}".strip() if len(files) > 1 else table.name
                for number, cells in enumerate(self._matches(table), start=1):
                    found[title if number == 1 else f"{title} (match {number})".strip()] = cells
        return found

    def _matches(self, table: Table) -> Iterator[Cells]:
        if not (wanted := self._wanted(table.columns)):
            return
        places = [(table.columns.index(column), value) for column, value in wanted.items()]
        ignored = self._snapshot.settings.rules.ignore_columns
        first, start = places[0]
        for row in (row for row in table.rows() if start in (row[first] or "")):  # A quick test that few rows pass.
            if all((row[place] or "").strip() == value for place, value in places):
                yield {column: cell for column, cell in zip(table.columns, row, strict=False) if column not in ignored}

    def _wanted(self, columns: Sequence[str]) -> Mapping[str, str]:
        if self._pairs and set(self._pairs) <= set(columns):
            return self._pairs
        for key in self._keys:
            if set(key) <= set(columns) and len(key) == len(self._values):
                return dict(zip(key, self._values, strict=True))
            if set(key) <= set(columns) and len(key) == 1:  # The value has a comma in it.
                return {key[0]: self._row}
        return {}

    def why_nothing_was_found(self, show_values: bool) -> str:
        start = f"no version of {self._snapshot.path} that was read has the row {self._row!r}."
        may_name_key = show_values or self._snapshot.settings.key
        if self._pairs or not self._keys or not may_name_key:
            return f"{start} Name it by its columns, as in --row country=Peru,year=2020."
        key = redact(",".join(self._keys[0]))
        return f"{start} Give the values of its key, {key}, or name it as in --row country=Peru,year=2020."


def _pair(text: str) -> tuple[str, str]:
    column, _, value = text.partition("=")
    return column.strip(), value.strip()


def _known_keys(checkout: Checkout, snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Those that the settings give, or else those that the latest comparison found."""
    if key := snapshot.settings.key:
        return [tuple(columns) for columns in key.values()] if isinstance(key, Mapping) else [tuple(key)]
    latest = [comparison for _, comparison in comparisons(checkout, snapshot, 1, None) if comparison]
    return [table.key for comparison in latest for table in comparison.tables if table.key]
