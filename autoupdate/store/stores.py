"""Saves and loads versions of an output, wherever that output keeps them."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from autoupdate.base import log
from autoupdate.base.content import Content, Pointer, digest, hash_path, matches, pointer_of
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.git.repository import Git
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.store.backend import Backend, keys_of
from autoupdate.store.config import StoreConfig
from autoupdate.store.folder import Folder, MissingFolder
from autoupdate.store.in_git import InGit, refuse_if_private
from autoupdate.store.objects import Objects, release


class Stores:
    def __init__(
        self,
        config: StoreConfig,
        *,
        shared: bool,
        history: Callable[[], Git] | None = None,
        outputs: Callable[[], Iterable[Output]] = tuple,
    ) -> None:
        """With `shared`, saving goes to the real store, and trouble reaching it is an error; else to the cache.

        `history` gives the repository that has the proposals' commits, for data that is kept in git.
        `outputs` gives those of the base, which say whether a store is in use.
        """
        self._outputs = outputs
        self.config = config
        self._root = config.root
        self._scratch = config.scratch
        self._shared = shared
        self._in_git = InGit(config.tree, history or (lambda: config.tree.git), config.scratch)
        self._backends: dict[str, Backend] = {}
        self._absent: dict[str, set[str]] = {}  # By store.
        self._lock = threading.Lock()

    def backend(self, output: Output) -> Backend:
        with self._lock:
            options = self.config.options(output)
            if (name := digest(options)) not in self._backends:
                self._backends[name] = self.config.open(options)
            backend = self._backends[name]
            if isinstance(backend, Folder) and not backend.exists() and self._is_in_use(options["url"]):
                raise MissingFolder(
                    f"the store's folder {backend.url} does not exist, though pointers lead there. "
                    "Mount it. If it is a new store, create the folder."
                )
            return backend

    def _is_in_use(self, url: str) -> bool:
        for output in self._outputs():
            with suppress(UpdateError):  # That one has no store at all.
                if output.pointer and not output.in_git and self.config.options(output)["url"] == url:
                    return True
        return False

    def _cache(self, output: Output) -> Backend:
        with self._lock:
            return self.config.cache(output.project)

    def _destination(self, output: Output) -> Objects:
        backend = self.backend(output) if self._shared else self._cache(output)
        return Objects(backend, output, self._scratch, absent=self._absent.setdefault(backend.url, set()))

    def check(self, snapshot: Snapshot, private_repository: bool) -> None:
        """Raises if the snapshot has no place where it may be published. It makes no request."""
        if snapshot.in_git:
            refuse_if_private(snapshot, private_repository)
        else:
            self.config.options(snapshot)

    def save(self, output: Output, content: Content) -> None:
        if not output.in_git:  # Or the proposal's commit holds it.
            self._destination(output).save(content)

    def upload(self, output: Output, content: Content) -> None:
        """Saves to the real store, for a command that writes a pointer into the working tree."""
        Objects(self.backend(output), output, self._scratch).save(content)

    def has(self, output: Output, pointer: Pointer) -> bool:
        """Whether a version is where `save` puts it, which for a shared store is where `dvc pull` looks.

        It confirms the hash where that takes no download. Of a folder it asks for the files that the base lacks.
        Data that is kept in git is in the same commit as its pointer.
        """
        return output.in_git or self._destination(output).has(pointer)

    def as_committed(self, output: Output, commit: str | None = None) -> Output:
        """For data kept in git, the output with the pointer of the data itself, which a person may have edited."""
        if not output.in_git:
            return output
        output = replace(output, commit=commit or output.commit)
        return replace(output, pointer=pointer_of(self._in_git.tree_of(output).data(output.path)))

    def basis(self, output: Output) -> str | None:
        """What a verdict rests on besides the pointer: data in git can change without it."""
        return f"in git: {self.as_committed(output).md5}" if output.in_git else None

    def hand_edit(self, output: Output) -> str | None:
        """A warning, if a new version would replace data that a person edited or deleted on the base."""
        present = self.as_committed(output).md5
        if not output.pointer or present == (output.fetched_md5 or output.md5):
            return None
        if present is None:
            return f"{output.path} is not on the base, so a person may have deleted it. This version brings it back."
        return (
            f"{output.path} was edited by hand after its last update. This version may undo that edit, "
            "which then remains only in a past version."
        )

    def load(
        self, output: Output, pointer: Pointer, *, checked_out: bool = True, beside: Content | None = None
    ) -> Content | None:
        """A version, verified, from the nearest place that has it. The result is for reading only.

        `beside` is another version that is at hand, whose files a folder need not download.
        """

        def read(backend: Backend) -> Content | None:
            return Objects(backend, output, self._scratch, either_layout=True).read(pointer, beside)

        if output.in_git and (content := self._in_git.load(output, pointer)):
            return content
        content = self._checked_out(output, pointer) if checked_out else None
        if content := content or read(self._cache(output)):
            return content
        if output.in_git and not self.config.has_default(output.project):
            return None
        try:
            return read(self.backend(output))
        except UpdateError as error:
            if self._shared and not output.in_git:
                raise
            log.warning("can't read the store", snapshot=output.file, detail=str(error))
            return None

    def needed(self, output: Output, pointer: Pointer | None) -> Path | None:
        """A stored version that a source or an append can't do without."""
        if not pointer:
            return None
        if content := self.load(output, pointer):
            return content.path
        raise UpdateError(
            f"the version {pointer.md5} of {output.path} is needed but can't be read. Upload it with `dvc push`."
        )

    def confirm(self, output: Output, pointer: Pointer) -> Content:
        """Downloads a version from exactly where `dvc pull` would look, and checks its hash and size."""
        if output.in_git:
            if content := self._in_git.load(output, pointer):
                return content
            raise UpdateError(f"{output.path} has `cache: false`, but git doesn't have it. Commit the data too.")
        backend = self.backend(output)
        content = Objects(backend, output, self._scratch).read(pointer)
        if not content:
            raise UpdateError(
                f"{keys_of(pointer)[0]} is missing from {backend.url}, unreadable with these keys, or has another "
                "hash. Upload it with `dvc push --all-commits`."
            )
        if pointer.size not in (None, content.pointer.size):
            raise UpdateError(f"`size` says {pointer.size:,} but the object has {content.pointer.size:,}. Correct it.")
        return content

    def _checked_out(self, output: Output, pointer: Pointer) -> Content | None:
        path = self._root / output.place
        if path.is_file() and path.stat().st_size == pointer.size and matches(content := hash_path(path), pointer):
            return content
        return None

    def release(self, content: Content | None) -> None:
        release(self._scratch, content)
