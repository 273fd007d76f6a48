"""Turns a batch of new rows into the whole next version. Every source that appends comes through here."""

from collections.abc import Callable
from pathlib import Path

from autoupdate.base.content import Content, hash_path
from autoupdate.base.errors import UpdateError
from autoupdate.model.options import Upload
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.job import Fetched


def whole_version(
    snapshot: Snapshot, fetched: Fetched, upload: Upload | None, previous: Callable[[], Path | None]
) -> Content:
    content = fetched.content
    assert content
    appends = (upload and upload.append) or (fetched.mode or snapshot.settings.mode) == "append"
    wants_same_columns = upload and not upload.any_columns
    if not (appends or wants_same_columns) or not (before := previous()):
        return content
    from autoupdate.tables.append import append, require_same_columns

    if not appends:
        require_same_columns(before, content.path, snapshot.name)
        return content
    key = snapshot.settings.key or fetched.key
    if not isinstance(key, tuple) or not key:
        raise UpdateError("appending needs `key`, a list of the columns that identify a row. Add it.")
    joined = content.path.with_name(f"appended-{content.path.name}")
    append(before, content.path, joined, snapshot.name, key)
    content.path.unlink()
    return hash_path(joined)
