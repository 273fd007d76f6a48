"""`add` and `remove`: opting snapshots in and out."""

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.base.records import replace
from autoupdate.commands import keeping
from autoupdate.commands.working_tree import inside_root, read_document, write_document
from autoupdate.snapshot.dependents import overlap, stages_in
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.edit import edit
from autoupdate.snapshot.fields import block_place, without_block
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.problems import explain
from autoupdate.snapshot.project import layered
from autoupdate.snapshot.settings import SOURCE_KEYS, Settings
from autoupdate.snapshot.source import source_of
from autoupdate.snapshot.update import Privacy, Snapshot, moving_command, slug_of
from autoupdate.store.in_git import refuse_if_large, refuse_if_private
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import find_update, from_root


class Addition(Struct, frozen=True):
    """One snapshot to add. Paths are as typed."""

    target: str | Path
    block: Mapping[str, Any] = {}  # Its settings, other than `name` and `script`.
    script: Path | None = None
    adopts: bool = False  # The person named this very file, so it may be one that exists.
    note: str = ""  # What a look at its address showed.


class Choices(Struct, frozen=True):
    """What holds for every snapshot of one call."""

    name: str | None = None
    keep_in: str | None = None  # "git" or "store". By default a store, if there is one.
    public: bool | None = None


class Added(Struct, frozen=True):
    document: Document
    snapshots: tuple[Snapshot, ...]

    @property
    def name(self) -> str:
        return self.snapshots[0].settings.name


def add(checkout: Checkout, requests: Sequence[Addition], choices: Choices) -> list[Added]:
    """All of them or, if one can't be added, none."""
    planner = _Planner(checkout, choices)
    try:
        plans = [planner.plan(request) for request in requests]
    except UpdateError as error:
        raise SetupError(f"{error} Nothing was changed.") from None
    return [_write(checkout, plan) for plan in plans]


def _write(checkout: Checkout, added: Added) -> Added:
    document = added.document
    for snapshot in added.snapshots:
        if snapshot.in_git:
            keeping.keep_in_git(checkout, snapshot.path, is_folder=inside_root(checkout, snapshot.path).is_dir())
            document = keeping.marked_for_git(checkout, document, snapshot)
        else:
            keeping.keep_out_of_git(checkout, snapshot.place)
    write_document(checkout, document)
    return replace(added, document=document)


