"""What a proposal changes in the repository's files, said so that it applies to any version of them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.git.repository import File
from autoupdate.git.tree import Tree
from autoupdate.model.results import Member, Result
from autoupdate.model.trailers import Record
from autoupdate.proposal.data_files import DataFiles, Wanted
from autoupdate.snapshot import fields, git_rules
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.edit import edit
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.update import Output, Snapshot, file_of

Edit = Callable[[Document], Document]


class FileChange(Struct):
    seed: File | None = None  # Used where the file is missing.
    overwrite: bool = False  # Start from `seed` in any case; with no seed, delete the file.
    edits: list[Edit] = []

    def apply(self, path: str, current: File | None) -> File | None:
        file = current
        if self.overwrite or not current:
            file = self.seed
        return replace(file, data=self.edited(path, file.data)) if file else None

    def edited(self, path: str, source: bytes) -> bytes:
        if not self.edits:
            return source
        document = Document(path, source)
        for step in self.edits:
            document = step(document)
        return document.source


FileChanges = Mapping[str, FileChange]


class Sides(Struct, frozen=True):
    """The base, and of an open branch: its tip, where it left the base, its record, and what people edited on it."""

    base: Tree
    tip: Tree | None = None
    fork: Tree | None = None
    record: Record | None = None
    peoples_paths: frozenset[str] = frozenset()

    @property
    def data(self) -> DataFiles:
        return DataFiles(self.base, self.tip, self.peoples_paths)


def in_version(path: str, folder: str, version: str | None) -> str:
    """Where a file in `folder` goes in the dated sibling folder."""
    return posixpath.join(posixpath.dirname(folder), version, posixpath.relpath(path, folder)) if version else path


def _data_in_version(output: Output, version: str | None) -> str:
    """Data outside the .dvc file's folder follows `wdir`, which names the version too."""
    if not version or output.path.startswith(f"{output.folder}/"):
        return in_version(output.path, output.folder, version)
    return _renamed(output.path, posixpath.basename(output.folder), version)


def _renamed(path: str, old: str, new: str) -> str:
    return "/".join(new if step == old else step for step in path.split("/"))


def dated_copies(tree: Tree, snapshots: Iterable[Snapshot], version: str | None) -> dict[str, str]:
    """The .dvc files, their scripts and git's files beside them, by the path of the copy."""
    copies = {}
    for snapshot in snapshots:
        script = [str(snapshot.source.target)] if snapshot.source.kind == "script" else []
        for path in (snapshot.file, *script, f"{snapshot.folder}/.gitignore", f"{snapshot.folder}/.gitattributes"):
            if path.startswith(f"{snapshot.folder}/") and tree.has(path):
                copies[in_version(path, snapshot.folder, version)] = path
    return copies


def changes_for(result: Result, sides: Sides, layout: Layout) -> FileChanges:
    assert result.record
    record, before = result.record, sides.record or Record(result.update.name)
    changes: dict[str, FileChange] = defaultdict(FileChange)
    if record.folder:
        _copy_version(changes, result, sides, renew=record.basis != before.basis)
    moving = result.members if record.folder else result.changed
    # A file with several outputs may have one that moves and one that goes back.
    busy = {member.snapshot.file for member in moving}
    for key in before.entries if before.folder else before.changes:
        if key not in {member.snapshot.key for member in moving}:
            _take_back(changes, key, sides, layout, whole_file=file_of(key) not in busy)
    originals = sides.base.files(busy)
    for member in moving:
        snapshot = member.snapshot
        path = in_version(snapshot.file, snapshot.folder, record.folder)
        change = changes[path]
        if not member.as_proposed or not sides.tip:
            change.seed = originals[snapshot.file]
        if member.changed and member.fetched and (not member.as_proposed or change.overwrite):
            change.edits.append(partial(edit, edits=member.fetched.meta))
        if not member.changed:
            if not member.as_proposed:
                change.edits += _as_in(Document(path, originals[snapshot.file].data), snapshot)
        elif member.as_proposed and sides.tip:
            for source in sides.tip.read([path]).values():  # Whatever a reviewer made of the pointer stays.
                change.edits += _as_in(Document(path, source), snapshot)
        else:
            change.edits.append(partial(_point, member))
    return changes | _overwriting(_data_files(result, moving, sides, before))


