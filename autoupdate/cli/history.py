"""`list`, `log`, `pull` and `restore`."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from autoupdate.base.errors import Error, SetupError
from autoupdate.base.escape import inert_json
from autoupdate.cli.shared import complete_name, json_option, name_argument, say_edited


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise click.BadParameter("write an ISO 8601 time, such as 2027-03-28T01:00Z.") from None
    return time and (time if time.tzinfo else time.replace(tzinfo=UTC))


def _short(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}" if time else ""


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
    from autoupdate.report import console
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        states = status.states(checkout)
        entries = [status.entry(update, states[update.name], at or clock.now()) for update in checkout.updates]
    errors = [error for entry in entries for error in entry["errors"]]
    if as_json:
        click.echo(inert_json({"updates": entries}))
    elif entries:
        rows = [
            [
                e["name"],
                str(len(e["snapshots"])),
                e["schedule"],
                e["status"],
                *map(_short, times),
                e["pull_request_url"] or "",
            ]
            for e in entries
            if (times := (e["last_run"], e["last_change"], e["next_run"]))
        ]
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
        console.show(console.table(headings, rows), *(console.line(error, "red") for error in errors))
    else:
        click.echo("No updates. Opt a snapshot in with `autoupdate add`.")
    sys.exit(bool(errors))


@click.command()
@name_argument
@click.option(
    "--limit", "-n", default=20, type=click.IntRange(1), metavar="N", help="Entries of each kind. Default: 20."
)
@json_option
def log(name: str, limit: int, as_json: bool) -> None:
    """Show an update's past runs, and its snapshots' past versions.

    \b
    Example:
      autoupdate log Wildfires
    """
    from autoupdate.commands import status
    from autoupdate.commands.versions import past_versions
    from autoupdate.report import console, json, words
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_update

    with open_checkout() as checkout:
        update = find_update(checkout, name)
        runs = status.states(checkout)[update.name].history[::-1][:limit]
        versions = [(s.key, version) for s in update.snapshots for version in past_versions(checkout, s, limit)]
        shallow = checkout.clone.shallow_commits
    if as_json:
        past = [
            {"path": key, "commit": v.commit, "time": v.time, **(json.pointer(v.pointer) or {})} for key, v in versions
        ]
        click.echo(inert_json({"name": update.name, "runs": [run.model_dump() for run in runs], "versions": past}))
        return
    run_rows = [[_short(run.time), run.outcome, f"{run.seconds:.1f} s", run.error or ""] for run in runs]
    rows = [
        [_short(v.time), v.commit[:10], key, v.pointer.md5[:8], words.size(v.pointer), v.subject] for key, v in versions
    ]
    console.show(
        console.table(("Run (UTC)", "Outcome", "Took", "Error"), run_rows) if runs else console.line("No runs yet."),
        console.line(""),
        console.table(("Version", "Commit", "Snapshot", "MD5", "Size", "Subject"), rows)
        if rows
        else console.line("No versions yet."),
        *(
            [console.line("This clone is shallow; `git fetch --unshallow` gets older versions.", "dim")]
            if shallow
            else []
        ),
    )


@click.command()
@click.argument("names", nargs=-1, metavar="[SNAPSHOT]...", shell_complete=complete_name)
@click.option("--rev", metavar="REV", help="Get the version at this git revision.")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="Write one snapshot here instead of in its place."
)
@click.option("--force", is_flag=True, help="Replace local data even if no store has it.")
def pull(names: tuple[str, ...], rev: str | None, output: Path | None, force: bool) -> None:
    """Download snapshots' data, verified against their hashes. By default, all that are opted in.

    \b
    Example:
      autoupdate pull Wildfires --rev HEAD~3 --output /tmp/fires.csv
    """
    from autoupdate.commands import retrieve
    from autoupdate.report import console
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshots

    failed = False
    with open_checkout() as checkout:
        named = [snapshot for name in names for snapshot in find_snapshots(checkout, name, any_dvc_file=True)]
        snapshots = named or [
            snapshot for update in checkout.updates for snapshot in update.snapshots if snapshot.pointer
        ]
        if output and len(snapshots) != 1:
            raise SetupError("--output takes one snapshot. Name its .dvc file.")
        for snapshot in snapshots:
            target = output / snapshot.name if output and output.is_dir() else output
            try:
                console.show(console.line(f"Got {retrieve.pull(checkout, snapshot, rev, target, force)}"))
            except Error as error:
                failed = True
                click.echo(console.line(f"error: {error}").plain, err=True)
    if not snapshots:
        click.echo("No opted-in snapshot has a version yet.")
    sys.exit(failed)


@click.command()
@click.argument("snapshot", shell_complete=complete_name)
@click.option("--to", "revision", required=True, metavar="REV", help="The git revision whose version to go back to.")
def restore(snapshot: str, revision: str) -> None:
    """Point a snapshot back at an old version, once its object is confirmed in the store.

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
