"""A snapshot's past versions: its pointers in git's history, and the data itself where git keeps it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from autoupdate.base import log
from autoupdate.base.content import Content, Pointer, hash_path, matches
from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.base.records import replace
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.update import BRANCH_PREFIX, SAVED_PREFIX, Output, Snapshot, counterpart
from autoupdate.workspace.checkout import Checkout, open_checkout
from autoupdate.workspace.lookup import find_snapshot


class Version(Struct, frozen=True):
    commit: str
    time: datetime
    subject: str
    output: Output  # As it was then, which says where the data is.

    @property
    def pointer(self) -> Pointer:
        assert self.output.pointer
        return self.output.pointer

    @property
    def label(self) -> str:
        return self.commit[:10]


class StoredPair(Struct, frozen=True):
    old: Path | None
    new: Path
    name: str
    show_values: bool
    snapshot: Snapshot


class _Change(Struct, frozen=True):
    commit: str
    time: datetime
    subject: str
    path: str  # What the file was called in that commit.


def past_versions(checkout: Checkout, output: Output, most: int | None) -> list[Version]:
    """Newest first, each with the commit that brought it."""
    return list(islice(_distinct(_recorded(checkout, output)), most))


def oldest_first(checkout: Checkout, output: Output, last: int | None) -> Iterator[tuple[Version, Content]]:
    """The last versions, each loaded when its turn comes. `checkout.stores.release` frees the disk that one took."""
    _warn_if_shallow(checkout)
    for version in reversed(past_versions(checkout, output, last)):
        if content := checkout.stores.load(version.output, version.pointer):
            yield version, content
        else:
            log.warning("skipped a version that is not in the store", snapshot=output.path, commit=version.label)


def proposed_commits(checkout: Checkout) -> set[str]:
    """The commits behind HEAD that only a proposal has, so that nobody has accepted their data."""
    if not checkout.clone.resolve("HEAD"):
        return set()
    ours = (f"{BRANCH_PREFIX}*", f"{SAVED_PREFIX}*")
    branches = [*(f"--exclude={name}" for name in ours), "--branches"]
    remotes = [*(f"--exclude=*/{name}" for name in ours), "--exclude=pull/*", "--remotes"]
    return set(checkout.clone.text("rev-list", "HEAD", "--not", *branches, *remotes, "--").split())


def _distinct(versions: Iterator[Version]) -> Iterator[Version]:
    earliest: Version | None = None
    for version in versions:
        if earliest and earliest.pointer != version.pointer:
            yield earliest
        earliest = version
    if earliest:
        yield earliest


def _recorded(checkout: Checkout, output: Output) -> Iterator[Version]:
    """What each commit that changed the .dvc file or the data left, newest first."""
    git = checkout.clone
    if not git.resolve("HEAD"):
        return
    # A new dated version starts as a copy of the last one's .dvc file. Data that only resembles a file is no copy.
    of_pointer = _changes(checkout, output.file, follow_copies=True)
    of_data = _changes(checkout, output.path, follow_copies=False)
    sources = dict(zip(of_pointer, git.blobs(f"{each.commit}:{each.path}" for each in of_pointer), strict=True))
    changes = [*of_pointer, *of_data]
    if of_pointer and of_data:
        age = {commit: rank for rank, commit in enumerate(git.text("rev-list", "--first-parent", "HEAD").split())}
        changes.sort(key=lambda change: age[change.commit])
    for change in changes:
        old: Output | None = replace(output, path=change.path, in_git=True)
        if change in sources:
            old = _output_in(checkout, change.path, sources[change], output)
        if old and (old := checkout.stores.as_committed(old, change.commit)).pointer:
            yield Version(change.commit, change.time, change.subject, old)


def _changes(checkout: Checkout, path: str, *, follow_copies: bool) -> list[_Change]:
    options = ("-z", "--follow", "--first-parent", "--name-status", "--no-show-signature", "--format=%x00%H %cI %s")
    fields = checkout.clone.text("--literal-pathspecs", "log", *options, "--", path)
    changes = []
    for entry in f"\0{fields}".split("\0\0")[1:]:
        header, status, *paths = entry.replace("\0\n", "\0").strip("\0").split("\0")
        commit, time, subject = header.split(" ", 2)
        is_folder = paths[-1].startswith(f"{path}/")
        changes.append(_Change(commit, datetime.fromisoformat(time), subject, path if is_folder else paths[-1]))
        if status.startswith("C") and not follow_copies:
            break
    return changes


def _output_in(checkout: Checkout, file: str, source: bytes | None, output: Output) -> Output | None:
    """The output's entry in another version of its .dvc file."""
    with suppress(UpdateError):
        olds = checkout.layout.outputs(Document(file, source or b""))
        return counterpart(output, olds)
    return None


def at_revision(checkout: Checkout, output: Output, revision: str) -> Output:
    if not (commit := checkout.clone.resolve(revision)):
        raise SetupError(
            f"git knows no revision {revision!r}. `autoupdate log` lists them; a shallow clone lacks old ones."
        )
    source = Tree(checkout.clone, commit).read([output.file]).get(output.file)
    old = _output_in(checkout, output.file, source, output) or replace(output, in_git=True)
    if (old := checkout.stores.as_committed(old, commit)).pointer:
        return old
    for version in _recorded(checkout, output):  # It had another path then.
        if version.commit == commit:
            return version.output
    raise SetupError(f"{output.file} has no version at {revision}. `autoupdate log` lists those it has.")


def load(checkout: Checkout, output: Output, beside: Content | None = None) -> Content:
    if not output.pointer:
        raise UpdateError(
            f"{output.file} has no version yet. `autoupdate run --dry-run` shows what its first would be."
        )
    if content := checkout.stores.load(output, output.pointer, beside=beside):
        return content
    if output.in_git:
        raise UpdateError(f"{output.file} says `cache: false`, but git doesn't have {output.path}. Commit the data.")
    raise UpdateError(
        f"{output.file}: no intact copy of {output.md5} is in the cache or the store. Check the store's keys, "
        "or run `dvc push --all-commits` in the clone that made this version."
    )


def _warn_if_shallow(checkout: Checkout) -> None:
    if checkout.clone.shallow_commits:
        log.warning("this clone is shallow, so earlier versions may be missing; try `git fetch --unshallow`")


@contextmanager
def stored_pair(name: str, revision: str | None) -> Iterator[StoredPair]:
    """The working tree's version, and the one at `revision` or else the one before it."""
    with open_checkout() as checkout:
        snapshot = find_snapshot(checkout, name, any_dvc_file=True)
        new = load(checkout, snapshot)
        local = checkout.clone.root / snapshot.place
        if local.exists() and local != new.path and not matches(hash_path(local), new.pointer):
            log.warning("the local copy differs from its pointer and is not compared", path=snapshot.place)
        old = at_revision(checkout, snapshot, revision) if revision else _version_before(checkout, snapshot, new)
        show_values = snapshot.shows_values(False) and not (old and old.public is False)
        old_path = load(checkout, old, beside=new).path if old else None
        yield StoredPair(old_path, new.path, snapshot.name, show_values, snapshot)


def _version_before(checkout: Checkout, output: Output, content: Content) -> Output | None:
    for version in past_versions(checkout, output, 2):
        if not matches(content, version.pointer):
            return version.output
    _warn_if_shallow(checkout)
    return None
