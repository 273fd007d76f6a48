"""One series as a small Mermaid chart. Only numbers and periods go inside it; names stay in the caption."""

import math
import re
from itertools import takewhile

from autoupdate.base.escape import code
from autoupdate.compare.differences import Series, shorten

_MOST_YEARS, _MOST_DATES = 16, 8  # More labels than these overlap on the axis.
_STYLE = (
    '%%{init: {"xyChart": {"width": 700, "height": 260}, '
    '"themeVariables": {"xyChart": {"plotColorPalette": "#0969da, #e8830c"}}}}%%'
)


def mermaid(series: Series, time_column: str) -> str:
    """Empty where there is too little to draw."""
    points = [(time, old, new) for time, old, new in series.points if new is not None]
    # A Mermaid line has no gaps and starts at the left edge, so the chart starts where both versions do.
    points = points[next((index for index, point in enumerate(points) if point[1] is not None), 0) :]
    yearly = all(re.fullmatch(r"\d{4}", time) for time, _, _ in points)
    if len(points) < 2:
        return ""
    points = _thinned(points, _MOST_YEARS if yearly else _MOST_DATES)
    new = [value for _, _, value in points]
    old = [value or 0 for _, value, _ in takewhile(lambda point: point[1] is not None, points)]
    scale, unit = _scale(max(map(abs, old + new)))
    low, high = min(old + new) / scale, max(old + new) / scale
    margin = (high - low) / 10 or abs(high) / 10 or 1
    times = ", ".join(f'"{re.sub(r"[^0-9A-Z/ :-]", "", time)[:19]}"' for time, _, _ in points)
    lines = [f"    line [{', '.join(_number(value / scale) for value in values)}]" for values in (new, old) if values]
    subject = code(shorten(series.column)) + (f" for {code(shorten(series.entity))}" if series.entity else "")
    return "\n".join(
        [
            f"{subject} by {code(shorten(time_column))}: 🟠 old, 🔵 new",
            "",
            "```mermaid",
            _STYLE,
            "xychart-beta",
            f"    x-axis [{times}]",
            f"    y-axis {unit}{_number(low - margin)} --> {_number(high + margin)}",
            *lines,
            "```",
        ]
    )


def _thinned(points: list[tuple[str, float | None, float]], most: int) -> list[tuple[str, float | None, float]]:
    """Evenly spaced from about the first difference to the last point, unless that would skip the large revisions."""
    first = next((index for index, (_, old, new) in enumerate(points) if old != new), 0)
    step = 1 if len(points) <= most else math.ceil((len(points) - first) / (most - 1))
    gaps = [0 if old is None else abs(new - old) for _, old, new in points]
    anchor = len(points) - 1 if max(gaps[::-step]) >= max(gaps) / 2 else gaps.index(max(gaps))
    return points[anchor % step :: step][-most:]


def _scale(largest: float) -> tuple[float, str]:
    for scale, unit in ((1e12, "trillions"), (1e9, "billions"), (1e6, "millions")):
        if largest >= scale:
            return scale, f'"{unit}" '
    return 1, ""


def _number(value: float) -> str:
    """Mermaid knows no exponents."""
    return f"{value:.{4 if abs(value) >= 1 else 10}f}".rstrip("0").rstrip(".")
