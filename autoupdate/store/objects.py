"""Versions as objects in one backend: a file is one object, and a folder is its files plus DVC's manifest."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autoupdate.base.content import MD5, Content, Pointer, hash_path, manifest, matches
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.parallel import each
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.update import Output
from autoupdate.store.backend import Backend, Found, key_of, keys_of


def new_path(scratch: Path, name: str) -> Path:
    """In a folder of its own, so that releasing the folder frees all of a download."""
    return Path(tempfile.mkdtemp(dir=scratch, prefix="stored-")) / name


def release(scratch: Path, content: Content | None) -> None:
    """Frees the disk that a download to a `new_path` took."""
    if content and content.path.is_relative_to(scratch):
        shutil.rmtree(content.path.parent)


class Objects:
    def __init__(
        self,
        backend: Backend,
        output: Output,
        scratch: Path,
        *,
        either_layout: bool = False,
        absent: set[str] | None = None,
    ) -> None:
        """With `either_layout`, reading also looks where the other kind of pointer would have the object.

        `absent` gathers the keys that `has` did not find, so that `save` need not ask again.
        """
        self._backend = backend
        self._output = output
        self._scratch = scratch
        self._either_layout = either_layout
        self._absent = set() if absent is None else absent

    def save(self, content: Content) -> None:
        if not content.pointer.is_folder:
            self._add(content.pointer.md5, content.path)
            return
        present = self._members_of_base(self._output.flat)
        missing = {md5: content.path / name for name, md5 in content.files.items() if md5 not in present}
        each(lambda md5: self._add(md5, missing[md5]), list(missing))
        listing = new_path(self._scratch, "manifest")
        listing.write_bytes(manifest(content.files))
        self._add(content.pointer.md5, listing)  # Last, since DVC takes a manifest as proof of its files.

    def _add(self, md5: str, path: Path) -> None:
        key = key_of(md5, self._output.flat)
        found = None if key in self._absent else self._backend.find(key)
        self._absent.discard(key)
        if found is None:
            self._backend.put(key, path, md5.removesuffix(".dir"))
        elif found.size != path.stat().st_size:
            raise UpdateError(f"{key} in {self._backend.url} has the wrong size. Remove that object and run again.")
        elif self._is_damaged(found, Pointer(md5, legacy=self._output.flat)):
            raise UpdateError(f"{key} in {self._backend.url} is damaged. Remove that object and run again.")

    def _is_damaged(self, found: Found, pointer: Pointer) -> bool:
        """Only the bytes can condemn an object, since some servers' ETags merely look like an MD5."""
        if found.md5 in (None, pointer.md5.removesuffix(".dir")):
            return False
        content = self._read_file(pointer)
        release(self._scratch, content)
        return content is None

    def _has_file(self, pointer: Pointer) -> bool:
        key = key_of(pointer.md5, pointer.legacy)
        if (found := self._backend.find(key)) is None:
            self._absent.add(key)
            return False
        return pointer.size in (None, found.size) and not self._is_damaged(found, pointer)

    def has(self, pointer: Pointer) -> bool:
        if not pointer.is_folder:
            return self._has_file(pointer)
        members = self._manifest(pointer)
        if members is None:
            return False
        doubtful = set(members.values())
        if pointer != self._output.pointer:
            doubtful -= self._members_of_base(pointer.legacy)
        return all(each(lambda md5: self._has_file(Pointer(md5, legacy=pointer.legacy)), doubtful))

    def _members_of_base(self, legacy: bool) -> set[str]:
        """The files that the base's manifest proves to be in this layout, so that nobody needs to ask for each."""
        base = self._output.pointer
        if not base or not base.is_folder or base.legacy != legacy:
            return set()
        return set((self._manifest(base) or {}).values())

    def read(self, pointer: Pointer, beside: Content | None = None) -> Content | None:
        """Verified. A folder takes from `beside` the files that it shares with it."""
        if not pointer.is_folder:
            return self._read_file(pointer)
        members = self._manifest(pointer)
        if members is None:
            return None
        at_hand = {md5: beside.path / name for name, md5 in beside.files.items()} if beside else {}
        wanted = sorted(set(members.values()) - at_hand.keys())
        downloads = each(lambda md5: self._read_file(Pointer(md5, legacy=pointer.legacy)), wanted)
        for md5, download in zip(wanted, downloads, strict=True):
            if download is None:
                return None
            at_hand[md5] = download.path
        folder = new_path(self._scratch, self._output.name)
        folder.mkdir()
        size = sum(self._place(at_hand[md5], folder / name) for name, md5 in members.items())
        for download in downloads:
            release(self._scratch, download)
        return Content(folder, Pointer(pointer.md5, size, len(members)), members)

    def _place(self, source: Path, target: Path) -> int:
        """Returns the file's size."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # A disk allows only so many links to one file.
            if source.is_relative_to(self._scratch):
                target.hardlink_to(source)
                return target.stat().st_size
        shutil.copyfile(source, target)
        return target.stat().st_size

    def _read_file(self, pointer: Pointer) -> Content | None:
        own_key, other_key = keys_of(pointer)
        bare = Pointer(pointer.md5.removesuffix(".dir"), legacy=pointer.legacy)
        for key in (own_key, other_key) if self._either_layout else (own_key,):
            path = self._backend.get(key, new_path(self._scratch, self._output.name))
            if path and matches(content := hash_path(path), bare):
                return content
        return None

    def _manifest(self, pointer: Pointer) -> dict[str, str] | None:
        """Each member's MD5, by its path in the folder."""
        listing = self._read_file(pointer)
        return dict(_entries(listing.path, self._output.name)) if listing else None


def _entries(listing: Path, name: str) -> Iterator[tuple[str, str]]:
    try:
        entries = json.loads(listing.read_bytes())
        Limit.MAX_ARCHIVE_MEMBERS.check(len(entries), name)
        for entry in entries:
            if not MD5.fullmatch(entry["md5"]):
                raise ValueError
            yield inside(f"the manifest of {name}", entry["relpath"]), entry["md5"]
    except ValueError, KeyError, TypeError:
        raise UpdateError(f"the manifest of {name} is not DVC's. Add the folder again with `dvc add`.") from None
