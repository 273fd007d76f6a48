"""The rules for running a user's code: where it runs, what it is given, and for how long."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from autoupdate.base import variables
from autoupdate.snapshot.source import find_input
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.checkouts import ScratchCheckout, ScratchCheckouts
from autoupdate.sources.process import Finished, minimal_environment

Command = str | tuple[str, ...]


def run_for(
    snapshots: Sequence[Snapshot],
    checkouts: ScratchCheckouts,
    checkout: ScratchCheckout,
    arguments: Sequence[str],
    env: Mapping[str, str],
    subject: str,
) -> Finished:
    usual = minimal_environment() | {"PYTHONPATH": str(checkout.git.root), "PYTHONUNBUFFERED": "1"}
    usual["TMPDIR"] = str(checkouts.temporary)
    if os.sep in (python := project_python(checkouts)):
        usual["PATH"] = os.pathsep.join([str(Path(python).parent), usual.get("PATH", os.defpath)])
    cwd = checkout.path(snapshots[0].settings.cwd or ".")
    timeout = max(snapshot.settings.timeout for snapshot in snapshots)  # Waiting for a checkout doesn't count.
    return checkouts.processes.run(arguments, cwd, {**usual, **env}, timeout, subject)


def secrets_of(snapshots: Sequence[Snapshot]) -> dict[str, str]:
    return {name: variables.read(name) for snapshot in snapshots for name in snapshot.settings.env}


def as_arguments(command: Command) -> list[str]:
    if isinstance(command, str):
        # Without pipefail, `curl ... | gzip` would succeed on half a download.
        return ["bash", "-e", "-o", "pipefail", "-c", command]
    return list(command)


def project_python(checkouts: ScratchCheckouts) -> str:
    root, configured = checkouts.tree.git.root, checkouts.project.python
    if configured:
        return str(root / configured) if "/" in configured else configured
    return str(root / ".venv/bin/python") if (root / ".venv/bin/python").exists() else "python3"


def supply_inputs(snapshots: Sequence[Snapshot], checkouts: ScratchCheckouts, checkout: ScratchCheckout) -> list[str]:
    """Returns the places that it filled."""
    tree, supplied = checkouts.tree, []
    wanted = {find_input(tree, snapshot, name) for snapshot in snapshots for name in snapshot.settings.inputs}
    for path in sorted(wanted):
        if path.endswith(".dvc"):
            copies = {output.place: data for output, data in checkouts.stored(path) if data}
        else:
            copies = {} if path in tree.paths else {path: tree.git.root / path}
        for place, data in copies.items():
            checkouts.hand_over(data, checkout.path(place))
            supplied.append(place)
    return supplied
