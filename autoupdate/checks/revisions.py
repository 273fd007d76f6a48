"""Accepted values that were rewritten far beyond the usual. A column is named once, by the first pattern that fits."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from autoupdate.base.records import replace
from autoupdate.checks.check import Case, Check
from autoupdate.checks.emptied_column import emptied_columns
from autoupdate.checks.phrases import of_rows, times
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Measures, Revised

_FEWEST = 3  # Cells. Fewer are a correction, unless they are absurd.
_MOST_NAMED = 3  # Columns with one pattern that get a sentence each.


def _hold(
    pattern: str, column: Revised, text: str, cells: int, move: float = 1, values: tuple[str, ...] = ()
) -> Finding:
    away = max(abs(move), 1 / max(abs(move), 1e-9))
    size = (max(cells / max(column.filled, 1), 0.1), max(away - 1, 0.5))  # Small sizes are all alike.
    return Finding("hold", "revisions", f"{quoted([column.name])} {text}.", values, pattern, (column.name,), size)


def _restless(column: Revised, text: str) -> Finding:
    """Its size is what stays steady from one version of a restless column to the next."""
    held = _hold("moved", column, text, column.moved.get(8.0, 0), column.scale)
    return replace(held, size=(*held.size, max(column.moved.get(1.5, 0) / max(column.filled, 1), 0.15)))


def _is_many(cells: int, total: int, share: float) -> bool:
    is_much_of_a_small_table = cells >= max(2, 0.3 * total)
    return (cells >= _FEWEST or is_much_of_a_small_table) and cells >= share * total


def _swapped(column: Revised, _table: TableDiff) -> Finding | None:
    if not column.swapped_with:
        return None
    text = f"and {quoted([column.swapped_with])} look swapped in {of_rows(column.cells, column.filled)}"
    return replace(_hold("swapped", column, text, column.cells), columns=(column.name, column.swapped_with))


def _placeholder(column: Revised, _table: TableDiff) -> Finding | None:
    count = column.constant.count
    if not count or not (column.is_placeholder or _is_many(count, column.filled, 0.1 if column.is_numeric else 0.3)):
        return None
    # Where many values move far, some land on such a number by chance.
    if column.moved.get(1.5 if column.ratio < 0 else 3.0, 0) > 5 * count:
        return None
    what = "a placeholder" if column.is_placeholder else "one and the same value"
    text = f"now has {what} in {of_rows(count, column.filled)}"
    return _hold("placeholder", column, text, count, values=column.constant.examples)


def _zeroed(column: Revised, table: TableDiff) -> Finding | None:
    if column.zeroed < min(_FEWEST, column.nonzero) or not _is_many(
        column.zeroed, column.nonzero, _tolerated_loss(column, column.zeroed, table)
    ):
        return None
    return _hold("zeros", column, f"turned to 0 in {of_rows(column.zeroed, column.filled)}", column.zeroed)


def _blanked(column: Revised, table: TableDiff) -> Finding | None:
    if not _is_many(column.blanked, column.filled, _tolerated_loss(column, column.blanked, table)):
        return None
    return _hold("blanks", column, f"lost its value in {of_rows(column.blanked, column.filled)}", column.blanked)


def _tolerated_loss(column: Revised, lost: int, table: TableDiff) -> float:
    """Values come and go in a column that describes the present, and where most of them move anyway."""
    if _is_series(table) and lost >= column.cells / 2:
        return 0.02
    if lost == column.zeroed and column.nonzero == column.filled and not column.moved.get(3.0, 0) > 1.5 * lost:
        return 0.02  # It never was 0.
    if column.moved.get(1.5, 0) - column.zeroed >= 0.2 * column.filled:
        return 0.5
    return 0.08 if column.is_numeric else 0.25


def _rounded(column: Revised, _table: TableDiff) -> Finding | None:
    if column.rounded < 0.8 * column.fractional or not _is_many(column.rounded, column.filled, 0.1):
        return None
    return _hold("decimals", column, f"lost decimals in {of_rows(column.rounded, column.filled)}", column.rounded)


def _common_factor(column: Revised, table: TableDiff) -> Finding | None:
    count, away = column.at_ratio, max(abs(column.ratio), 1 / abs(column.ratio))
    is_gross = column.ratio < 0 or away >= 8
    least = 1.02 if _is_series(table) else 1.08
    is_plain = (count >= 8 and away >= least) or (count >= 4 and away >= 2)
    is_filling_up = table.period and table.period.is_series and column.ratio > 1 and not column.settled_moved.get(1.02)
    is_plain = is_plain and not is_filling_up
    share = 0.02 if is_gross or away >= 1.25 else 0.2
    if not (is_gross or is_plain) or not _is_many(count, column.nonzero, share):
        return None
    text = f"is {times(column.ratio)} its old value in {of_rows(count, column.filled)}"
    return _hold("factor", column, text, count, column.ratio)


def _wrong_keys(column: Revised, table: TableDiff) -> Finding | None:
    is_scattered = column.scatter >= 0.6 and column.cells >= max(8, 0.3 * column.filled)
    count = column.displaced or (column.cells if is_scattered else 0)
    if count < max(5, 0.002 * column.filled):
        return None
    rows = of_rows(count, column.filled)
    # Values that are merely restless scatter too, and people should have to teach that only once.
    is_sure = column.displaced and (_is_series(table) or column.displaced >= 0.9 * column.filled)
    if is_sure:
        return _hold(
            "wrong keys", column, f"looks moved to the wrong rows: values have changed places in {rows}", count
        )
    return _restless(column, f"has values unrelated to its old ones in {rows}. They are all new, or in the wrong rows")


def _shifted(column: Revised, _table: TableDiff) -> Finding | None:
    if not (shifted := column.shifted):
        return None
    # Amid a general revision, some entity always moves most.
    stands_alone = shifted.cells >= 0.7 * column.settled_moved.get(1.02, 0) and shifted.cells >= 0.2 * column.cells
    if not stands_alone and 1 / 1.3 < shifted.ratio < 1.3:
        return None
    count = shifted.names.count
    where = "in most periods" if shifted.columns == 1 else f"with {counted(shifted.columns - 1, 'other column')}"
    text = f"moved {where} for {count:,} {'entity' if count == 1 else 'entities'}, at the most to about "
    text += f"{times(shifted.ratio)} the old values"
    return _hold("entity", column, text, shifted.cells, shifted.ratio, shifted.names.examples)


def _moved(column: Revised, table: TableDiff) -> Finding | None:
    """The further cells move, the fewer it takes. The past of a series is meant to stay; the present is not."""
    if not column.moved:
        return None
    limits = [(column.moved, 8.0, 0.05, _FEWEST), (column.moved, 3.0, 0.3, 8), (column.moved, 1.5, 0.6, 8)]
    if _is_series(table):
        settled = column.settled_moved
        limits += [
            (settled, 8.0, 0.002, _FEWEST),
            (settled, 1.5, 0.02, 5),
            (settled, 1.1, 0.1, 8),
            (settled, 1.02, 0.5, 8),
        ]
    for counts, move, share, fewest in limits:
        if (count := counts[move]) >= max(fewest, share * column.nonzero):
            how = f"{move:g}-fold or more" if move >= 2 else f"by {move - 1:.0%} or more"
            text = f"moved {how} in {of_rows(count, column.filled)}"
            if abs(column.leap_ratio - 1) >= min(move - 1, 0.3):  # Else they went both ways.
                text += f", typically to {times(column.leap_ratio)} its old value"
            return _restless(column, text)
    return None


def _leapt(column: Revised, _table: TableDiff) -> Finding | None:
    if not (count := column.leapt.count):
        return None
    text = f"leapt far outside its range in {counted(count, 'row')}"
    return _hold("leap", column, text, count, column.leap_ratio, column.leapt.examples)


def _rewritten(column: Revised, _table: TableDiff) -> Finding | None:
    if column.rewritten < max(8, 0.6 * column.filled):
        return None
    return _hold("rewritten", column, f"has other text in {of_rows(column.rewritten, column.filled)}", column.rewritten)


def _is_series(table: TableDiff) -> bool:
    return bool(table.period and table.period.has_series)


_PATTERNS: tuple[Callable[[Revised, TableDiff], Finding | None], ...] = (
    _swapped,
    _placeholder,
    _zeroed,
    _blanked,
    _common_factor,
    _rounded,
    _wrong_keys,
    _shifted,
    _moved,
    _leapt,
    _rewritten,
)


def _revisions(table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    # These have a hold of their own, whatever the user makes of that.
    named = {*emptied_columns(table, measures), *(column.name for column in measures.garbling)}
    by_pattern: dict[str, list[Finding]] = defaultdict(list)
    for column in measures.revised:
        found = None if column.name in named else next(filter(None, (fits(column, table) for fits in _PATTERNS)), None)
        if found:
            named.update(found.columns)
            by_pattern[found.pattern].append(found)
    for findings in by_pattern.values():
        yield from together(findings)


def together(findings: list[Finding]) -> list[Finding]:
    """Many columns with one pattern are one story, which the gravest of them tells."""
    if len(findings) <= _MOST_NAMED:
        return findings
    first, *rest = sorted(findings, key=lambda finding: finding.size, reverse=True)
    others = [name for finding in rest for name in finding.columns]
    size = tuple(map(max, zip(*(finding.size for finding in findings), strict=True)))
    message = f"{first.message} Much the same holds for {quoted(others, 5)}."
    return [replace(first, message=message, columns=(*first.columns, *others), size=size)]


CHECK = Check(
    "revisions",
    "Accepted values were rewritten far beyond the usual: by a common factor, to zeros, blanks or a placeholder, "
    "in swapped columns or the wrong rows, without their decimals, or for a whole entity.",
    _revisions,
)
