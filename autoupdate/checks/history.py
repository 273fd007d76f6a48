"""What is remembered of a snapshot's accepted versions: counts and ratios, under digests of their names."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from autoupdate.base.content import digest
from autoupdate.base.records import replace
from autoupdate.compare.differences import Comparison, Finding, TableDiff
from autoupdate.compare.wanted import remembered_key

KEPT = 30
ROWS = ""  # Stands for the number of rows among a table's columns. No column has an empty name.
_MERGES_TO_LEARN = 3
_LEEWAY = 2  # Times the size that people accepted.
_MOST_COLUMNS = 50


@dataclass(frozen=True)
class Lesson:
    """A hold, as it is remembered."""

    kind: str
    columns: tuple[str, ...] = ()
    size: tuple[float, ...] = ()


@dataclass(frozen=True)
class Figures:
    """One proposed version, measured against the base."""

    md5: str
    was: str | None = None
    holds: tuple[Lesson, ...] = ()
    habits: tuple[str, ...] = ()  # The kinds of hold that it was spared, as usual for this snapshot.
    steps: dict[str, float] = field(default_factory=dict)  # New over old, by subject.
    keys: tuple[tuple[str, ...], ...] = ()
    revised_share: float | None = None  # Of the rows.


@dataclass(frozen=True)
class Accepted:
    time: datetime | None  # Unknown for a version that no run proposed.
    by_person: bool
    figures: Figures


@dataclass(frozen=True)
class History:
    accepted: tuple[Accepted, ...] = ()  # Oldest first.
    automerges: int = 0  # Since a person last merged,
    drift: dict[str, float] = field(default_factory=dict)  # and the product of their steps.

    def then(self, figures: Figures, time: datetime | None, *, by_person: bool) -> History:
        """With one more version on the base."""
        drift = {} if by_person else self.drift | {s: self.drift.get(s, 1) * step for s, step in figures.steps.items()}
        kept = replace(figures, steps={}, holds=figures.holds if by_person else ())
        earlier = [replace(each, figures=replace(each.figures, keys=())) for each in self.accepted]
        accepted = [*earlier, Accepted(time, by_person, kept)]
        # A lesson outlives the others for as long as the habit goes on, or it would have to be taught again and again.
        alive = {kind for each in accepted[-KEPT:] for kind in each.figures.habits}
        teachers = [each for each in accepted[:-KEPT] if any(hold.kind in alive for hold in each.figures.holds)]
        return History((*teachers[-KEPT:], *accepted[-KEPT:]), 0 if by_person else self.automerges + 1, drift)

    @property
    def last(self) -> Figures | None:
        return self.accepted[-1].figures if self.accepted else None

    def had(self, md5: str) -> Accepted | None:
        return next((each for each in self.accepted if each.figures.md5 == md5), None)

    def times_accepted(self, hold: Lesson) -> int:
        """How often people merged this kind and size of hold; 0 if that is too seldom to teach anything."""
        teachers = [
            [earlier for earlier in each.figures.holds if earlier.kind == hold.kind and _covers(earlier, hold)]
            for each in self.accepted
        ]
        columns = {column for lessons in teachers for lesson in lessons for column in lesson.columns}
        count = sum(map(bool, teachers))
        return count if count >= _MERGES_TO_LEARN and columns.issuperset(hold.columns) else 0

    @property
    def usual_revised_share(self) -> float | None:
        """The share of its rows that nine in ten updates revise at most."""
        shares = sorted(each.figures.revised_share for each in self.accepted if each.figures.revised_share is not None)
        return shares[len(shares) * 9 // 10] if len(shares) >= 5 else None


def _covers(earlier: Lesson, hold: Lesson) -> bool:
    return all(size <= _LEEWAY * accepted for size, accepted in zip(hold.size, earlier.size, strict=False))


def lesson_of(finding: Finding) -> Lesson:
    kind = digest([finding.check, finding.pattern, finding.table])
    columns = dict.fromkeys(digest(_undated(name))[:8] for name in finding.columns)
    return Lesson(kind, tuple(columns)[:_MOST_COLUMNS], tuple(float(f"{size:.3g}") for size in finding.size))


def _undated(name: str) -> str:
    return re.sub(r"\d+(?:[-/.]\d+)+|\d{4,}", "", name)


def table_id(comparison: Comparison, table: TableDiff) -> str:
    """The same from one version to the next, though a member's name may hold a date."""
    return _undated(table.name) if comparison.several else ""


def subject_of(comparison: Comparison, table: TableDiff, column: str) -> str:
    return digest([table_id(comparison, table), column])[:10]


def steps_of(table: TableDiff) -> dict[str, float]:
    """New over old: for the number of rows, and for the accepted values of each measurement."""
    if not table.measures or not table.rows.old:
        return {}
    steps = {each.name: each.total_ratio for each in table.measures.revised if each.name in table.measurements}
    largest = sorted(steps, key=lambda name: -abs(steps[name] - 1))[:_MOST_COLUMNS]
    return {ROWS: table.rows.new / table.rows.old} | {name: steps[name] for name in largest}


def figures_of(comparison: Comparison, md5: str, was: str | None) -> Figures:
    tables, findings = comparison.tables, comparison.findings
    rows = sum(table.rows.old for table in tables)
    return Figures(
        md5,
        was,
        holds=tuple(lesson_of(finding) for finding in findings if finding.verdict == "hold" and finding.pattern),
        habits=tuple(lesson_of(finding).kind for finding in findings if finding.is_habit),
        steps={
            subject_of(comparison, table, column): round(step, 6)
            for table in tables[:_MOST_COLUMNS]
            for column, step in steps_of(table).items()
            if step != 1
        },
        keys=tuple(remembered_key(t.columns, t.key) for t in tables[:_MOST_COLUMNS] if t.key_inferred and t.measures),
        revised_share=round(sum(table.rows.changed for table in tables) / rows, 4) if rows else None,
    )
