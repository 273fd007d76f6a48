"""Prints for a person at a terminal, and as plain text for a CI log."""

import os
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from autoupdate.base.escape import plain

_STYLES = {
    **dict.fromkeys(("failed", "invalid", "disabled", "can't fetch", "can't publish"), "bold red"),
    **dict.fromkeys(("held", "stale", "proposed, held", "pending, held", "skipped, held"), "bold yellow"),
    **dict.fromkeys(("proposed", "pending", "waiting for review"), "bold green"),
    **dict.fromkeys(("unchanged", "skipped", "paused"), "dim"),
}


def shows_all_values() -> bool:
    return sys.stdout.isatty() and not os.environ.get("CI")


def show(*parts: RenderableType) -> None:
    # A log has no width, and a folded line can't be searched for.
    console = Console(width=None if sys.stdout.isatty() else 1000, markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, Text))
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def line(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD if sys.stdout.isatty() else None, pad_edge=False, show_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(line(cell, _STYLES.get(cell, "")) for cell in row))
    return grid
