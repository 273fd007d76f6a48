"""Comparisons as one self-contained web page. Its scripts draw the charts and rows from embedded data."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from autoupdate.base.errors import SetupError
from autoupdate.base.escape import plain
from autoupdate.compare import story, wording
from autoupdate.compare.differences import Comparison, TableDiff
from autoupdate.compare.exhibits import ChangedRow, Point
from autoupdate.compare.privacy import shown
from autoupdate.model.results import Member
from autoupdate.report import diff_words
from autoupdate.report.diff_chart import is_flagged, worst_first
from autoupdate.report.words import with_all_findings

Files = Sequence[tuple[str, Comparison, bool]]  # Each name, its comparison, and whether its values may be shown.

_GRAVITY = ("fail", "hold", "not checked", "pass", "same")
_MOST_POINTS = 150_000  # Of one table's charts. A small chart has no room for more than a few hundred.
_FEWEST_OF_A_CHART, _MOST_OF_A_CHART = 120, 600
_CONTEXT = 24  # Points before the first change.


def write(path: Path, title: str, files: Files) -> None:
    try:
        path.write_text(render(title, files), "utf-8")
    except OSError as error:
        raise SetupError(f"Can't write {path}: {error.strerror}. Choose another place for --html.") from None


def of_members(members: Iterable[Member]) -> Files:
    return [(each.snapshot.path, found, each.show_values) for each in members if (found := with_all_findings(each))]


def render(title: str, files: Files) -> str:
    visible = [(name, shown(comparison, show_values), show_values) for name, comparison, show_values in files]
    visible.sort(key=lambda file: _GRAVITY.index(file[1].outcome))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(number="{:,}".format, plain=plain)
    environment.tests["data"] = lambda text: isinstance(text, diff_words.Data)
    page = environment.get_template("report.html.jinja").render(
        title=title, files=visible, words=diff_words, wording=wording, tell=story.tell, charts=_charts, rows=_rows
    )
    return page.encode(errors="replace").decode()


def _charts(table: TableDiff, comparison: Comparison) -> list[dict[str, Any]]:
    ranked = worst_first(table, comparison)
    room = min(max(_MOST_POINTS // len(ranked), _FEWEST_OF_A_CHART), _MOST_OF_A_CHART)
    flagged = {series.column for series in ranked if is_flagged(series, table, comparison)}
    charts = []
    for series in ranked:
        start, kept = _thinned(series.points, room)
        charts.append(
            {
                "column": plain(series.column),
                "entity": plain(series.entity),
                "flagged": series.column in flagged,
                "mean": series.is_mean,
                "start": start,
                "points": [(place, *series.points[place]) for place in kept],
            }
        )
    return charts


def _thinned(points: Sequence[Point], room: int) -> tuple[int, list[int]]:
    """Where the stretch that changed begins, and which points to keep: of the whole, that stretch, and the largest."""
    changed = [place for place, (_, old, new) in enumerate(points) if old != new]
    last = len(points) - 1
    # What a rolling window dropped is not where to look.
    first = next((place for place in changed if points[place][2] is not None), changed[0])
    start = max(first - max(_CONTEXT, (last - first) // 4), 0)
    if len(points) <= room:
        return start, list(range(len(points)))
    third = room // 3
    largest = sorted(changed, key=lambda place: -abs((points[place][2] or 0) - (points[place][1] or 0)))[:third]
    ends = [place for place in range(last) if (None in points[place]) != (None in points[place + 1])][-third:]
    evenly = (*range(last, -1, -(last // third + 1)), *range(last, start - 1, -((last - start) // third + 1)))
    return start, sorted({0, start, *evenly, *largest, *ends, *(place + 1 for place in ends)})


def _rows(table: TableDiff) -> dict[str, Any]:
    listing = table.changed_rows
    return {
        "columns": list(map(plain, listing.columns)),
        "naming": listing.naming,
        "numeric": [name in table.measurements for name in listing.columns],
        "rows": list(map(_row, listing.rows)),
    }


def _row(row: ChangedRow) -> list[Any]:
    """In `cells`, a revised one is a pair: old and new."""
    old, new = ([cell and plain(cell) for cell in side] for side in (row.old, row.new))
    cells: Sequence[object] = new or old
    if row.change == "revised":
        cells = [now if was == now else [was, now] for was, now in zip(old, new, strict=True)]
    return [row.change, cells, row.numbers, row.largest_change]
