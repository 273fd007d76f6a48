"""`autoupdate diff`: the comparison that a run makes, on two files or on two stored versions."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.base.errors import SetupError
from autoupdate.cli.judging_options import judging_options, typed_names, with_flags

if TYPE_CHECKING:
    from autoupdate.compare import Comparison


@click.command()
@click.argument("old", metavar="OLD|SNAPSHOT")
@click.argument("new", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--rev", metavar="REV", help="With a snapshot: the git revision to compare with.")
@judging_options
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
    from autoupdate.checks.check import Judging
    from autoupdate.checks.verdict import assess
    from autoupdate.compare.wanted import Wanted
    from autoupdate.report.console import shows_all_values

    wanted = Wanted(chart=False, profile=bool(html))
    if new is None:
        from autoupdate.commands.versions import stored_pair
        from autoupdate.git.repository import Git
        from autoupdate.git.tree import Tree
        from autoupdate.workspace.against_stored import judging_of

        with stored_pair(old, rev) as pair:
            name, show_values = pair.name, pair.show_values
            comparison = assess(
                pair.old, pair.new, name, with_flags(judging_of(Tree(Git.find(), None), pair.snapshot), options), wanted
            )
    else:
        if rev:
            raise click.UsageError("--rev goes with one snapshot, not with two files.")
        before = click.Path(exists=True, path_type=Path).convert(old, None, None)
        assert isinstance(before, Path)
        (name, old_name), show_values = typed_names(before, new), True
        comparison = assess(before, new, name, with_flags(Judging(), options), wanted, old_name=old_name)

    if options["key"] and any(finding.check == "key" for finding in comparison.findings):
        _refuse_key(comparison, options["key"])
    if html:
        _write_html(html, name, comparison, show_values)
    _print(comparison, name, show_values or shows_all_values(), as_json)
    sys.exit(comparison.verdict == "fail")


def _refuse_key(comparison: "Comparison", key: str) -> None:
    from autoupdate.base.escape import one_line
    from autoupdate.compare.differences import quoted

    columns = list(dict.fromkeys(column for table in comparison.tables for column in table.columns))
    raise SetupError(one_line(f"--key {key} names a column that is not there. The columns are {quoted(columns, 30)}."))


def _write_html(path: Path, name: str, comparison: "Comparison", show_values: bool) -> None:
    from autoupdate.report import html

    try:
        path.write_text(html.render(f"Changes in {name}", [(name, comparison, show_values)]), "utf-8")
    except OSError as error:
        raise SetupError(f"Can't write {path}: {error.strerror}. Choose another place for --html.") from None


def _print(comparison: "Comparison", name: str, show_values: bool, as_json: bool) -> None:
    if as_json:
        from autoupdate.base.escape import inert_json

        click.echo(inert_json(comparison.to_json(show_values)))
        return
    from autoupdate.report.console import show
    from autoupdate.report.diff_terminal import render

    show(render(comparison, name, show_values))
