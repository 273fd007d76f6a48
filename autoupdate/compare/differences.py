"""What a comparison found. Plain values only, so a result outlives the files that it came from."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import asdict

from autoupdate.base.records import replace
from autoupdate.base.redact import excerpt
from autoupdate.compare.exhibits import Charts, ColumnProfile, Listing, RowGroup
from autoupdate.compare.expectations import Breach
from autoupdate.compare.measures import Entities, Measures, Span

Verdict = Literal["pass", "hold", "fail"]
Cells = tuple[str | None, ...]


class Finding(Struct, frozen=True):
    """`message` never holds a cell value; `values` may. Names taken from the data stand in “quotes”."""

    verdict: Literal["fail", "hold", "note"]
    check: str
    message: str
    values: tuple[str, ...] = ()
    pattern: str = ""  # Tells the kinds of one check apart. A hold with none is never learned.
    columns: tuple[str, ...] = ()  # Those that it is about.
    size: tuple[float, ...] = ()  # Larger is graver, in each part.
    table: str = ""
    with_values: str = ""  # Said in place of `message` where values may be shown.
    output: str = ""  # What the user's command printed. Shown only where values are.
    is_habit: bool = False  # A hold that became a note, since people have merged the like several times.

    def text(self, show_values: bool) -> str:
        if not show_values:
            return self.message
        sentence = self.with_values or self.message
        return f"{sentence} For example: {quoted(self.values)}." if self.values else sentence

    def framed(self, before: str, after: str = "") -> Finding:
        with_values = self.with_values and before + self.with_values + after
        return replace(self, message=before + self.message + after, with_values=with_values)


QUOTED_NAMES = re.compile(r"“[^”]*”(?:, “[^”]*”)*(?: and (?P<more>[\d,]+) more)?")


def quoted(names: Sequence[str], most: int = 8, total: int = 0) -> str:
    """Every name from the data goes into a sentence this way. `total` counts those that `names` is a part of."""
    shown = ", ".join(f"“{shorten(name).replace('”', chr(34))}”" for name in names[:most])
    rest = max(total, len(names)) - len(names[:most])
    return f"{shown} and {rest:,} more" if rest else shown


def shorten(text: str, length: int = 80) -> str:
    """Masks secrets first, so that the cut can't hide one."""
    start = excerpt(text, length + 1)
    return start if len(start) <= length else start[: length - 1] + "…"


