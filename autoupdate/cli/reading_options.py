"""The flags that stand for the `read` setting, for every command that reads a file."""

import functools
from collections.abc import Callable
from typing import Any

import click

from autoupdate.tables.rules import Reading, valid_delimiter, valid_encoding, valid_format

_OPTIONS = (
    click.option("--format", type=valid_format, metavar="NAME", help="Read the file as this format, such as csv."),
    click.option("--encoding", type=valid_encoding, metavar="NAME", help="The text encoding, such as cp1252."),
    click.option("--delimiter", type=valid_delimiter, metavar="MARK", help="The mark between cells, or tab or space."),
    click.option("--sheet", metavar="NAME", help="Read only this sheet or table, by name or by number from 1."),
    click.option("--header-row", type=click.IntRange(1), metavar="N", help="The row where the header starts, from 1."),
    click.option("--header-rows", type=click.IntRange(0), metavar="N", help="How many rows the header has; 0 if none."),
    click.option("--footer-rows", type=click.IntRange(0), metavar="N", help="How many rows at the end are notes."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets one argument, `read`: the flags that were given, under the keys of the setting."""

    @functools.wraps(command)
    def with_read(*arguments: Any, **options: Any) -> None:
        flags = {name: options.pop(name) for name in Reading.__struct_fields__}
        command(*arguments, read={key: value for key, value in flags.items() if value is not None}, **options)

    decorated: Callable[..., None] = with_read
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
