"""A comparison as Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterator
from itertools import pairwise

from autoupdate.base.escape import block, code
from autoupdate.compare.differences import Comparison, FileDiff, Finding, TableDiff, counted
from autoupdate.compare.privacy import shown
from autoupdate.report import diff_words
from autoupdate.report.diff_chart import mermaid
from autoupdate.report.diff_words import Data, Grid

Section = tuple[int, str]  # How much it matters, 0 the most; and its text.

_NAME_OR_WORD = re.compile(r"“([^”]*)”|([^\s“]+|“)|\s+")
_HARMLESS = re.compile(r"\(?([^\W\d_]+(['-][^\W\d_]+)*|[+−]?\d[\d,.]*%?|→)\)?[.,;:]?")
_CUT = "_Shortened to fit. `autoupdate diff --html` shows more._"


def finding(f: Finding, show_values: bool) -> str:
    return _prose(f.text(show_values))


def summary(c: Comparison) -> str:
    return diff_words.summary(c)


def details(c: Comparison, show_values: bool, budget: int) -> str:
    """At most `budget` characters. The sections that matter least are the first to be left out."""
    sections = [] if c.same else list(_sections(shown(c, show_values), show_values))
    whole = "\n\n".join(text for _, text in sections)
    if len(whole) <= budget:
        return whole
    room, kept = budget - len(_CUT), []
    for position, (_, text) in sorted(enumerate(sections), key=lambda item: item[1][0]):
        room -= len(text) + 2
        if room < 0:
            break
        kept.append(position)
    return "\n\n".join([*(sections[position][1] for position in sorted(kept)), _CUT]) if kept else ""


def _prose(text: str) -> str:
    """Our sentences stay readable. Quoted names, and any word that Markdown or a forge might act on, become code."""

    def inert(match: re.Match[str]) -> str:
        name, word = match.groups()
        if word is None:
            return " " if name is None else code(name)
        if _HARMLESS.fullmatch(word) or not word.strip(".,;:"):
            return word
        core = word.rstrip(".,;:")
        return code(core) + word[len(core) :]

    parts = [inert(match) for match in _NAME_OR_WORD.finditer(text.strip())]
    # Two spans that touch would read as one with a longer fence.
    touching = [False] + [left.endswith("`") and right.startswith("`") for left, right in pairwise(parts)]
    return "".join(" " * touches + part for touches, part in zip(touching, parts, strict=False))


def _sections(c: Comparison, show_values: bool) -> Iterator[Section]:
    if c.ignore:
        yield 0, f"To stop proposals like this one, add to the `autoupdate` block:\n\n{block(c.ignore, 'yaml')}"
    several = len(c.tables) + len(c.files) + c.unchanged_members > 1
    tables = [table for table in c.tables if table.differs or not several]
    for position, table in enumerate(tables):
        for rank, text in _table(table, show_values, several):
            if not rank or position < 10:
                yield rank + (position >= 20) * 10, text
    for position, file in enumerate(c.files):
        yield from _file(file, show_values and position < 10, several)
    if c.unchanged_members:
        yield 1, f"{counted(c.unchanged_members, 'other member')} did not change."


def _table(table: TableDiff, show_values: bool, named: bool) -> Iterator[Section]:
    yield 0, (f"**{code(table.name)}**: " if named else "") + _prose(diff_words.headline(table))
    grids = list(diff_words.grids(table, show_values))
    for rank, grid in enumerate(grids, start=2):
        if not grid.minor:
            yield rank, _grid(grid) if grid.title == "Revised columns" else f"**{grid.title}**\n\n{_grid(grid)}"
    if show_values and table.series and (chart := mermaid(table.series[0], table.time_column)):
        yield 6, chart
    for grid in grids:
        if grid.minor:
            yield 7, f"<details><summary>{grid.title}</summary>\n\n{_grid(grid)}\n\n</details>"


def _file(file: FileDiff, show_values: bool, named: bool) -> Iterator[Section]:
    change = diff_words.file_change(file)
    yield 1, f"**{code(file.name)}**: {change}." if named else f"{change[0].upper()}{change[1:]}."
    if show_values and file.lines and file.lines.excerpt:
        yield 4, block(file.lines.excerpt, "diff")


def _grid(grid: Grid) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return "| " + " | ".join(code(cell) if isinstance(cell, Data) else cell for cell in cells) + " |"

    rule = tuple("---" if index < grid.left else "--:" for index in range(len(grid.header)))
    return "\n".join(map(line, [grid.header, rule, *grid.rows]))