class _Planner:
    """Finds all that speaks against a snapshot before any file is written."""

    def __init__(self, checkout: Checkout, choices: Choices) -> None:
        self._checkout = checkout
        self._choices = choices
        self._stages = stages_in(checkout.tree)
        self._usual_place = _usual_place(checkout)
        self._folders = {update.slug: posixpath.dirname(update.files[0]) for update in checkout.updates}
        self._files: set[str] = set()

    def plan(self, request: Addition) -> Added:
        checkout = self._checkout
        data = inside("add", from_root(checkout, request.target)).removesuffix(".dvc")
        block = {"name": self._name(data), **request.block}
        if request.script:
            block["script"] = posixpath.relpath(from_root(checkout, request.script), posixpath.dirname(data) or ".")
        document = self._document(request, data, block)
        snapshots = self._snapshots(document, block)
        if snapshots[0].pointer is None and self._goes_in_git(snapshots[0]):
            document = edit(document, {("outs", 0, "path"): snapshots[0].name, ("outs", 0, "cache"): False})
            snapshots = self._snapshots(document, block)
        for snapshot in snapshots:
            self._check_keeping(snapshot)
        return Added(document, snapshots)

    def _name(self, data: str) -> str:
        """Namesakes in different folders would otherwise become one update by accident."""
        if name := " ".join((self._choices.name or "").split()):
            return name
        folder, file = posixpath.split(data)
        name = file.lstrip(".").partition(".")[0]
        if self._folders.setdefault(slug_of(name), folder) != folder:
            return f"{folder.replace('/', ' ')} {name}".strip()
        return name

    def _document(self, request: Addition, data: str, block: Mapping[str, Any]) -> Document:
        checkout, file = self._checkout, f"{data}.dvc"
        self._refuse_place(request, data)
        exists = inside_root(checkout, file).exists()
        if not exists and not any(key in block for key in SOURCE_KEYS):
            raise UpdateError(
                f"{file} does not exist. To create it, give a URL with its https://, --script or --manual."
            )
        document = read_document(checkout, file) if exists else Document(file, b"meta:\n")
        if place := block_place(document):
            raise UpdateError(
                f"{document.where(*place)} is opted in already. Edit its block, or choose another place with --to."
            )
        if exists and not request.adopts and ("url" in block or "api" in block):
            raise UpdateError(
                f"{file} exists. To opt it in, run `autoupdate add {file} --url URL`; else choose a place with --to."
            )
        edits: dict[Place, Any] = {self._usual_place: dict(block)}
        if not exists and self._usual_place == ("autoupdate",):
            edits[("meta",)] = {}
        if self._choices.public is not None:
            edits[("meta", "is_public")] = self._choices.public
        return edit(document, edits)

    def _refuse_place(self, request: Addition, data: str) -> None:
        file = f"{data}.dvc"
        if file in self._files:
            raise UpdateError(f"two of these would be {data}. Give each its own place, as PATH=URL.")
        self._files.add(file)
        for stage in self._stages:
            if any(overlap(data, out) for out in stage.outs):
                raise UpdateError(
                    f"{data} is an output of the stage {stage.name}, which `dvc repro` owns. Add the raw input that "
                    "the stage reads instead. If the stage only downloads, remove it from dvc.yaml and run "
                    f"`autoupdate add --script ITS_SCRIPT --to {data}`."
                )
        if keeping.is_ignored(self._checkout, file):
            raise UpdateError(f"git ignores {file}, so no run would see it. Choose another place with --to.")
        if not request.adopts and keeping.is_tracked(self._checkout, data):
            source = "--script SCRIPT" if request.script else "--url URL"
            raise UpdateError(
                f"git tracks {data}. To keep that file current, run `autoupdate add {data} {source}`; "
                "else choose another place with --to."
            )

    def _snapshots(self, document: Document, block: Mapping[str, Any]) -> tuple[Snapshot, ...]:
        checkout = self._checkout
        try:
            settings = Settings.model_validate(layered(checkout.project.shared(block["name"]), dict(block)))
        except ValidationError as error:
            raise UpdateError(" ".join(explain(error, Settings, lambda _: document.path))) from None
        try:
            source = source_of(document, self._usual_place, settings, checkout.tree)
        except UpdateError as error:
            raise UpdateError(f"{error} `add` takes --url, --script or --manual.") from None
        outputs = checkout.layout.outputs(document)
        return tuple(Snapshot(**vars(output), settings=settings, source=source) for output in outputs)

    def _goes_in_git(self, snapshot: Snapshot) -> bool:
        if keeping.is_tracked(self._checkout, snapshot.path):
            return True
        if self._choices.keep_in:
            return self._choices.keep_in == "git"
        # Private data needs a store of its own, and must not land in git for lack of one.
        return snapshot.public is not False and not self._checkout.stores.config.has_place_for(snapshot)

    def _check_keeping(self, snapshot: Snapshot) -> None:
        checkout, wanted = self._checkout, self._choices.keep_in
        if wanted and wanted != ("git" if snapshot.in_git else "store"):
            raise UpdateError(
                f"{snapshot.path} is kept elsewhere today. Add it without --in, "
                f"and then run `{moving_command(snapshot, wanted)}`."
            )
        if not snapshot.in_git:
            if keeping.is_tracked(checkout, snapshot.path):
                raise UpdateError(f"both git and DVC track {snapshot.path}. Run `git rm -r --cached {snapshot.path}`.")
            if self._choices.public is False:
                checkout.stores.config.options(snapshot)  # It raises if there is no private store.
            return
        local = inside_root(checkout, snapshot.path)
        if local.is_symlink():
            raise UpdateError(f"{snapshot.path} is a symlink. Add the file that it leads to.")
        keeping.refuse_if_filtered(checkout, snapshot.path)
        if local.exists():
            refuse_if_large(snapshot, local, f"Run `git rm -r --cached {snapshot.path}`, and add it with `--in store`.")
        if snapshot.privacy is not Privacy.PUBLIC and keeping.is_private_repository(checkout) is False:
            refuse_if_private(snapshot, False, "Add it with --public if anyone may read it, or else with `--in store`.")


def _usual_place(checkout: Checkout) -> Place:
    """Under `meta`, unless this repository, which DVC then can't be reading, has its blocks at the top level."""
    if checkout.layout.uses_dvc:
        return ("meta", "autoupdate")
    sources = checkout.tree.read(file for update in checkout.updates if not update.errors for file in update.files)
    places = {block_place(Document(file, source)) for file, source in sources.items()} - {None}
    return ("autoupdate",) if places == {("autoupdate",)} else ("meta", "autoupdate")


def remove(checkout: Checkout, name: str) -> list[str]:
    """One file if `name` is a path, or else all of the update's. Pointers and data stay."""
    update, path = find_update(checkout, name), from_root(checkout, name)
    files = [file for file in update.files if file in (path, f"{path}.dvc")] or update.files
    documents = [document for file in files if block_place(document := read_document(checkout, file))]
    if not documents:
        raise SetupError(f"{path} has no block of its own. Narrow `also` in {update.files[0]} instead.")
    for document in [without_block(document) for document in documents]:
        write_document(checkout, document)
    return [document.path for document in documents]
