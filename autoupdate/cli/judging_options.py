"""The flags with which `diff` and `backtest` try out settings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.base.records import replace
from autoupdate.cli.reading_options import reading_options

if TYPE_CHECKING:
    from autoupdate.checks.check import Judging


def _patterns(_context: click.Context, _parameter: click.Parameter, patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise click.BadParameter(f"{pattern} is no regular expression: {error}.") from None
    return patterns


def _holds(context: click.Context, parameter: click.Parameter, holds: tuple[str, ...]) -> tuple[str, ...]:
    if not holds:
        return ()
    from autoupdate.checks.registry import SWITCHES

    return tuple(click.Choice(list(SWITCHES)).convert(hold, parameter, context) for hold in holds)


def judging_options(command: Callable[..., None]) -> Callable[..., None]:
    def many(flag: str, metavar: str, text: str, **more: Any) -> Callable[..., Any]:
        return click.option(flag, multiple=True, metavar=metavar, help=f"{text} You can repeat this flag.", **more)

    options: list[Callable[..., Any]] = [
        click.option("--key", metavar="A,B", help="The columns that identify a row. By default they are worked out."),
        many("--ignore-column", "NAME", "Leave this column out."),
        click.option("--ignore-row-order", is_flag=True, help="Treat reordered rows as no change."),
        many("--ignore-line", "REGEX", "Leave matching lines out.", callback=_patterns),
        many("--ignore-member", "GLOB", "Leave matching files of an archive or folder out."),
        many("--ignore-table", "GLOB", "Leave matching sheets or tables out."),
        click.option(
            "--tolerance",
            type=click.FloatRange(0, 1, max_open=True),
            metavar="SHARE",
            help="Treat numbers that differ by at most this share, such as 1e-9, as no change.",
        ),
        many("--allow", "HOLD", "Switch a hold off.", callback=_holds),
        reading_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def with_flags(judging: Judging, flags: dict[str, Any]) -> Judging:
    rules, allowed = judging.rules, flags["allow"]
    rules = replace(
        rules,
        key=tuple(column.strip() for column in flags["key"].split(",")) if flags["key"] else rules.key,
        ignore_columns=rules.ignore_columns + flags["ignore_column"],
        ignore_row_order=rules.ignore_row_order or flags["ignore_row_order"],
        ignore_lines=rules.ignore_lines + flags["ignore_line"],
        ignore_members=rules.ignore_members + flags["ignore_member"],
        ignore_tables=rules.ignore_tables + flags["ignore_table"],
        tolerance=rules.tolerance if flags["tolerance"] is None else flags["tolerance"],
        read=replace(rules.read, **flags["read"]),
        allow_unreadable=rules.allow_unreadable or "unchecked" in allowed,
        allow_incomplete=rules.allow_incomplete or "incomplete" in allowed,
    )
    actions: dict[str, Any] = {**judging.policy.actions, **dict.fromkeys(allowed, "allow")}
    return replace(judging, rules=rules, policy=replace(judging.policy, actions=actions))


def typed_names(old: Path, new: Path) -> tuple[str, str]:
    """The names that give the new and the old file's format. One such as `fires.csv.bak` borrows the other's."""
    from autoupdate.tables.formats import format_named
    from autoupdate.tables.unpack import inner_name, is_container

    typed = [
        path.absolute().name
        for path in (new, old)
        if is_container(path, path.name) or format_named(inner_name(path.name))
    ] or [new.name, old.name]
    return typed[0], typed[-1]
