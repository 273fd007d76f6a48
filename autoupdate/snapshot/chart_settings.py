"""The `chart` key of an `autoupdate` block."""

from autoupdate.compare.wanted import ChartChoice
from autoupdate.snapshot.section import Section, Text, Texts


class Chart(Section):
    x: Text | None = None
    """The column along the bottom. By default, the table's period."""
    y: Texts = ()
    """The columns to draw. By default, the measurements that changed most."""
    by: Texts | None = None
    """The columns that tell one series from another. By default, the rest of the key. With [], rows are averaged."""

    @property
    def choice(self) -> ChartChoice:
        return ChartChoice(self.x or "", self.y, self.by)
