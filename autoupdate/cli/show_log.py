"""`log`: an update's runs, its snapshots' versions, and the history of one row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from autoupdate.base.escape import inert_json
from autoupdate.cli.shared import json_option, name_argument, short_time

if TYPE_CHECKING:
    from autoupdate.commands.row_history import RowEvent
    from autoupdate.commands.versions import Version
    from autoupdate.compare import Comparison
    from autoupdate.snapshot.update import Snapshot, Update
    from autoupdate.workspace.checkout import Checkout

_MOST_BYTES_COUNTED = 50_000_000  # Counting means downloading.


@click.command()
@name_argument
@click.option(
    "--limit", "-n", type=click.IntRange(1), metavar="N", help="The latest N versions. Default: 20, or 100 for --row."
)
@click.option("--row", metavar="KEY", help="Show when this row changed, as in Peru,2020 or country=Peru,year=2020.")
@click.option("--key", metavar="A,B", help="With --row: the columns that identify a row, if not the snapshot's key.")
@click.option(
    "--counts/--no-counts", default=None, help="Read the versions to count their rows. Default: those up to 50 MB."
)
@json_option
def log(name: str, limit: int | None, row: str | None, key: str | None, counts: bool | None, as_json: bool) -> None:
    """Show an update's past runs and a snapshot's past versions, or the history of one row.

    NAME is an update, a snapshot, or any file that git tracks.

    \b
    Example:
      autoupdate log Wildfires
      autoupdate log snapshots/fires.csv --row Peru,2020
    """
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshot

    if key and row is None:
        raise click.UsageError("--key goes with --row.")
    with open_checkout() as checkout:
        if row is None:
            _show_versions(checkout, name, limit or 20, counts, as_json)
        else:
            columns = [column.strip() for column in key.split(",")] if key else []
            _show_row(checkout, find_snapshot(checkout, name, any_dvc_file=True), row, columns, limit or 100, as_json)


def _named(checkout: Checkout, name: str) -> tuple[Update | None, Sequence[Snapshot]]:
    """An update with a mistake in its settings still has a past."""
    from autoupdate.base.errors import SetupError
    from autoupdate.workspace.lookup import find_snapshots, find_update

    try:
        snapshots = find_snapshots(checkout, name, any_dvc_file=True)
    except SetupError:
        update = find_update(checkout, name)
        return update, update.snapshots
    return next((update for update in checkout.updates if snapshots[0] in update.snapshots), None), snapshots


def _show_versions(checkout: Checkout, name: str, limit: int, counts: bool | None, as_json: bool) -> None:
    from autoupdate.commands import status
    from autoupdate.commands.row_history import comparisons
    from autoupdate.report import console, diff_words, words

    update, snapshots = _named(checkout, name)
    runs = status.states(checkout)[update.name].history[::-1][:limit] if update else ()
    most_bytes: int | None = _MOST_BYTES_COUNTED
    if counts is not None:
        most_bytes = None if counts else -1
    versions = [
        (snapshot, version, comparison)
        for snapshot in snapshots
        for version, comparison in reversed(list(comparisons(checkout, snapshot, limit, most_bytes)))
    ]
    if as_json:
        past = [_version_json(*entry) for entry in versions]
        title = update.name if update else name
        click.echo(inert_json({"name": title, "runs": [run.model_dump() for run in runs], "versions": past}))
        return
    if runs:
        rows = [[short_time(run.time), run.outcome, f"{run.seconds:.1f} s", run.error or ""] for run in runs]
        console.show(console.table(("Run (UTC)", "Outcome", "Took", "Error"), rows), console.line(""))
    elif update:
        console.show(console.line("No runs yet."), console.line(""))
    rows = []
    for snapshot, version, comparison in versions:
        counted = _row_counts(comparison)
        total = f"{counted['new']:,}" if counted and comparison and not comparison.unchanged_members else ""
        change = diff_words.summary(comparison) if comparison else ""
        pointer = version.pointer
        what = [snapshot.path, pointer.md5[:8], words.size(pointer), total, change]
        rows.append([short_time(version.time), version.label, *what, version.subject])
    headings = ("Version", "Commit", "Snapshot", "MD5", "Size", "Rows", "Change", "Subject")
    console.show(console.table(headings, rows) if rows else console.line("No versions yet."))
    if counts is None and any((version.pointer.size or 0) > _MOST_BYTES_COUNTED for _, version, _ in versions):
        console.show(console.line("Versions over 50 MB are not downloaded; --counts reads them too.", "dim"))
    if checkout.clone.shallow_commits:
        console.show(console.line("This clone is shallow; `git fetch --unshallow` gets older versions.", "dim"))


def _row_counts(comparison: Comparison | None) -> dict[str, int] | None:
    """Of all the tables that were read, which leaves out an archive's unchanged members."""
    if not comparison or not comparison.tables:
        return None
    tables = [asdict(table.rows) for table in comparison.tables]
    return {name: sum(table[name] for table in tables) for name in ("old", "new", "added", "removed", "changed")}


def _version_json(snapshot: Snapshot, version: Version, comparison: Comparison | None) -> dict[str, Any]:
    from autoupdate.report import json

    where = {"path": snapshot.key, "commit": version.commit, "time": version.time}
    return {**where, **(json.pointer(version.pointer) or {}), "rows": _row_counts(comparison)}


def _show_row(checkout: Checkout, snapshot: Snapshot, row: str, key: Sequence[str], limit: int, as_json: bool) -> None:
    from autoupdate.commands.row_history import row_events
    from autoupdate.report import console

    events, show_values = row_events(checkout, snapshot, row, key, limit, to_terminal=console.shows_all_values())
    if as_json:
        click.echo(inert_json({"path": snapshot.key, "changes": [_event_json(e, show_values) for e in events]}))
        return
    rows = []
    for event in events:
        start = [short_time(event.version.time), event.version.label, f"{event.table} {event.kind}".strip()]
        for cell in event.cells:
            values = [cell.old or "", cell.new or ""] if show_values else []
            rows.append([*start, cell.column, *values])
            start = ["", "", ""]
        if not event.cells:
            rows.append(start)
    values = ["Old", "New"] if show_values else []
    console.show(console.table(["Version", "Commit", "Row", "Column", *values], rows))
    if not show_values:
        console.show(console.line("Values are hidden here. A terminal shows them, as does `show_values: true`.", "dim"))


def _event_json(event: RowEvent, show_values: bool) -> dict[str, Any]:
    cells = [asdict(cell) if show_values else {"column": cell.column} for cell in event.cells]
    version = event.version
    return {"commit": version.commit, "time": version.time, "table": event.table, "change": event.kind, "cells": cells}
