"""Comparisons as one self-contained web page."""

from collections.abc import Sequence
from importlib.resources import files as package_files
from typing import Any

import jinja2

from autoupdate.base.escape import plain
from autoupdate.compare.differences import Comparison, TableDiff
from autoupdate.compare.privacy import shown
from autoupdate.report import diff_words


def render(title: str, files: Sequence[tuple[str, Comparison, bool]]) -> str:
    """`files` holds each name, its comparison, and whether its values may be shown."""
    files = [(name, shown(comparison, show_values), show_values) for name, comparison, show_values in files]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number="{:,}".format, plain=plain, chart_data=_chart_data)
    environment.tests["data"] = lambda text: isinstance(text, diff_words.Data)
    template = environment.from_string(package_files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    return template.render(title=title, files=files, words=diff_words).encode(errors="replace").decode()


def _chart_data(table: TableDiff) -> list[Any]:
    return [[series.column, series.entity, series.points] for series in table.series]
