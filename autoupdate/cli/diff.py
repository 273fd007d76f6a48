"""`autoupdate diff`: the comparison that a run makes, on two files or on two stored versions."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.base.errors import SetupError
from autoupdate.base.records import replace
from autoupdate.cli.judging_options import judging_options, typed_names, with_flags

if TYPE_CHECKING:
    from autoupdate.compare import Comparison
    from autoupdate.compare.export import Export
    from autoupdate.compare.wanted import Wanted

    Compared = tuple[str, Comparison, bool]  # A name, its comparison, and whether its values may be shown.

_OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("old", metavar="OLD|SNAPSHOT")
@click.argument("new", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--rev", metavar="REV", help="With a snapshot: the git revision to compare with.")
@judging_options
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--html", type=_OUTPUT, help="Also write a web page with the charts and the changed rows.")
@click.option("--changes", type=_OUTPUT, help="Also write every changed row to this .csv, .tsv or .parquet file.")
def diff(
    old: str, new: Path | None, rev: str | None, as_json: bool, html: Path | None, changes: Path | None, **options: Any
) -> None:
    """Show what changed between two files, or two stored versions of a snapshot.

    The exit status is 1 if the new version fails a check, and 0 if it passes or is only held.

    \b
    Example:
      autoupdate diff old.csv new.csv --key country,year --html report.html
      autoupdate diff old.csv new.csv --changes changes.csv
      autoupdate diff snapshots/fires.csv.dvc --rev HEAD~3
    """
    from autoupdate.compare.wanted import Wanted

    if new and rev:
        raise click.UsageError("--rev goes with one snapshot, not with two files.")
    for flag, target in (("--html", html), ("--changes", changes)):
        if target:
            _check_target(flag, target, [Path(old), new])
    with _exporting(changes) as export:
        wanted = Wanted(chart=False, profile=bool(html), export=export)
        if new:
            name, comparison, show_values = _of_files(old, new, options, wanted)
        else:
            name, comparison, show_values = _of_stored(old, rev, options, wanted)
        if options["key"] and any(finding.check == "key" for finding in comparison.findings):
            _refuse_key(comparison, options["key"])
        if export and changes:
            _write_changes(export, changes, comparison)
    if html:
        from autoupdate.report.html import write

        write(html, f"Changes in {name}", [(name, comparison, show_values)])
    _print(comparison, name, show_values or _is_at_a_terminal(), as_json)
    sys.exit(comparison.verdict == "fail")


def _of_files(old: str, new: Path, options: dict[str, Any], wanted: Wanted) -> Compared:
    from autoupdate.checks.check import Judging
    from autoupdate.checks.verdict import assess

    before = click.Path(exists=True, path_type=Path).convert(old, None, None)
    assert isinstance(before, Path)
    name, old_name = typed_names(before, new)
    return name, assess(before, new, name, with_flags(Judging(), options), wanted, old_name=old_name), True


def _of_stored(snapshot: str, rev: str | None, options: dict[str, Any], wanted: Wanted) -> Compared:
    from autoupdate.checks.verdict import assess
    from autoupdate.commands.versions import stored_pair
    from autoupdate.git.repository import Git
    from autoupdate.git.tree import Tree
    from autoupdate.workspace.against_stored import judging_of

    with stored_pair(snapshot, rev) as pair:
        if wanted.export and not (pair.show_values or _is_at_a_terminal()):
            raise SetupError(
                f"--changes would write the cells of {pair.name}, which may be private. "
                "Run it in a terminal, or set `show_values: true`."
            )
        judging = with_flags(judging_of(Tree(Git.find(), None), pair.snapshot), options)
        wanted = replace(wanted, chart_choice=pair.snapshot.settings.chart.choice)
        return pair.name, assess(pair.old, pair.new, pair.name, judging, wanted), pair.show_values


def _is_at_a_terminal() -> bool:
    from autoupdate.report.console import shows_all_values  # It loads rich, which --json can do without.

    return shows_all_values()


def _check_target(flag: str, target: Path, inputs: list[Path | None]) -> None:
    if target.exists() and any(path and path.exists() and path.samefile(target) for path in inputs):
        raise SetupError(f"{flag} would overwrite {target}, which is being compared. Choose another name.")


@contextmanager
def _exporting(target: Path | None) -> Iterator[Export | None]:
    if not target:
        yield None
        return
    from tempfile import TemporaryDirectory

    from autoupdate.compare.export import FORMATS, Export

    if target.suffix.lower() not in FORMATS:
        raise SetupError(f"--changes can't tell a format from the name {target}. End it in .csv, .tsv or .parquet.")
    with TemporaryDirectory(prefix="autoupdate-changes-") as folder:
        yield Export(Path(folder))


def _write_changes(export: Export, target: Path, comparison: Comparison) -> None:
    from autoupdate.compare.differences import counted
    from autoupdate.tables.engine import EngineError

    tables = comparison.tables
    if not tables and not comparison.same:
        click.echo(f"{target} was not written, since no table could be compared.", err=True)
        return
    try:
        count = export.write(target, name_tables=comparison.several)
    except (OSError, EngineError) as error:
        cause = error.strerror if isinstance(error, OSError) else "the disk or the memory is full"
        raise SetupError(f"Can't write {target}: {cause}. Choose another place for --changes.") from None
    notes = [f"Wrote {counted(count, 'changed row')} to {target}."]
    if any(table.columns_added or table.columns_removed for table in tables):
        notes.append("Columns that only one version has are not in it.")
    if comparison.files or any(finding.check == "members" for finding in comparison.findings):
        notes.append("Tables that are gone, and files with no table, are not in it.")
    click.echo(" ".join(notes), err=True)


def _refuse_key(comparison: Comparison, key: str) -> None:
    from autoupdate.base.escape import one_line
    from autoupdate.compare.differences import quoted

    columns = list(dict.fromkeys(column for table in comparison.tables for column in table.columns))
    raise SetupError(one_line(f"--key {key} names a column that is not there. The columns are {quoted(columns, 30)}."))


def _print(comparison: Comparison, name: str, show_values: bool, as_json: bool) -> None:
    if as_json:
        from autoupdate.base.escape import inert_json

        click.echo(inert_json(comparison.to_json(show_values)))
        return
    from autoupdate.report.console import show
    from autoupdate.report.diff_terminal import render

    show(render(comparison, name, show_values))
