"""Any other kind of DVC remote, through DVC's own file systems."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.fs import get_cloud_fs

from autoupdate.base.content import md5_of
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact, safe_url
from autoupdate.store.backend import Found


class DvcRemote:
    def __init__(self, options: Mapping[str, Any], scratch: Path) -> None:
        self._scratch = scratch
        self.url = safe_url(options["url"])
        with self._explained():
            kind, settings, self._root = get_cloud_fs({"remote": {"store": dict(options)}}, name="store")
            self._files = kind(**settings)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each plug-in has errors of its own.
            said = redact(f"{type(error).__name__}: {error}")
            advice = "Check that `dvc push` works, and that DVC's plug-in for it is installed beside autoupdate."
            raise UpdateError(f"the store {self.url}: {said}. {advice}") from None

    def _path(self, key: str) -> str:
        return str(self._files.join(self._root, *key.split("/")))

    def find(self, key: str) -> Found | None:
        with self._explained():
            return Found(int(self._files.size(self._path(key)))) if self._files.exists(self._path(key)) else None

    def get(self, key: str, target: Path) -> Path | None:
        if self.find(key) is None:
            return None
        with self._explained():
            self._files.get_file(self._path(key), str(target))
        return target

    def put(self, key: str, source: Path, md5: str) -> None:
        with self._explained():
            self._files.makedirs(self._files.parent(self._path(key)), exist_ok=True)
            self._files.put_file(str(source), self._path(key))
        # These servers can't verify an upload, so it is read back.
        echo = self.get(key, self._scratch / uuid.uuid4().hex)
        try:
            if not echo or md5_of(echo) != md5:
                raise UpdateError(f"the store {self.url} did not keep {key} as sent. Remove that object and run again.")
        finally:
            if echo:
                echo.unlink()
