"""A comparison as Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterator
from itertools import pairwise

from autoupdate.base.escape import block, code
from autoupdate.compare.differences import Comparison, Finding, counted
from autoupdate.compare.privacy import shown
from autoupdate.compare.wording import file_change
from autoupdate.report import diff_words
from autoupdate.report.diff_words import Data, Grid

Section = tuple[int, str]  # How much it matters, 0 the most; and its text.

_NAME_OR_WORD = re.compile(r"“([^”]*)”|([^\s“]+|“)|\s+")
_HARMLESS = re.compile(r"\(?([^\W\d_]+(['-][^\W\d_]+)*|[+−]?\d[\d,.]*%?|\d{4}-[WQH]?\d[\d:T-]*|→)\)?[.,;:]?")
_MOST_DETAILED, _MOST_TOLD = 10, 20  # Tables of one snapshot.
_LAST = 10
_CUT = "_Shortened to fit. `autoupdate diff --html` shows more._"


def finding(f: Finding, show_values: bool) -> str:
    return prose(f.text(show_values))


def details(c: Comparison, show_values: bool, budget: int) -> str:
    """At most `budget` characters. The sections that matter least are the first to be left out."""
    sections = [] if c.same else list(_sections(shown(c, show_values)))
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


def prose(text: str) -> str:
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
    return "".join(f" {part}" if touches else part for touches, part in zip(touching, parts, strict=False))


def how_to_ignore(line: str) -> str:
    where = "A setting counts once it is on the base branch"
    return f"To stop proposals like this one, add this to the `autoupdate` block. {where}.\n\n{block(line, 'yaml')}"


def _sections(c: Comparison) -> Iterator[Section]:
    tables = c.tables_to_show
    for position, table in enumerate(tables):
        title = f"**{code(table.name)}**: " if c.has_parts else ""
        yield (0 if position < _MOST_TOLD else _LAST), title + prose(diff_words.headline(table))
        if position < _MOST_DETAILED:
            yield from enumerate(map(_grid, diff_words.grids(table)), start=2)
    for position, file in enumerate(c.files):
        change = file_change(file)
        yield 1, f"**{code(file.name)}**: {change}." if c.has_parts else f"{change[0].upper()}{change[1:]}."
        if file.lines and file.lines.excerpt and position < _MOST_DETAILED:
            yield 4, block(file.lines.excerpt, "diff")
    if c.unchanged_members:
        yield 1, f"{counted(c.unchanged_members, 'other member')} did not change."


def _grid(grid: Grid) -> str:
    def line(cells: tuple[str, ...]) -> str:
        return "| " + " | ".join(code(cell) if isinstance(cell, Data) else cell for cell in cells) + " |"

    rule = tuple("---" if index < grid.left else "--:" for index in range(len(grid.header)))
    table = "\n".join(map(line, [grid.header, rule, *grid.rows]))
    return "\n\n".join(filter(None, [f"**{grid.title}**", table, prose(grid.note)]))
