"""`list`, `pull` and `restore`."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from autoupdate.base.errors import Error, SetupError
from autoupdate.base.escape import inert_json
from autoupdate.cli.shared import complete_name, json_option, say, say_edited, short_time


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise click.BadParameter("write an ISO 8601 time, such as 2027-03-28T01:00Z.") from None
    return time.replace(tzinfo=UTC) if time and not time.tzinfo else time


def _list_row(entry: dict[str, Any]) -> list[str]:
    times = [short_time(entry[name]) for name in ("last_run", "last_change", "next_run")]
    files = str(len(entry["snapshots"]))
    return [entry["name"], files, entry["schedule"], entry["status"], *times, entry["pull_request_url"] or ""]


@click.command("list")
@click.option("--at", callback=_time, metavar="TIME", help="Count the next run from this time instead of now.")
@json_option
def list_updates(at: datetime | None, as_json: bool) -> None:
    """Show each update's schedule and status.

    The exit status is 1 if some update's settings are invalid.

    \b
    Example:
      autoupdate list
    """
    from autoupdate.base import clock
    from autoupdate.commands import status
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        states = status.states(checkout)
        entries = [status.entry(update, states[update.name], at or clock.now()) for update in checkout.updates]
    errors = [error for entry in entries for error in entry["errors"]]
    if as_json:
        click.echo(inert_json({"updates": entries}))
    elif entries:
        from autoupdate.report import console

        headings = (
            "Update",
            "Files",
            "Schedule",
            "Status",
            "Last run",
            "Last change",
            "Next run (UTC)",
            "Pull request",
        )
        rows = map(_list_row, entries)
        console.show(console.table(headings, rows), *(console.line(error, "red") for error in errors))
    else:
        click.echo("No updates. Opt a snapshot in with `autoupdate add`.")
    sys.exit(bool(errors))


@click.command()
@click.argument("names", nargs=-1, metavar="[SNAPSHOT]...", shell_complete=complete_name)
@click.option("--rev", metavar="REV", help="Get the version at this git revision.")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="Write one snapshot here instead of in its place."
)
@click.option("--force", is_flag=True, help="Replace local data even if no store or commit has it.")
def pull(names: tuple[str, ...], rev: str | None, output: Path | None, force: bool) -> None:
    """Download snapshots' data, verified against their hashes. By default, all that are opted in.

    \b
    Example:
      autoupdate pull Wildfires --rev HEAD~3 --output /tmp/fires.csv
    """
    from autoupdate.commands import retrieve
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshots

    failed = False
    with open_checkout() as checkout:
        named = [snapshot for name in names for snapshot in find_snapshots(checkout, name, any_dvc_file=True)]
        snapshots = named or [snapshot for snapshot in checkout.snapshots if snapshot.pointer]
        if output and len(snapshots) != 1:
            raise SetupError("--output takes one snapshot. Name its .dvc file.")
        for snapshot in snapshots:
            target = output / snapshot.name if output and output.is_dir() else output
            try:
                say(f"Got {retrieve.pull(checkout, snapshot, rev, target, force)}")
            except Error as error:
                failed = True
                say(f"error: {error}", error=True)
    if not snapshots:
        click.echo("No opted-in snapshot has a version yet.")
    sys.exit(failed)


@click.command()
@click.argument("snapshot", shell_complete=complete_name)
@click.option("--to", "revision", required=True, metavar="REV", help="The git revision whose version to go back to.")
def restore(snapshot: str, revision: str) -> None:
    """Go back to an old version of a snapshot, once its data is confirmed to be there.

    It edits the .dvc file, and the data too where git keeps that. Commit the result.

    \b
    Example:
      autoupdate restore snapshots/fires.csv.dvc --to HEAD~3
    """
    from autoupdate.commands import retrieve
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshot

    with open_checkout() as checkout:
        found = find_snapshot(checkout, snapshot, any_dvc_file=True)
        say_edited(retrieve.restore(checkout, found, revision))
