"""Saves and loads versions of an output, as files or as folders with DVC's manifest."""

import json
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from autoupdate.base import log
from autoupdate.base.content import MD5, Content, Pointer, digest, hash_path, manifest, matches
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.parallel import each
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.update import Output
from autoupdate.store.backend import Backend, key_of, keys_of
from autoupdate.store.config import StoreConfig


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

    def _destination(self, output: Output) -> Backend:
        return self.backend(output) if self._shared else self.config.cache

    def save(self, output: Output, content: Content) -> None:
        backend = self._destination(output)

        def add(md5: str, path: Path) -> None:
            key = key_of(md5, output.flat)
            size = backend.size(key)
            if size is None:
                backend.put(key, path, md5.removesuffix(".dir"))
            elif size != path.stat().st_size:
                raise UpdateError(f"{key} in {backend.url} has the wrong size. Remove that object and run again.")

        if not content.pointer.is_folder:
            return add(content.pointer.md5, content.path)
        distinct = {md5: content.path / name for name, md5 in content.files.items()}
        each(lambda md5: add(md5, distinct[md5]), list(distinct))
        listing = self._new_path("manifest")
        listing.write_bytes(manifest(content.files))
        return add(content.pointer.md5, listing)  # Last, since DVC takes a manifest as proof of its files.

    def load(self, output: Output, pointer: Pointer, *, checked_out: bool = True) -> Content | None:
        """A version, verified, from the nearest place that has it. The result is for reading only."""
        with self._lock:
            cache = self.config.cache
        content = self._checked_out(output, pointer) if checked_out else None
        if content := content or self._read(cache, output, pointer, either_layout=True):
            return content
        try:
            return self._read(self.backend(output), output, pointer, either_layout=True)
        except UpdateError as error:
            if self._shared:
                raise
            log.warning("can't read the store", snapshot=output.file, detail=str(error))
            return None

    def confirm(self, output: Output, pointer: Pointer) -> Content:
        """Downloads a version from exactly where `dvc pull` would look, and checks its hash and size."""
        backend = self.backend(output)
        content = self._read(backend, output, pointer, either_layout=False)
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

    def _read(self, backend: Backend, output: Output, pointer: Pointer, *, either_layout: bool) -> Content | None:
        def read_file(wanted: Pointer) -> Content | None:
            for key in keys_of(wanted)[: 1 + either_layout]:
                path = backend.get(key, self._new_path(output.name))
                bare = Pointer(wanted.md5.removesuffix(".dir"), legacy=wanted.legacy)
                if path and matches(content := hash_path(path), bare):
                    return content
            return None

        content = read_file(pointer)
        if not content or not pointer.is_folder:
            return content
        entries = dict(_entries(content.path, output))
        members = each(lambda md5: read_file(Pointer(md5, legacy=pointer.legacy)), list(entries.values()))
        folder, size = self._new_path(output.name), 0
        folder.mkdir()
        for name, member in zip(entries, members, strict=True):
            if member is None:
                return None
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.move if member.path.is_relative_to(self._scratch) else shutil.copyfile)(member.path, folder / name)
            size += member.pointer.size or 0
        return Content(folder, Pointer(pointer.md5, size, len(entries)), entries)

    def release(self, content: Content | None) -> None:
        """Frees the disk that a download took."""
        if content and content.path.is_relative_to(self._scratch):
            shutil.rmtree(content.path.parent)

    def _new_path(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch, prefix="stored-")) / name


def _entries(listing: Path, output: Output) -> Iterator[tuple[str, str]]:
    try:
        entries = json.loads(listing.read_bytes())
        Limit.MAX_ARCHIVE_MEMBERS.check(len(entries), output.name)
        for entry in entries:
            if not MD5.fullmatch(entry["md5"]):
                raise ValueError
            yield inside(f"the manifest of {output.name}", entry["relpath"]), entry["md5"]
    except (ValueError, KeyError, TypeError):
        raise UpdateError(f"the manifest of {output.name} is not DVC's. Add the folder again with `dvc add`.") from None
