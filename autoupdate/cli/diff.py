"""`autoupdate diff`: the comparison that a run makes, on two files or on two stored versions."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.base.errors import SetupError
from autoupdate.base.redact import redact, redact_values
from autoupdate.tables.rules import Rules

if TYPE_CHECKING:
    from autoupdate.compare import Comparison


@click.command()
@click.argument("old", metavar="OLD|SNAPSHOT")
@click.argument("new", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--rev", metavar="REV", help="With a snapshot: the git revision to compare with.")
@click.option("--key", metavar="A,B", help="The columns that identify a row. Inferred by default.")
@click.option("--ignore-column", multiple=True, metavar="NAME", help="Leave this column out. Repeatable.")
@click.option("--ignore-row-order", is_flag=True, help="Treat reordered rows as no change.")
@click.option("--ignore-line", multiple=True, metavar="REGEX", help="Leave matching lines out. Repeatable.")
@click.option("--ignore-member", multiple=True, metavar="GLOB", help="Leave matching members out. Repeatable.")
@click.option("--allow", multiple=True, metavar="HOLD", help="Switch a hold off. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a report with charts.")
def diff(old: str, new: Path | None, rev: str | None, as_json: bool, html: Path | None, **options: Any) -> None:
    """Show what changed between two files, or two stored versions of a snapshot.

    The exit status is 1 if the new version fails a check, and 0 if it passes or is only held.

    \b
    Example:
      autoupdate diff old.csv new.csv --key country,year --html report.html
      autoupdate diff snapshots/fires.csv.dvc --rev HEAD~3
    """
    from autoupdate.checks.check import Policy
    from autoupdate.checks.verdict import judge
    from autoupdate.compare import compare
    from autoupdate.compare.wanted import Wanted
    from autoupdate.report.console import shows_all_values

    if new is None:
        from autoupdate.commands.versions import stored_pair

        with stored_pair(old, rev) as pair:
            name, show_values = pair.name, pair.show_values
            rules = _with_options(pair.rules, **options)
            comparison = compare(pair.old, pair.new, name, rules, wanted=Wanted(chart=False, profile=bool(html)))
    else:
        if rev:
            raise click.UsageError("--rev goes with one snapshot, not with two files.")
        before = click.Path(exists=True, path_type=Path).convert(old, None, None)
        assert isinstance(before, Path)
        name, old_name = _names(before, new)
        rules, show_values = _with_options(Rules(), **options), True
        comparison = compare(
            before, new, name, rules, wanted=Wanted(chart=False, profile=bool(html)), old_name=old_name
        )

    from autoupdate.checks.registry import CHECKS

    for hold in options["allow"]:
        click.Choice(list(CHECKS)).convert(hold, None, None)
    comparison = judge(comparison, Policy(dict.fromkeys(options["allow"], "allow")))
    if options["key"] and any(finding.check == "key" for finding in comparison.findings):
        _refuse_key(comparison, options["key"])
    if html:
        _write_html(html, name, comparison, show_values)
    _print(comparison, name, show_values or shows_all_values(), as_json)
    sys.exit(comparison.verdict == "fail")


def _names(old: Path, new: Path) -> tuple[str, str]:
    """The names that give each file's type. One with no known ending, such as `fires.csv.bak`, borrows the other's."""
    from autoupdate.tables.kinds import Kind, kind_of
    from autoupdate.tables.unpack import inner_name, is_container

    typed = [
        path.absolute().name
        for path in (new, old)
        if is_container(path, path.name) or kind_of(inner_name(path.name)) is not Kind.OTHER
    ] or [new.name, old.name]
    return typed[0], typed[-1]


def _with_options(
    rules: Rules,
    key: str | None,
    ignore_column: tuple[str, ...],
    ignore_row_order: bool,
    ignore_line: tuple[str, ...],
    ignore_member: tuple[str, ...],
    allow: tuple[str, ...],
) -> Rules:
    for pattern in ignore_line:
        try:
            re.compile(pattern)
        except re.error as error:
            raise click.UsageError(f"--ignore-line {pattern} is no regular expression: {error}.") from None
    return replace(
        rules,
        key=tuple(column.strip() for column in key.split(",")) if key else rules.key,
        ignore_columns=rules.ignore_columns + ignore_column,
        ignore_row_order=rules.ignore_row_order or ignore_row_order,
        ignore_lines=rules.ignore_lines + ignore_line,
        ignore_members=rules.ignore_members + ignore_member,
        allow_unreadable=rules.allow_unreadable or "unchecked" in allow,
    )


def _refuse_key(comparison: "Comparison", key: str) -> None:
    from autoupdate.base.escape import one_line
    from autoupdate.compare.differences import quoted

    columns = list(dict.fromkeys(column for table in comparison.tables for column in table.columns))
    raise SetupError(one_line(f"--key {key} names a column that is not there. The columns are {quoted(columns, 30)}."))


def _write_html(path: Path, name: str, comparison: "Comparison", show_values: bool) -> None:
    from autoupdate.report import html

    try:
        path.write_text(redact(html.render(f"Changes in {name}", [(name, comparison, show_values)])), "utf-8")
    except OSError as error:
        raise SetupError(f"Can't write {path}: {error.strerror}. Choose another place for --html.") from None


def _print(comparison: "Comparison", name: str, show_values: bool, as_json: bool) -> None:
    if as_json:
        from autoupdate.base.escape import inert_json

        click.echo(inert_json(redact_values(comparison.to_json(show_values))))
        return
    from autoupdate.report.console import show
    from autoupdate.report.diff_terminal import render

    show(render(comparison, name, show_values))
