"""A store in a folder. The DVC cache is one too."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from autoupdate.base.content import md5_of
from autoupdate.base.errors import UpdateError
from autoupdate.store.backend import Found


class MissingFolder(UpdateError):
    """A store that is in use has vanished."""


class Folder:
    def __init__(self, root: Path, scratch: Path) -> None:
        self._scratch = scratch
        self.url = str(root)
        self._root = root

    def exists(self) -> bool:
        return self._root.is_dir()

    def find(self, key: str) -> Found | None:
        path = self._root / key
        return Found(path.stat().st_size, md5_of(path)) if path.is_file() else None

    def get(self, key: str, target: Path) -> Path | None:
        path = self._root / key
        return path if path.is_file() else None

    def put(self, key: str, source: Path, md5: str) -> None:
        path = self._root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            self._place(source, partial, md5)
            partial.chmod(0o444)
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            if not path.exists():
                partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)

    def _place(self, source: Path, partial: Path, md5: str) -> None:
        # A link is instant, but safe only while no other name can change the bytes.
        with suppress(OSError):
            if source.is_relative_to(self._scratch) and source.stat().st_nlink == 1:
                return partial.hardlink_to(source)
        shutil.copyfile(source, partial)
        if md5_of(partial) != md5:
            raise UpdateError(f"{self.url} did not keep the bytes it was given. Check that disk.")
        return None
