"""A comparison in colour, for a terminal or a log."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from autoupdate.base.escape import one_line
from autoupdate.compare.differences import Comparison, counted
from autoupdate.compare.privacy import shown
from autoupdate.compare.story import tell
from autoupdate.compare.wording import file_change
from autoupdate.report import diff_words
from autoupdate.report.diff_words import Grid

_STYLES = {"pass": "green", "note": "cyan", "hold": "yellow", "fail": "red", "not checked": "magenta"}
_COLUMN_STYLES = {"Old": "red", "New": "green"}
_LINE_STYLES = {"-": "red", "+": "green", "@": "dim"}
_MOST_SHOWN = 20


def render(c: Comparison, name: str, show_values: bool) -> RenderableType:
    return Group(*_parts(shown(c, show_values), name, show_values))


def _parts(c: Comparison, name: str, show_values: bool) -> Iterator[RenderableType]:
    heading = diff_words.heading(c)
    verdict = (heading.upper(), f"bold {_STYLES[heading]}")
    yield Text.assemble(verdict, " ", (one_line(name), "bold"), ": ", diff_words.summary(c))
    if c.not_checked:
        yield Text.assemble(("  not checked: ", _STYLES["not checked"]), one_line(c.not_checked))
    for finding in c.findings:
        yield Text.assemble((f"  {finding.verdict}: ", _STYLES[finding.verdict]), one_line(finding.text(show_values)))
    if c.ignore:
        yield Text(f"  To treat this as no change, set\n  {one_line(c.ignore)}")
    if c.same:
        return
    yield Text("\n" + "\n".join(map(one_line, tell(c))))
    tables = c.tables_to_show
    for table in tables[:_MOST_SHOWN]:
        title = f"{one_line(table.name)}: " if c.has_parts else ""
        yield Text.assemble("\n", (title, "bold"), one_line(diff_words.headline(table)))
        for grid in diff_words.grids(table):
            yield Text(f"\n{grid.title}", "bold")
            yield _table(grid)
            if grid.note:
                yield Text(one_line(grid.note), "dim")
    for file in c.files[:_MOST_SHOWN]:
        if c.has_parts:
            yield Text.assemble("\n", (one_line(file.name), "bold"), ": ", file_change(file))
        if file.lines and file.lines.excerpt:
            for line in file.lines.excerpt.split("\n"):
                yield Text(one_line(line), _LINE_STYLES.get(line[:1], ""))
    if hidden := len(tables[_MOST_SHOWN:]) + len(c.files[_MOST_SHOWN:]):
        yield Text(f"\n{hidden:,} more changed; --json and --html list them all.", "dim")
    if c.unchanged_members:
        yield Text(f"\n{counted(c.unchanged_members, 'other member')} did not change.", "dim")


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
    for index, title in enumerate(grid.header):
        style = "" if isinstance(title, diff_words.Data) else _COLUMN_STYLES.get(title, "")
        table.add_column(
            Text(one_line(title)), justify="left" if index < grid.left else "right", style=style, overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table
