"""Saves and loads versions of an output, wherever that output keeps them."""

import shutil
import threading

from autoupdate.base import log
from autoupdate.base.content import Content, Pointer, digest, hash_path, matches
from autoupdate.base.errors import UpdateError
from autoupdate.snapshot.update import Output
from autoupdate.store.backend import Backend, keys_of
from autoupdate.store.config import StoreConfig
from autoupdate.store.objects import Objects


class Stores:
    def __init__(self, config: StoreConfig, *, shared: bool) -> None:
        """With `shared`, saving goes to the real store, and trouble reaching it is an error; else to the cache."""
        self.config = config
        self._root = config.root
        self._scratch = config.scratch
        self._shared = shared
        self._backends: dict[str, Backend] = {}
        self._lock = threading.Lock()

    def backend(self, output: Output) -> Backend:
        with self._lock:
            options = self.config.options(output)
            if (name := digest(options)) not in self._backends:
                self._backends[name] = self.config.open(options)
            return self._backends[name]

    def _cache(self, output: Output) -> Backend:
        with self._lock:
            return self.config.cache

    def _destination(self, output: Output) -> Objects:
        return Objects(self.backend(output) if self._shared else self._cache(output), output, self._scratch)

    def save(self, output: Output, content: Content) -> None:
        self._destination(output).save(content)

    def has(self, output: Output, pointer: Pointer) -> bool:
        """Whether a version is where `save` puts it, which for a shared store is where `dvc pull` looks.

        It downloads no data. Of a folder it asks for the files that the base's version doesn't have.
        """
        return self._destination(output).has(pointer)

    def load(
        self, output: Output, pointer: Pointer, *, checked_out: bool = True, beside: Content | None = None
    ) -> Content | None:
        """A version, verified, from the nearest place that has it. The result is for reading only.

        `beside` is another version that is at hand, whose files a folder need not download.
        """

        def read(backend: Backend) -> Content | None:
            return Objects(backend, output, self._scratch, either_layout=True).read(pointer, beside)

        content = self._checked_out(output, pointer) if checked_out else None
        if content := content or read(self._cache(output)):
            return content
        try:
            return read(self.backend(output))
        except UpdateError as error:
            if self._shared:
                raise
            log.warning("can't read the store", snapshot=output.file, detail=str(error))
            return None

    def confirm(self, output: Output, pointer: Pointer) -> Content:
        """Downloads a version from exactly where `dvc pull` would look, and checks its hash and size."""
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
        """Frees the disk that a download took."""
        if content and content.path.is_relative_to(self._scratch):
            shutil.rmtree(content.path.parent)
