"""`validate`: what would fail tonight, as far as the files alone can tell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from autoupdate.base import clock
from autoupdate.base.errors import UpdateError
from autoupdate.base.timetable import check_cron, is_finer
from autoupdate.commands.init import UNKNOWN_ACTION
from autoupdate.commands.keeping import is_missing_from_git
from autoupdate.commands.schedule import skipped_months
from autoupdate.commands.working_tree import write_document
from autoupdate.snapshot.dependents import in_dated_folder, newer_version, overlap, stages_in
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.edit import move_under
from autoupdate.snapshot.source import find_input
from autoupdate.snapshot.update import Snapshot, Update, moving_command
from autoupdate.store.config import NO_STORE
from autoupdate.workspace.checkout import Checkout


class Problem(Struct, frozen=True):
    level: Literal["error", "warning", "fixed"]
    message: str


def offline(checkout: Checkout, fix: bool, private_repository: bool | None) -> Iterator[Problem]:
    """`private_repository` is None unless the forge was asked."""
    yield from _top_level_blocks(checkout, fix)
    names = {update.name for update in checkout.updates}
    for name in checkout.project.settings.updates.keys() - names:
        yield Problem(
            "warning", f"{checkout.project.where(('updates', name))}: no update is called {name!r}. Correct it."
        )
    for entry in checkout.clone.fields("ls-files", "-z", "--eol", "-co", "--exclude-standard", "--", "*.dvc"):
        line_ends, _, path = entry.partition("\t")
        if "w/-text" in line_ends and not any(path in update.files for update in checkout.updates):
            yield Problem("error", f"{path}: not UTF-8, so DVC can't read it. Save it as UTF-8.")
    workflows = _workflows(checkout)
    for workflow in workflows:
        if UNKNOWN_ACTION in workflow.text:
            yield Problem(
                "warning", f"{workflow.path}: replace {UNKNOWN_ACTION} with the repository that hosts autoupdate."
            )
    scheduled = [workflow for workflow in workflows if _crons(workflow)]
    stages = stages_in(checkout.tree)
    for update in checkout.updates:
        yield from (Problem("error", error) for error in update.errors)
        yield from _timing(update, scheduled)
        for snapshot in update.snapshots:
            if snapshot.in_git:
                yield from _in_git(checkout, snapshot, private_repository)
            else:
                yield from _in_store(checkout, snapshot)
            yield from _snapshot(checkout, update, snapshot, scheduled)
            for stage in stages:
                if any(overlap(snapshot.path, out) for out in stage.outs):
                    yield Problem(
                        "error", f"{snapshot.file}: the stage {stage.name} also writes {snapshot.path}. Keep one."
                    )


def _top_level_blocks(checkout: Checkout, fix: bool) -> Iterator[Problem]:
    paths = checkout.tree.containing(["autoupdate"], "*.dvc")
    read_by_dvc = [path for path in paths if checkout.layout.dvc_project(path) is not None]
    for path, source in checkout.tree.read(read_by_dvc).items():
        try:
            document = Document(path, source)
        except UpdateError:  # Discovery reports it.
            continue
        if document.has("autoupdate") and not document.has("meta", "autoupdate"):
            where = document.where("autoupdate")
            if fix:
                write_document(checkout, move_under(document, "autoupdate", "meta"))
                yield Problem("fixed", f"{where}: moved the block under `meta`.")
            else:
                yield Problem(
                    "error", f"{where}: DVC rejects a top-level `autoupdate`. `validate --fix` moves it under `meta`."
                )


def _workflows(checkout: Checkout) -> list[Document]:
    documents = []
    for path, source in checkout.tree.read(checkout.tree.containing(["autoupdate"], ".github/workflows")).items():
        with suppress(UpdateError):
            documents.append(Document(path, source))
    return documents


def _crons(workflow: Document) -> list[str]:
    crons = []
    for index in range(len(workflow.get("on", "schedule") or ())):
        with suppress(ValueError):
            crons.append(check_cron(str(workflow.get("on", "schedule", index, "cron"))))
    return crons


def _timing(update: Update, workflows: list[Document]) -> Iterator[Problem]:
    if warning := skipped_months(update.settings.cron):
        yield Problem("warning", f"{update.files[0]}: {warning}")
    crons, schedule = [cron for workflow in workflows for cron in _crons(workflow)], update.settings.schedule
    if crons and not update.manual and is_finer(schedule.cron, crons, clock.now()):
        yield Problem(
            "error",
            f"{update.files[0]}: the schedule {schedule} is finer than {workflows[0].where('on', 'schedule')}. "
            "Run the workflow more often, or the update less often.",
        )


def _snapshot(checkout: Checkout, update: Update, snapshot: Snapshot, workflows: list[Document]) -> Iterator[Problem]:
    for name in snapshot.settings.inputs:
        try:
            find_input(checkout.tree, snapshot, name)
        except UpdateError as error:
            yield Problem("warning", f"{snapshot.file}: {error}")
    if snapshot.source.kind == "script" and snapshot.source.target not in checkout.tree.paths:
        yield Problem("error", f"{snapshot.file}: git ignores {snapshot.source.target}, so no run has it. Commit it.")
    for name in sorted(snapshot.settings.variables) if workflows else ():
        if not any(re.search(rf"\b{re.escape(name)}\b", workflow.text) for workflow in workflows):
            yield Problem("warning", f"{snapshot.file}: needs {name}. Pass it under `env:` in {workflows[0].path}.")
    if update.settings.versioning == "in_place" and in_dated_folder(snapshot.file):
        advice = "Consider `versioning: dated`"
        if newer := newer_version(checkout.tree, snapshot):
            advice = f"{newer} is newer, so its proposals are held. Move the block there"
        yield Problem("warning", f"{snapshot.file}: is overwritten in place, though its folder is dated. {advice}.")


def _in_store(checkout: Checkout, snapshot: Snapshot) -> Iterator[Problem]:
    try:
        checkout.stores.config.options(snapshot)
    except UpdateError as error:
        yield Problem("error", NO_STORE if str(error) == NO_STORE else f"{snapshot.file}: {error}")


def _in_git(checkout: Checkout, snapshot: Snapshot, private_repository: bool | None) -> Iterator[Problem]:
    try:
        checkout.stores.check(snapshot, bool(private_repository))
    except UpdateError as error:
        yield Problem("warning" if private_repository is None else "error", f"{snapshot.file}: {error}")
    if is_missing_from_git(checkout, snapshot):
        yield Problem(
            "error",
            f"{snapshot.file}: says `cache: false`, but git doesn't have {snapshot.path}. Commit the data, "
            f"or take it from the store with `{moving_command(snapshot, 'git')}`.",
        )
    elif checkout.stores.hand_edit(snapshot):
        yield Problem("warning", f"{snapshot.path} was edited by hand, so its next update will be held for a person.")
