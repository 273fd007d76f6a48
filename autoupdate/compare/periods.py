"""Finds the columns that date a table's rows, and counts the rows of each period.

The engine's table `periods` then has each period's `text`, its start as `time`, and its `old_rows` and `new_rows`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from autoupdate.compare import column_names
from autoupdate.compare.relations import Pair
from autoupdate.compare.sample import Sample
from autoupdate.compare.spellings import Spelling, spellings_of
from autoupdate.tables.engine import Session, literal

_PARTS: tuple[tuple[tuple[Callable[[str], object], str], ...], ...] = (
    ((column_names.is_month_name, "-"), (column_names.is_day_name, "-")),
    ((column_names.is_month_name, "-"),),
    ((column_names.is_quarter_name, "-Q"),),
    ((column_names.is_week_name, "-W"),),
)
_period_in_name = re.compile(r"(?i)(q[1-4]|\b[a-z]{3,9}[- ])?\d.*").search
_WIDEST_SEARCH = 40  # In a wider table, later columns must be named like a time.


class Dating(Struct, frozen=True):
    """One column, or a year and its smaller parts, with the spellings that its cells could have."""

    columns: tuple[int, ...]
    spellings: tuple[Spelling, ...]
    joints: tuple[str, ...] = ()  # What stands between the parts.

    def text(self, prefix: str) -> str:
        """SQL for a row's period as written."""
        first, *rest = (f"{prefix}{column}" for column in self.columns)
        parts = (f" || '{joint}' || ltrim({cell}, 'QW')" for joint, cell in zip(self.joints, rest, strict=True))
        return f"({first}{''.join(parts)})"


class Period(Struct, frozen=True):
    dating: Dating
    spelling: Spelling


def datings(columns: Sequence[str], sample: Sample) -> list[Dating]:
    """Every way to date the rows. Those in several columns come first."""
    found = []
    for position, name in enumerate(columns):
        is_named = bool(column_names.is_time_name(name))
        if is_named or position < _WIDEST_SEARCH:
            found.append(Dating((position,), tuple(spellings_of(sample.glance(name), named=is_named))))
    return [dating for dating in (*_in_parts(columns, sample), *found) if dating.spellings]


def _in_parts(columns: Sequence[str], sample: Sample) -> Iterator[Dating]:
    def place(is_part: Callable[[str], object], longest: int) -> int:
        fitting = (
            name for name in columns if is_part(name) and max(map(len, sample.glance(name)), default=99) <= longest
        )
        return next(map(columns.index, fitting), -1)

    if (year := place(column_names.is_year_name, 4)) < 0:
        return
    for parts in _PARTS:
        places = tuple(place(is_part, 9 if is_part is column_names.is_month_name else 3) for is_part, _ in parts)
        if -1 not in places:
            joints = tuple(joint for _, joint in parts)
            rows = [row for row in sample.rows([columns[column] for column in (year, *places)]) if all(row)]
            texts = [_joined(row, joints) for row in rows[:: len(rows) // 40 + 1]]
            yield Dating((year, *places), tuple(spellings_of(texts, named=True)), joints)


def _joined(row: Sequence[str | None], joints: Sequence[str]) -> str:
    return str(row[0]) + "".join(joint + str(cell).lstrip("QW") for joint, cell in zip(joints, row[1:], strict=True))


def count_periods(pair: Pair, dating: Dating, moved: str) -> Period | None:
    """Fills `periods`. The old counts follow from the new ones and the differing rows, which spares a scan.

    `moved` is SQL for the differing rows that may have entered or left a period. It is empty if there are none.
    """
    text, old, new = (dating.text(prefix) for prefix in "con")
    in_new = f"select {text} as text, count(*) as n from {pair.new.with_blanks} group by 1"
    if text in pair.surveyed_periods:
        in_new = "select text, n from survey where n is not null"
    counts = f"select text, n as old_rows, n as new_rows from ({in_new})"
    if moved:
        counts = f"""
            select text, sum(old_rows)::bigint as old_rows, sum(new_rows)::bigint as new_rows from ({counts}
                union all select {new}, -count(*), 0 from delta where in_new and ({moved}) group by 1
                union all select {old}, count(*), 0 from delta where in_old and ({moved}) group by 1
            ) group by text
        """
    pair.session.run(f"create temp table period_texts as from ({counts}) where text is not null")
    spelling = settle(pair.session, "period_texts", dating.spellings)
    if not spelling:
        return None
    pair.session.run(f"create temp table periods as select *, {spelling.time('text')} as time from period_texts")
    return Period(dating, spelling)


def settle(session: Session, texts: str, spellings: Sequence[Spelling]) -> Spelling | None:
    """The spelling that reads most of the column `text`. None where nothing tells the day from the month."""
    if len(spellings) == 1 or spellings[0].format == "":
        return _finest(session, texts, spellings)
    figures = ", ".join(f"row(count({s.time('text')}), count(distinct day({s.time('text')})))" for s in spellings)
    scores = session.one(f"select {figures} from {texts}")
    most = max(read for read, _ in scores)
    best = [(spelling, days) for spelling, (read, days) in zip(spellings, scores, strict=True) if read == most]
    if len(best) == 1 or best[0][0].grain != "day":
        return best[0][0]
    monthly = [spelling for spelling, days in best if days == 1]  # Such as 01/03, 01/04, 01/05, over several years.
    (years,) = session.one(f"select count(distinct year({best[0][0].time('text')})) from {texts}")
    return monthly[0] if len(monthly) == 1 and years > 1 else None


def _finest(session: Session, texts: str, spellings: Sequence[Spelling]) -> Spelling:
    """Days, unless the rows beyond the sample have a time of day."""
    first = spellings[0]
    if len(spellings) == 1 or spellings[1].grain != "time":
        return first
    time = spellings[1].time("text")
    (has_clock,) = session.one(f"select bool_or({time}::time != time '00:00') from {texts}")
    return spellings[1] if has_clock else first


def period_columns(session: Session, columns: Sequence[str]) -> tuple[Spelling, dict[str, datetime]] | None:
    """For a table with a column for each period: the start of each such column's period, in the order of time."""
    dated = {name: found[0].replace("_", "-") for name in columns if (found := _period_in_name(name))}
    for texts in ({name: name for name in dated}, dated):  # The whole name, or its end, as in "cases_2024".
        kinds = [tuple(spellings_of([text], named=True)) for text in list(texts.values())[-3:]]
        spellings = [spelling for kind in kinds[::-1] for spelling in kind]
        fitting = {name: text for name, text in texts.items() if any(s.fits([text]) for s in set(spellings))}
        if len(fitting) < 2:
            continue
        rows = ", ".join(f"({literal(name)}, {literal(text)})" for name, text in fitting.items())
        table = f"(values {rows}) as columns(name, text)"
        candidates = list(dict.fromkeys(spellings))
        spelling = settle(session, table, candidates) or candidates[-1]
        times = session.all(
            f"select name, {spelling.time('text')} as time from {table} where time not null order by time"
        )
        return spelling, dict(times)
    return None
