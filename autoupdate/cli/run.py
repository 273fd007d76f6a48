"""`run` and `put`."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from autoupdate.base.escape import inert_json
from autoupdate.cli.shared import complete_name, job_summary_path, json_option, write_job_summary
from autoupdate.model.options import Options, Upload


def _shard(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write I/N, with I from 1 to N, such as 2/4.")
    return int(found[1]), int(found[2])


def _mode_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--dry-run", is_flag=True, help="Show what would happen to the working tree's snapshots, and write nothing."
        ),
        click.option("--push", is_flag=True, help="Upload new data to the store, and push branches to origin."),
        click.option("--create-pr", is_flag=True, help="Do as --push does, and open and automerge pull requests."),
        click.option("--base", metavar="BRANCH", help="The branch to propose to. Default: origin's default branch."),
        click.option("--repropose", is_flag=True, help="Propose content even if people refused it before."),
        click.option(
            "--html",
            type=click.Path(dir_okay=False, path_type=Path),
            help="With --dry-run: also write a web page with the charts and the changed rows.",
        ),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete_name)
@_mode_options
@click.option("--due", is_flag=True, help="Fetch only what the schedules call for.")
@click.option("--filter", metavar="TEXT", help="Only updates whose name or path contains this.")
@click.option("--no-cache", is_flag=True, help="Download everything, even if a source would say that it is unchanged.")
@click.option("--full", is_flag=True, help="Reload all the rows of an incremental SQL source.")
@click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Sources to fetch at once. Default: 16, and 4 scripts."
)
@click.option(
    "--shard", default="1/1", callback=_shard, metavar="I/N", help="Run part I of N. Updates are split by name."
)
def run(**options: Any) -> None:
    """Fetch the sources, check what changed, and propose it.

    Without --dry-run, --push or --create-pr, it reads HEAD, and keeps the new data and its branches in this clone.
    The exit status is 1 if an update failed, and 2 if the run could not start.

    \b
    Example:
      autoupdate run --dry-run Wildfires
      autoupdate run --due --create-pr
    """
    _execute(**options)


@click.command()
@click.argument("snapshot", shell_complete=complete_name)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--append", is_flag=True, help="Add the rows to the last version, replacing those with the same key.")
@click.option("--any-columns", is_flag=True, help="Accept columns that differ from the last version's.")
@_mode_options
def put(snapshot: str, file: Path, append: bool, any_columns: bool, **options: Any) -> None:
    """Propose a file of your own as a snapshot's new version.

    \b
    Example:
      autoupdate put snapshots/survey.csv.dvc ~/Downloads/survey.csv --create-pr
    """
    _execute(upload=Upload(snapshot, file, append, any_columns), **options)


def _execute(as_json: bool, push: bool, **flags: Any) -> None:
    from autoupdate.model.results import Outcome
    from autoupdate.run import pipeline

    options = Options(push=push or flags["create_pr"], has_job_summary=bool(job_summary_path()), **flags)
    if options.html and not options.dry_run:
        raise click.UsageError("--html goes with --dry-run.")
    results = pipeline.run(options)
    from autoupdate.report import console, json, markdown, terminal  # Not before, or the first request would wait.

    write_job_summary(lambda: markdown.job_summary(results, options.dry_run))
    if as_json:
        click.echo(inert_json(json.of_run(results, console.shows_all_values())))
    else:
        terminal.run(results, options)
    if options.html:
        from autoupdate.report import html

        html.write(options.html, "Changes in the data", html.of_members(m for r in results for m in r.changed))
    sys.exit(any(result.outcome is Outcome.FAILED or result.cut_short for result in results))
