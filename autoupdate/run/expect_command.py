"""Runs `expect.command`: the user's own test of an update's new files."""

from contextlib import ExitStack
from pathlib import Path

from autoupdate.base.disk import copy
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.compare import Finding
from autoupdate.model.results import Member, Result
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.store import Stores

PASSED = Finding("note", "expect", "Your `expect.command` passed.", pattern="passed")


def command_findings(stores: Stores, checkouts: ScratchCheckouts, result: Result) -> dict[str, Finding]:
    """By snapshot key. A command that several snapshots share runs once, for the first of them that changed."""
    by_command: dict[object, list[Member]] = {}
    for member in sorted(result.members, key=lambda member: not member.changed):
        if (command := member.snapshot.settings.expect.command) and member.pointer:
            by_command.setdefault(command, []).append(member)
    if not by_command:
        return {}
    with ExitStack() as releases:

        def stored(snapshot: Snapshot) -> Path | None:
            content = stores.load(snapshot, snapshot.pointer) if snapshot.pointer else None
            releases.callback(stores.release, content)
            return content.path if content else None

        paths = {m.snapshot.place: m.content.path if m.content else stored(m.snapshot) for m in result.members}
        files = {place: path for place, path in paths.items() if path}
        # What it prints may quote any of the update's files.
        shows_output = all(member.show_values for member in result.members)
        findings = {}
        for first, *_ in by_command.values():
            finding = _run(checkouts, first.snapshot, files, stored(first.snapshot))
            carrier = first if first.changed else result.changed[0]
            if carrier.snapshot.key not in findings or finding.verdict == "hold":
                findings[carrier.snapshot.key] = (
                    replace(finding, output="") if carrier.show_values and not shows_output else finding
                )
        return findings


def _run(checkouts: ScratchCheckouts, snapshot: Snapshot, files: dict[str, Path], old: Path | None) -> Finding:
    from autoupdate.sources.scripts.command import as_arguments, run_for, secrets_of, supply_inputs

    command = snapshot.settings.expect.command
    assert command
    try:
        with checkouts.borrow() as checkout:
            supply_inputs([snapshot], checkouts, checkout)
            # Copies, since a command could change them; and under the snapshot's name, by which tools tell the format.
            old_place = f".autoupdate-old/{snapshot.name}"
            for place, data in (files | ({old_place: old} if old else {})).items():
                copy(data, checkout.path(place))
            env = secrets_of([snapshot]) | {
                "AUTOUPDATE_NEW": str(checkout.path(snapshot.place)),
                "AUTOUPDATE_OLD": str(checkout.path(old_place)) if old else "",
            }
            finished = run_for([snapshot], checkouts, checkout, as_arguments(command), env, "the command")
    except UpdateError as error:
        return Finding("hold", "expect", f"Your `expect.command` did not finish: {error}", output=error.private)
    if finished.status:
        message = f"Your `expect.command` exited with status {finished.status}."
        return Finding("hold", "expect", message, output=finished.output)
    return replace(PASSED, output=finished.output)
