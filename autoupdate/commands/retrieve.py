"""`pull` and `restore`: bringing a version into the working tree."""

from pathlib import Path
from typing import Any

from autoupdate.base.content import Content, hash_path, matches
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.commands.versions import at_revision, load, past_versions
from autoupdate.commands.working_tree import inside_root, read_document, write_data, write_document
from autoupdate.git.tree import Tree
from autoupdate.snapshot import fields
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.workspace.checkout import Checkout


def pull(checkout: Checkout, snapshot: Snapshot, revision: str | None, target: Path | None, force: bool) -> Path:
    output: Output = snapshot
    if revision:
        output = at_revision(checkout, snapshot, revision)
    elif snapshot.in_git:  # The working copy is what may have to be replaced.
        output = replace(snapshot, commit=checkout.clone.resolve("HEAD"))
    content = load(checkout, output)
    if not target and checkout.layout.dvc_project(snapshot.file) is not None:
        checkout.stores.save(output, content)  # Or DVC would take the file for unsaved work.
    target = target or inside_root(checkout, snapshot.path if snapshot.in_git else snapshot.place)
    if target.exists():
        present = hash_path(target)
        if matches(present, content.pointer):
            return target
        if not force and not is_kept(checkout, snapshot, present):
            raise UpdateError(
                f"{target} holds data that is in no store and no commit. Move it away, or pass --force to replace it."
            )
    write_data(content, target)
    return target


def is_kept(checkout: Checkout, snapshot: Snapshot, present: Content) -> bool:
    """Whether local data could be had again after it is replaced."""
    if snapshot.in_git:
        return any(version.pointer == present.pointer for version in past_versions(checkout, snapshot, None))
    pointer = snapshot.pointer if snapshot.pointer and matches(present, snapshot.pointer) else present.pointer
    return checkout.stores.load(snapshot, pointer, checked_out=False) is not None


def restore(checkout: Checkout, snapshot: Snapshot, revision: str) -> list[str]:
    """Puts an old version where the snapshot keeps its data today. Returns the paths that it changed."""
    document, old = read_document(checkout, snapshot.file), at_revision(checkout, snapshot, revision)
    assert old.pointer
    edits, changed = _fields_at(checkout, snapshot, old, revision), []
    try:
        if snapshot.in_git or old.in_git:
            content = load(checkout, old)
            changed = _place(checkout, snapshot, content)
            edits = {place: value for place, value in edits.items() if place[0] != "outs"}
            edits |= fields.pointing_at(snapshot, content.pointer)
        else:
            checkout.stores.confirm(snapshot, old.pointer)
    except UpdateError as error:
        raise UpdateError(f"{snapshot.file} is unchanged: {error}") from None
    restored = fields.apply(document, edits)
    if restored.source == document.source:
        return changed
    write_document(checkout, restored)
    return [snapshot.file, *changed]


def _fields_at(checkout: Checkout, snapshot: Snapshot, old: Output, revision: str) -> dict[Place, Any]:
    """Nothing for a version of an adopted file that is older than its .dvc file."""
    source = Tree(checkout.clone, checkout.clone.resolve(revision)).read([old.file]).get(old.file)
    return fields.copied_from(Document(old.file, source), old, snapshot.index) if source else {}


def _place(checkout: Checkout, snapshot: Snapshot, content: Content) -> list[str]:
    if not snapshot.in_git:
        checkout.stores.upload(snapshot, content)
        return []
    target = inside_root(checkout, snapshot.path)
    present = hash_path(target) if target.exists() else None
    if present and present.pointer == content.pointer:
        return []
    if present and not is_kept(checkout, snapshot, present):
        raise UpdateError(f"{snapshot.path} has edits that are not committed. Commit or discard them.")
    write_data(content, target)
    return [snapshot.path]
