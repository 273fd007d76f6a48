"""Data that git tracks beside its pointer: an output with DVC's `cache: false`."""

import glob
import json
import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from autoupdate.base.content import Content, Pointer, hash_path, matches
from autoupdate.base.errors import UpdateError
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import data_paths, pointer_in
from autoupdate.snapshot.update import Output, Privacy, Snapshot, moving_command
from autoupdate.store.objects import new_path

_MOST_BYTES = 50_000_000  # GitHub warns from about here, and refuses twice as much.
_SHORTEST_SECRET = 8  # A shorter value could be in the data by chance.


def _files(data: Path) -> list[Path]:
    return [file for file in (data, *data.rglob("*")) if file.is_file()]


def refuse_if_large(output: Output, data: Path, way_out: str = "") -> None:
    size = max((file.stat().st_size for file in _files(data)), default=0)
    if size > _MOST_BYTES:
        moving = f"Move it to a store with `{moving_command(output, 'store')}`; `autoupdate init --store URL` sets one."
        raise UpdateError(
            f"{output.path}: a file of {size / 1e6:,.1f} MB is over the 50 MB that may be kept in git. "
            + (way_out or moving)
        )


def refuse_if_private(snapshot: Snapshot, private_repository: bool, way_out: str = "") -> None:
    if private_repository or snapshot.privacy is Privacy.PUBLIC or snapshot.public:
        return
    cause = "its values are private, or it is made from private `inputs`"
    usual = f"Make the repository private, or move the data to a store with `{moving_command(snapshot, 'store')}`."
    if snapshot.privacy is Privacy.LIKELY_PRIVATE:
        cause = "data from a database, a bucket, an upload or a source with a secret counts as private"
        usual += " If anyone may read it, set `is_public: true` under `meta`."
    raise UpdateError(
        f"{snapshot.path} can't be kept in git unless the forge says that this repository is private: {cause}. "
        + (way_out or usual)
    )


def refuse_if_echoing(snapshot: Snapshot, data: Path) -> None:
    """Some sources repeat the request in their answer, key and all, and a commit is for ever."""
    for name in sorted(snapshot.settings.variables):
        value = os.environ.get(name, "").strip()
        spellings = {os.fsencode(value), quote(os.fsencode(value), safe="").encode(), json.dumps(value)[1:-1].encode()}
        if len(value) < _SHORTEST_SECRET:
            continue
        if any(spelling in text for text in map(Path.read_bytes, _files(data)) for spelling in spellings):
            raise UpdateError(
                f"{snapshot.path} holds the value of {name}, which would be committed. Take it out with a script, "
                f"or move the data to a store with `{moving_command(snapshot, 'store')}`."
            )


class InGit:
    def __init__(self, tree: Tree, history: Callable[[], Git], scratch: Path) -> None:
        """`tree` is the base, and `history` gives the repository that has the proposals' commits too."""
        self._tree = tree
        self._history = history
        self._scratch = scratch

    def tree_of(self, output: Output) -> Tree:
        return Tree(self._history(), output.commit) if output.commit else self._tree

    def load(self, output: Output, pointer: Pointer) -> Content | None:
        """Asked for the version that its .dvc file names, it gives the data as it is now, with any edit by hand."""
        tree = self.tree_of(output)
        content = self._export(tree, output.path)
        if content and (matches(content, pointer) or self._recorded(tree, output) == pointer):
            return content
        for commit, path in self._places(output, pointer):
            content = self._export(Tree(self._history(), commit), path)
            if content and matches(content, pointer):
                return content
        return None

    def _recorded(self, tree: Tree, output: Output) -> Pointer | None:
        with suppress(UpdateError):
            return pointer_in(Document(output.file, tree.read([output.file]).get(output.file, b"")), output.index)
        return None

    def _places(self, output: Output, pointer: Pointer) -> Iterator[tuple[str, str]]:
        """The commits that wrote this pointer, each with the data's path, which differs for a dated version."""
        git = self._history()
        starts = ["--all", "--alternate-refs", *filter(None, [self._tree.commit])]
        options = ("--root", "--diff-merges=first-parent", "--no-renames", "--no-follow", "--no-show-signature")
        listing = ("-z", "--name-only", "--format=%x01%H", f"-S{pointer.md5}")
        anywhere = f":(glob)**/{glob.escape(posixpath.basename(output.file))}"
        for entry in git.text("log", *options, *listing, *starts, "--", anywhere).split("\x01")[1:]:
            commit, *files = filter(None, entry.replace("\0\n", "\0").split("\0"))
            for file, source in Tree(git, commit).read(files).items():
                with suppress(UpdateError):
                    yield from ((commit, path) for path in data_paths(Document(file, source), output.name))

    def _export(self, tree: Tree, path: str) -> Content | None:
        files = tree.data(path)
        if not files:
            return None
        target = new_path(self._scratch, posixpath.basename(path))
        for name, data in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
        return hash_path(target)