def _overwriting(wanted: Wanted) -> dict[str, FileChange]:
    return {path: FileChange(file, overwrite=True) for path, file in wanted.items()}


def _data_files(result: Result, moving: Sequence[Member], sides: Sides, before: Record) -> Wanted:
    assert result.record
    version = result.record.folder
    wanted: Wanted = {}
    in_git: dict[str, Member] = {}
    for member in moving:
        path = _data_in_version(member.snapshot, version)
        if member.snapshot.in_git:
            entry = before.entries.get(member.snapshot.key)
            wanted |= sides.data.proposing(member, path, entry.pointer if entry else None)
            in_git[path] = member
        elif sides.tip and before.basis != result.record.basis and sides.tip.under(path):
            wanted |= sides.data.taking_back(path)  # The snapshot has moved to a store.
    copies = dated_copies(sides.base, result.update.snapshots, version) if in_git and version else {}
    return wanted | sides.data.attributes(in_git, copies)


def _located(document: Document, output: Output) -> Output:
    """People may have reordered the outputs in this version of the file."""
    entries = document.get("outs")
    keys = [f"{output.file}#{entry.get('path')}" for entry in entries] if isinstance(entries, list) else []
    return replace(output, index=keys.index(output.key)) if output.key in keys else output


def _point(member: Member, document: Document) -> Document:
    assert member.pointer
    etag = member.fetched.validator.get("etag") if member.fetched else None
    output, url = _located(document, member.snapshot), str(member.snapshot.source.target)
    return fields.apply(document, fields.new_version(document, output, member.pointer, url, etag))


def _as_in(model: Document, output: Output) -> list[Edit]:
    def copy(document: Document) -> Document:
        index = _located(document, output).index
        return fields.apply(document, fields.copied_from(model, _located(model, output), index))

    return [copy]


def _copy_version(changes: dict[str, FileChange], result: Result, sides: Sides, *, renew: bool) -> None:
    assert result.record and result.record.folder
    version = result.record.folder
    copies = dated_copies(sides.base, result.update.snapshots, version)
    originals = sides.base.files(copies.values())
    for copy, original in copies.items():
        if renew and copy not in sides.peoples_paths:
            changes[copy] = FileChange(originals[original], overwrite=True)
        if original.endswith(".dvc"):
            changes[copy].edits.append(partial(_move_wdir, posixpath.basename(posixpath.dirname(original)), version))
            changes[original].edits.append(fields.without_block)


def _move_wdir(old: str, new: str, document: Document) -> Document:
    wdir = str(document.get("wdir") or "")
    return edit(document, {("wdir",): _renamed(wdir, old, new)}) if old in wdir.split("/") else document


def _take_back(changes: dict[str, FileChange], key: str, sides: Sides, layout: Layout, *, whole_file: bool) -> None:
    """Undoes our part of the branch for one snapshot."""
    assert sides.record and sides.tip and sides.fork
    file, version = file_of(key), sides.record.folder
    on_base = sides.base.files([file]).get(file)
    if not (original := on_base or sides.fork.files([file]).get(file)):
        return
    model = Document(file, original.data)
    outputs = [output for output in layout.outputs(model) if output.key == key]
    restore = [step for output in outputs for step in _as_in(model, output)]
    for output in outputs:
        if output.in_git or sides.tip.under(output.path):
            paths = [_data_in_version(output, version)]
            if not version:  # A dated folder's own goes with the folder.
                paths.append(git_rules.keeping_bytes(output.path, is_folder=False).file)
            changes |= _overwriting(sides.data.taking_back(*paths))
    if version:
        copy = in_version(file, posixpath.dirname(file), version)
        changes[copy].edits += restore
        # With no member left in the new folder, its scripts go too.
        folder = f"{posixpath.dirname(copy)}/"
        in_use = any(path.startswith(folder) and change.edits and path != copy for path, change in changes.items())
        unused = {copy} if in_use else {path for path in sides.tip.paths if path.startswith(folder)}
        changes |= {path: FileChange(overwrite=True) for path in unused - sides.peoples_paths - sides.base.paths}
        block = fields.block_place(model)
        restore = [partial(edit, edits={block: model.get(*block)})] if block else []
    if on_base and whole_file and file not in sides.peoples_paths:
        changes[file] = FileChange(on_base, overwrite=True)
    else:
        changes[file].edits += restore