def common_start(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(key: Cells) -> str:
    return ", ".join(cell or "(empty)" for cell in key)


class RowCounts(Struct, frozen=True):
    old: int
    new: int
    added: int = 0
    removed: int = 0
    changed: int = 0


class MovedColumn(Struct, frozen=True):
    """A column with revised cells. For numbers, the changes are relative: 0.05 is a rise of 5%."""

    name: str
    cells: int
    median_change: float | None = None  # Of the sizes, whatever their sign.
    largest_change: float | None = None  # That of the largest move, for which a base near zero counts for less.


class Revision(Struct, frozen=True):
    key: Cells
    column: str
    old: str | None
    new: str | None
    change: float | None
    row: str = ""  # The key in words: with the name of the entity, where the key has only its code.
    is_move: bool = False  # From one number to another.


class TableDiff(Struct, frozen=True):
    name: str
    rows: RowCounts
    columns: tuple[str, ...]  # Those compared.
    key: tuple[str, ...] = ()
    key_inferred: bool = False
    columns_added: tuple[str, ...] = ()
    columns_removed: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()  # Old and new names among those two, whose values were compared.
    moved: tuple[MovedColumn, ...] = ()
    is_reshaped: bool = False  # The values are in other columns than before, so the counts of rows say little.
    long_rows: int = 0  # Of the new version, with more fields than the header has names.
    revisions: tuple[Revision, ...] = ()  # The largest moves, in order; and then a few other revisions.
    lost_keys: tuple[Cells, ...] = ()  # The first few.
    totals: tuple[RowGroup, ...] = ()  # In a table of series: one for each kind of change,
    groups: tuple[RowGroup, ...] = ()  # and the largest groups within those.
    examples: Listing = field(default_factory=Listing)  # A few added and removed rows.
    changed_rows: Listing = field(default_factory=Listing)  # For the HTML report.
    charts: Charts = field(default_factory=Charts)
    profiles: tuple[ColumnProfile, ...] = ()
    period: Span | None = None
    entities: Entities | None = None
    measurements: tuple[str, ...] = ()
    breaches: tuple[Breach, ...] = ()  # Of the user's rules,
    rules_met: tuple[str, ...] = ()  # and the tables and columns that those rules found here.
    measures: Measures | None = None  # None for a table with no last version.

    @property
    def cells_changed(self) -> int:
        return sum(column.cells for column in self.moved)

    @property
    def differs(self) -> bool:
        rows = self.rows
        return bool(rows.added or rows.removed or rows.changed or self.columns_added or self.columns_removed)

    def to_json(self, show_values: bool) -> dict[str, Any]:
        result: dict[str, Any] = {
            "name": self.name,
            "key": list(self.key),
            "key_inferred": self.key_inferred,
            "reshaped": self.is_reshaped,
            "cells_changed": self.cells_changed,
            "rows": asdict(self.rows),
            "columns": {"added": list(self.columns_added), "removed": list(self.columns_removed)},
            "cells_changed_by_column": {column.name: column.cells for column in self.moved},
        }
        span, entities = self.period, self.entities
        result["period"] = span and {"column": ", ".join(span.columns) or None, "old": span.old, "new": span.new}
        result["entities"] = entities and {
            "columns": list(entities.columns),
            "added": list(entities.added.examples),
            "removed": list(entities.removed.examples),
            "added_count": entities.added.count,
            "removed_count": entities.removed.count,
        }
        if show_values:
            result["revisions"] = [
                {"key": list(each.key), "column": each.column, "old": each.old, "new": each.new, "change": each.change}
                for each in self.revisions
            ]
            result["lost_keys"] = [list(key) for key in self.lost_keys]
        return result


class LineDiff(Struct, frozen=True):
    added: int
    removed: int
    excerpt: str  # The start of a unified diff.


class FileDiff(Struct, frozen=True):
    """A file with no table that we could read. A size is None where the file is absent."""

    name: str
    old_size: int | None
    new_size: int | None
    lines: LineDiff | None = None

    def to_json(self) -> dict[str, Any]:
        lines = self.lines and {"added": self.lines.added, "removed": self.lines.removed}
        size = {"old": self.old_size, "new": self.new_size}
        return {"name": self.name, "compared_by": "lines" if lines else "bytes", "size": size, "lines": lines}


class Comparison(Struct, frozen=True):
    same: bool = False
    findings: tuple[Finding, ...] = ()
    tables: tuple[TableDiff, ...] = ()
    files: tuple[FileDiff, ...] = ()
    first: bool = False  # There was no last version to compare with.
    unchanged_members: int = 0  # These are not among `tables` and `files`.
    several: bool = False  # An archive or folder, or a file with several tables, so that findings must name theirs.
    usual_revised_share: float | None = None  # Of its rows, by the snapshot's history.
    known_names: frozenset[str] = frozenset()  # Those that a person has accepted or set.
    not_checked: str = ""  # Why automerge must leave this to a person, though nothing holds it.
    ignore: str = ""  # The setting, as one line of YAML, under which the two versions would be the same.

    @property
    def has_parts(self) -> bool:
        """Whether a report must say which table or file each of its parts is about."""
        return len(self.tables) + len(self.files) + self.unchanged_members > 1

    @property
    def tables_to_show(self) -> list[TableDiff]:
        return [table for table in self.tables if table.differs or not self.has_parts]

    def prefix(self, table: TableDiff) -> str:
        """For a finding about this table."""
        return f"{quoted([table.name])}: " if self.several else ""

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.findings}
        if "fail" in verdicts:
            return "fail"
        return "hold" if "hold" in verdicts else "pass"

    @property
    def outcome(self) -> str:
        """The verdict, where a pass is "same" or "not checked" if it is that."""
        if self.same:
            return "same"
        return "not checked" if self.verdict == "pass" and self.not_checked else self.verdict

    def to_json(self, show_values: bool) -> dict[str, Any]:
        from autoupdate.compare.privacy import shown

        return shown(self, show_values)._as_json(show_values)

    def _as_json(self, show_values: bool) -> dict[str, Any]:
        from autoupdate.compare.story import tell

        return {
            "story": tell(self),
            "same": self.same,
            "verdict": self.verdict,
            "not_checked": self.not_checked or None,
            "findings": [
                {"verdict": finding.verdict, "check": finding.check, "message": finding.text(show_values)}
                for finding in self.findings
            ],
            "tables": [table.to_json(show_values) for table in self.tables],
            "files": [file.to_json() for file in self.files],
            "ignore": self.ignore or None,
        }


def web_page_finding(name: str) -> Finding:
    return Finding("fail", "html", f"{quoted([name])} is an HTML page, such as a login form or an error page.")
