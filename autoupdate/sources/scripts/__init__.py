"""Data that a script or a command writes."""

import posixpath

from autoupdate.base.errors import UpdateError
from autoupdate.snapshot.section import Section, Text, Texts
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class ScriptSettings(Section):
    script: Text | None = None
    """A script that writes the data, relative to the .dvc file."""
    command: Text | tuple[str, ...] | None = None
    """A shell line or argument list that writes the data."""
    env: Texts = ()
    """Environment variables that the script may see."""
    inputs: Texts = ()
    """Untracked paths or other snapshots that the script needs."""
    cwd: Text | None = None
    """Where the script runs, relative to the repository's root."""
    also: Texts = ()
    """Globs for other .dvc files that the same script fills."""


def default_script(file: str) -> str:
    """fires.py, for fires.csv.dvc."""
    folder, name = posixpath.split(file)
    return posixpath.join(folder, name.partition(".")[0] + ".py")


def _recognise_command(block: Block[ScriptSettings]) -> Match | None:
    return Match(block.settings.command, private=False) if block.settings.command else None


def _recognise_script(block: Block[ScriptSettings]) -> Match | None:
    from autoupdate.snapshot.outputs import inside  # That module needs the settings, which need this one.

    if block.settings.script:
        script = inside(block.where("script"), posixpath.dirname(block.file), block.settings.script)
        if not block.tree.has(script):
            raise UpdateError(
                f"{block.where('script')}: the script {script} is missing. Commit it; its path starts at the .dvc file."
            )
    elif block.names_a_source or not block.tree.has(script := default_script(block.file)):
        return None
    return Match(script, private=False, shared_as=f"{script} in {block.settings.cwd}")


def _fetch(job: Job) -> list[Fetched | UpdateError]:
    from autoupdate.sources.scripts.fetch import fetch

    return fetch(job)


COMMAND = SourceKind("command", "command", ScriptSettings, _recognise_command, _fetch, runs_code=True)
SCRIPT = SourceKind("script", "script", ScriptSettings, _recognise_script, _fetch, runs_code=True)
