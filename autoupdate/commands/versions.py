"""A snapshot's past versions, which are its pointers in git's history."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autoupdate.base import log
from autoupdate.base.content import Content, Pointer, hash_path, matches
from autoupdate.base.disk import copy
from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.commands.working_tree import inside_root, read_document, write_document
from autoupdate.git.tree import Tree
from autoupdate.snapshot import fields
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import pointer_in
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.tables.rules import Rules
from autoupdate.workspace.checkout import Checkout, open_checkout
from autoupdate.workspace.lookup import find_snapshot


@dataclass(frozen=True)
class Version:
    commit: str
    time: datetime
    subject: str
    pointer: Pointer


@dataclass(frozen=True)
class Pair:
    old: Path | None
    new: Path
    name: str
    rules: Rules
    show_values: bool


def past_versions(checkout: Checkout, output: Output, most: int) -> list[Version]:
    """Newest first, each with the commit that brought it."""
    if not checkout.clone.resolve("HEAD"):
        return []
    commits = most + 1
    while True:
        options = ("-z", "--follow", "--first-parent", "--name-only", "--no-show-signature", "--format=%x01%H %cI %s")
        output_of_git = checkout.clone.text("--literal-pathspecs", "log", *options, f"-{commits}", "--", output.file)
        entries = [entry.replace("\0\n", "\0").split("\0")[:2] for entry in output_of_git.split("\x01")[1:]]
        sources = checkout.clone.blobs(f"{header.split()[0]}:{path}" for header, path in entries)
        versions: list[Version] = []
        for (header, path), source in zip(entries, sources, strict=True):
            commit, time, subject = header.split(" ", 2)
            with suppress(UpdateError):
                if source and (pointer := pointer_in(Document(path, source), output.index)):
                    earlier = Version(commit, datetime.fromisoformat(time), subject, pointer)
                    versions[len(versions) - bool(versions and versions[-1].pointer == pointer) :] = [earlier]
        if len(versions) > most or len(entries) < commits:
            return versions[:most]
        commits *= 4


def at_revision(checkout: Checkout, output: Output, revision: str) -> tuple[Document, Output]:
    if not (commit := checkout.clone.resolve(revision)):
        raise SetupError(
            f"git knows no revision {revision!r}. `autoupdate log` lists them; a shallow clone lacks old ones."
        )
    for source in Tree(checkout.clone, commit).read([output.file]).values():
        document = Document(output.file, source)
        for old in checkout.layout.outputs(document):
            if old.key == output.key and old.pointer:
                return document, old
    raise SetupError(f"{output.file} has no version at {revision}. `autoupdate log` lists those it has.")


def _load(checkout: Checkout, output: Output, pointer: Pointer | None) -> Content:
    if not pointer:
        raise UpdateError(
            f"{output.file} has no version yet. `autoupdate run --dry-run` shows what its first would be."
        )
    if content := checkout.stores.load(output, pointer):
        return content
    raise UpdateError(
        f"{output.file}: no intact copy of {pointer.md5} is in the cache or the store. Check the store's keys, "
        "or run `dvc push --all-commits` in the clone that made this version."
    )


@contextmanager
def stored_pair(name: str, revision: str | None) -> Iterator[Pair]:
    """The working tree's version, and the one at `revision` or else the one before it."""
    with open_checkout() as checkout:
        snapshot = find_snapshot(checkout, name, any_dvc_file=True)
        new = _load(checkout, snapshot, snapshot.pointer)
        local = checkout.clone.root / snapshot.place
        if local.exists() and local != new.path and not matches(hash_path(local), new.pointer):
            log.warning("the local copy differs from its pointer and is not compared", path=snapshot.place)
        if revision:
            _, output = at_revision(checkout, snapshot, revision)
            old: Content | None = _load(checkout, output, output.pointer)
        else:
            output = snapshot
            earlier = [v.pointer for v in past_versions(checkout, snapshot, 2) if v.pointer != snapshot.pointer]
            if not earlier and checkout.clone.shallow_commits:
                log.warning("this clone is shallow, so an earlier version may be missing; try `git fetch --unshallow`")
            old = _load(checkout, snapshot, earlier[0]) if earlier else None
        show_values = snapshot.shows_values(False) and output.public is not False
        yield Pair(old.path if old else None, new.path, snapshot.name, snapshot.settings.rules, show_values)


def pull(checkout: Checkout, snapshot: Snapshot, revision: str | None, target: Path | None, force: bool) -> Path:
    output = at_revision(checkout, snapshot, revision)[1] if revision else snapshot
    content = _load(checkout, output, output.pointer)
    if not target and checkout.layout.uses_dvc:  # Or DVC would take the file for unsaved work.
        checkout.stores.save(output, content)
    target = target or inside_root(checkout, snapshot.place)
    if target.exists():
        present = hash_path(target)
        if matches(present, content.pointer):
            return target
        if not force and not _is_kept(checkout, snapshot, present):
            raise UpdateError(f"{target} holds data that is in no store. Move it away, or pass --force to replace it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".autoupdate-") as folder:
        copy(content.path, Path(folder, "new"))
        if target.is_dir() or content.path.is_dir():
            with suppress(FileNotFoundError):
                target.rename(Path(folder, "old"))
        Path(folder, "new").replace(target)
    return target


def _is_kept(checkout: Checkout, snapshot: Snapshot, present: Content) -> bool:
    pointer = snapshot.pointer if snapshot.pointer and matches(present, snapshot.pointer) else present.pointer
    return checkout.stores.load(snapshot, pointer, checked_out=False) is not None


def restore(checkout: Checkout, snapshot: Snapshot, revision: str) -> Pointer:
    document, old = at_revision(checkout, snapshot, revision)
    assert old.pointer
    try:
        checkout.stores.confirm(snapshot, old.pointer)
    except UpdateError as error:
        raise UpdateError(f"{snapshot.file} is unchanged: {error}") from None
    write_document(checkout, fields.apply(read_document(checkout, snapshot.file), fields.copied_from(document, old)))
    return old.pointer
