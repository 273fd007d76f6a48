"""Progress bars, in a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress as Bars


class Progress:
    def __init__(self) -> None:
        self._bars: Bars | None = None

    @contextmanager
    def showing(self, sources: int) -> Iterator[None]:
        if not sys.stderr.isatty() or not sources:
            yield
            return
        from rich.console import Console
        from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
        from rich.progress import Progress as Bars

        name, amount = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[amount]}"))
        columns = (SpinnerColumn(), name, BarColumn(), amount, TimeElapsedColumn())
        with Bars(*columns, console=Console(stderr=True), transient=True) as self._bars:
            self._bars.add_task("Fetching", total=sources, amount=f"0/{sources}")
            try:
                yield
            finally:
                self._bars = None

    @contextmanager
    def task(self, name: str) -> Iterator[Callable[[int, int | None], None]]:
        if not (bars := self._bars):
            yield lambda _done, _total: None
            return
        from rich.filesize import decimal

        overall, task = bars.tasks[0], bars.add_task(f"  {name}", total=None, amount="")
        try:
            yield lambda done, total: bars.update(task, completed=done, total=total, amount=decimal(done))
        finally:
            bars.remove_task(task)
            bars.advance(overall.id)
            bars.update(overall.id, amount=f"{overall.completed:.0f}/{overall.total:.0f}")
