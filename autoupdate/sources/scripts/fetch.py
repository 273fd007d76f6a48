"""Data from a script or command, run in a scratch checkout."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from autoupdate.base import log
from autoupdate.base.content import hash_path
from autoupdate.base.disk import copy, remove
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import redact
from autoupdate.snapshot.dependents import overlap
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.fields import meta_edits
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.checkouts import ScratchCheckout, ScratchCheckouts
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.scripts.command import as_arguments, project_python, run_for, secrets_of, supply_inputs

_INTERPRETERS = {".sh": "bash", ".r": "Rscript", ".js": "node", ".mjs": "node"}
_INLINE_METADATA = re.compile(rb"(?m)^# /// script\s*$")
_LITTER = re.compile(r"(^|/)(__pycache__|\.gitignore$)")


def fetch(job: Job) -> list[Fetched | UpdateError]:
    secrets = secrets_of(job.snapshots)
    with job.checkouts.borrow() as checkout:
        before = {file: checkout.path(file).read_bytes() for file in {snapshot.file for snapshot in job.snapshots}}
        for snapshot in job.snapshots:
            place = checkout.path(snapshot.place)
            remove(place)
            place.parent.mkdir(parents=True, exist_ok=True)
        inputs = supply_inputs(job.snapshots, job.checkouts, checkout)
        output = _run(job, checkout, secrets)
        checkout.take_stock()
        notes = _unclaimed(job.checkouts, checkout, inputs, job.snapshot)
        results: list[Fetched | UpdateError] = []
        for number, snapshot in enumerate(job.snapshots):
            try:
                content = hash_path(_collect(checkout, snapshot, job.staging / str(number), output, notes))
                Limit.MAX_DOWNLOAD_BYTES.check(content.pointer.size or 0, snapshot.name)
                results.append(Fetched(content, meta=_meta(checkout, snapshot, before[snapshot.file]), notes=notes))
            except UpdateError as error:
                results.append(error)
        return results


def _run(job: Job, checkout: ScratchCheckout, secrets: dict[str, str]) -> str:
    source = job.snapshot.source
    subject = f"the script {source}" if source.kind == "script" else "the command"
    env = secrets | {"AUTOUPDATE_OUTPUT": str(checkout.git.root / job.snapshot.place)}
    finished = run_for(job.snapshots, job.checkouts, checkout, _arguments(job, checkout), env, subject)
    if finished.status:
        raise UpdateError(
            f"{subject} exited with status {finished.status}. Correct it; a dry run in a terminal shows its output.",
            private=finished.output,
        )
    return finished.output


def _arguments(job: Job, checkout: ScratchCheckout) -> list[str]:
    source, runner = job.snapshot.source, job.checkouts.project.runner
    if source.kind == "command":
        return as_arguments(source.target)
    script, cwd = checkout.path(str(source.target)), checkout.path(job.snapshot.settings.cwd or ".")
    if script.suffix == ".py":
        if _INLINE_METADATA.search(script.read_bytes()):
            from uv import find_uv_bin

            return [find_uv_bin(), "run", "--quiet", "--script", str(script)]
        if runner:
            return [word.replace("{script}", os.path.relpath(script, cwd)) for word in shlex.split(runner)]
        return [project_python(job.checkouts), str(script)]
    if os.access(script, os.X_OK):
        return [str(script)]
    if script.suffix.lower() in _INTERPRETERS:
        return [_INTERPRETERS[script.suffix.lower()], str(script)]
    raise UpdateError(f"don't know how to run {source.target}. Make it executable, or use `command`.")


def _unclaimed(
    checkouts: ScratchCheckouts, checkout: ScratchCheckout, inputs: list[str], snapshot: Snapshot
) -> tuple[str, ...]:
    expected = [*inputs, *checkouts.uncommitted, *(output.place for output in checkouts.claimed)]
    strays = [path for path in checkout.untracked if not _LITTER.search(path)]
    strays = [path for path in strays if not any(overlap(path, place) for place in expected)]
    if not strays:
        return ()
    # File names can come from the data.
    names = f" ({', '.join(map(redact, strays[:5]))})" if snapshot.shows_values(private_repository=False) else ""
    note = f"The script wrote {len(strays)} file(s) that no snapshot claims{names}. To keep them, use `also`."
    log.warning("unclaimed output", snapshot=snapshot.file, detail=note)
    return (note,)


def _collect(checkout: ScratchCheckout, snapshot: Snapshot, staging: Path, output: str, notes: tuple[str, ...]) -> Path:
    place = checkout.path(snapshot.place)
    if not place.is_file() and not place.is_dir():
        advice = " ".join(["Write the data there, or to $AUTOUPDATE_OUTPUT.", *notes])
        raise UpdateError(f"the script left nothing at {snapshot.place}. {advice}", private=output)
    for link in filter(Path.is_symlink, [place, *place.rglob("*")]):
        target = checkout.path(str(link.relative_to(checkout.git.root))).resolve()
        if not target.is_file():
            raise UpdateError(f"{snapshot.place} holds a link to a folder or to nothing. Write real files there.")
        copy(target, link)
    staging.mkdir()
    return Path(shutil.move(place, staging / snapshot.name))


def _meta(checkout: ScratchCheckout, snapshot: Snapshot, before: bytes) -> dict[Place, Any]:
    file = checkout.path(snapshot.file)
    if not file.is_file() or (after := file.read_bytes()) == before:
        return {}
    edits = meta_edits(Document(snapshot.file, before), Document(snapshot.file, after))
    written = repr([(place[1:], value) for place, value in edits.items()])
    if redact(written) != written:
        raise UpdateError("the script wrote a secret into this file's `meta`. Keep values from `env` out of it.")
    return edits
