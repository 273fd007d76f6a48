"""The few charts that matter, in Mermaid. Only numbers and periods go inside one; names stay in the caption."""

import math
import re
from collections.abc import Sequence
from itertools import takewhile

from autoupdate.base.escape import code
from autoupdate.compare.differences import Comparison, TableDiff, shorten
from autoupdate.compare.exhibits import Point, Series

_MOST_CHARTS = 3
_WORTH_ANOTHER = 0.25  # The surprise for which a table gets a second chart.
_MOST_YEARS, _MOST_DATES = 16, 8  # More labels than these overlap on the axis.
_VISIBLE = 0.01  # Of a chart's height.
_COLOURS = {"old": "#e8830c", "new": "#0969da"}
_STYLE = (
    '%%{init: {"xyChart": {"width": 700, "height": 260}, '
    '"themeVariables": {"xyChart": {"plotColorPalette": "COLOURS"}}}}%%'
)


def is_flagged(series: Series, table: TableDiff, comparison: Comparison) -> bool:
    """Whether a hold is about its column. Where the periods are columns, any of them counts."""
    drawn = {series.column} if table.charts.axis else {*table.measurements, *table.columns_added}
    return any(drawn.intersection(finding.columns) for finding in comparison.findings if finding.verdict != "note")


def worst_first(table: TableDiff, comparison: Comparison) -> list[Series]:
    """The worst series of each flagged column leads. The rest are in the order of their surprise."""
    leading: dict[str, Series] = {}
    for series in table.charts.series:
        if series.column not in leading and is_flagged(series, table, comparison):
            leading[series.column] = series
    return [*leading.values(), *(each for each in table.charts.series if leading.get(each.column) is not each)]


def few_charts(comparisons: Sequence[tuple[str, Comparison]]) -> list[str]:
    """Of all these snapshots' series: those that a check flagged, and then the most surprising."""
    found = []
    for snapshot, comparison in comparisons:
        for table in comparison.tables:
            places = [snapshot if len(comparisons) > 1 else "", table.name if comparison.several else ""]
            drawn: set[str] = set()
            for series in worst_first(table, comparison):
                flagged = is_flagged(series, table, comparison)
                matters = not drawn or flagged or table.charts.is_chosen or series.surprise >= _WORTH_ANOTHER
                if not matters or series.column in drawn or len(drawn) == _MOST_CHARTS:
                    continue
                if chart := mermaid(series, table.charts.axis, "/".join(filter(None, places))):
                    found.append(((not flagged, len(drawn), -series.surprise), chart))
                    drawn.add(series.column)
    found.sort(key=lambda item: item[0])
    return [chart for _, chart in found[:_MOST_CHARTS]]


def mermaid(series: Series, axis: str, place: str = "") -> str:
    """Empty where there is no change to see."""
    points = _drawable(series.points)
    if len(points) < 2:
        return ""
    is_yearly = all(len(time) <= 4 for time, _, _ in points)
    points = _thinned(points, _MOST_YEARS if is_yearly else _MOST_DATES)
    lines = {
        "new": [value for _, _, value in points if value is not None],
        "old": [value for _, value, _ in points if value is not None],
    }
    values = lines["new"] + lines["old"]
    if len(lines["new"]) == len(lines["old"]) and max(map(_gap, points)) <= _VISIBLE * (max(values) - min(values)):
        return ""
    scale, unit = _scale(max(map(abs, values)))
    low, high = min(values) / scale, max(values) / scale
    margin = (high - low) / 10 or abs(high) / 10 or 1
    times = ", ".join(f'"{_label(time)}"' for time, _, _ in points)
    sides = sorted(filter(lines.get, lines), key=lambda side: -len(lines[side]))  # The shorter is drawn on top.
    return "\n".join(
        [
            f"{_caption(series, axis, place)}: 🟠 old, 🔵 new",
            "",
            "```mermaid",
            _STYLE.replace("COLOURS", ", ".join(_COLOURS[side] for side in sides)),
            "xychart-beta",
            f"    x-axis [{times}]",
            f"    y-axis {unit}{_number(low - margin)} --> {_number(high + margin)}",
            *(f"    line [{', '.join(_number(value / scale) for value in lines[side])}]" for side in sides),
            "```",
        ]
    )


def _caption(series: Series, axis: str, place: str) -> str:
    words = ["The mean of"] if series.is_mean else []
    words.append(code(shorten(series.column)) if series.column else "Values")
    for joint, name in (("for", series.entity), ("by", axis), ("in", place)):
        if name:
            words += [joint, code(shorten(name))]
    return " ".join(words)


def _label(time: str) -> str:
    return re.sub(r"[^0-9A-Za-z/ .:+-]", "", time)[:19] or "?"


def _drawable(points: Sequence[Point]) -> list[Point]:
    """A Mermaid line has no gaps and starts at the left edge. So: the points of both, and then the longer's tail."""
    both = [point for point in points if None not in point]
    if not both:
        return [point for point in points if point[2] is not None] or list(points)
    tail = list(takewhile(lambda point: None in point, reversed(points)))[::-1]
    return both + ([point for point in tail if point[2] is not None] or tail)


def _gap(point: Point) -> float:
    _, old, new = point
    return 0 if old is None or new is None else abs(new - old)


def _thinned(points: list[Point], most: int) -> list[Point]:
    """Evenly spaced over the stretch that changed, but always with its largest revision and the end of each line."""
    last = len(points) - 1
    gaps = list(map(_gap, points))
    one_sided = [index for index, point in enumerate(points) if None in point]
    recent = [value for point in points[-most - len(one_sided) :] for value in point[1:] if value is not None]
    least_gap = max(gaps) / 10
    if one_sided:  # A revision must be large to take the chart away from the new periods.
        least_gap = max(least_gap, (max(recent) - min(recent)) / 4)
    revised = [index for index, gap in enumerate(gaps) if gap > least_gap]
    changed = revised + one_sided or [last]

    start, end = max(min(changed) - 2, 0), min(max(changed) + 2, last)
    start = max(min(start, end - most + 1), 0)
    end = min(max(end, start + most - 1), last)
    step = math.ceil((end - start) / (most - 1))
    kept = set(range(end, start - 1, -step))
    needed = {end, gaps.index(max(gaps))} if revised else {end}
    if one_sided and one_sided[0]:
        needed.add(one_sided[0] - 1)
    for index in sorted(needed - kept):
        if len(kept) >= most:
            kept.remove(min(kept - needed, key=lambda other: abs(other - index)))
        kept.add(index)
    return [points[index] for index in sorted(kept)]


def _scale(largest: float) -> tuple[float, str]:
    for scale, unit in ((1e12, "trillions"), (1e9, "billions"), (1e6, "millions")):
        if largest >= scale:
            return scale, f'"{unit}" '
    return 1, ""


def _number(value: float) -> str:
    """Mermaid knows no exponents."""
    return f"{value:.{4 if abs(value) >= 1 else 10}f}".rstrip("0").rstrip(".")
