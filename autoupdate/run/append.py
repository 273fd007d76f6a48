"""Turns a batch of new rows into the whole next version. Every source that appends comes through here."""

from collections.abc import Callable
from pathlib import Path

from autoupdate.base.content import Content, hash_path
from autoupdate.model.options import Upload
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.job import Fetched


def whole_version(
    snapshot: Snapshot, fetched: Fetched, upload: Upload | None, previous: Callable[[], Path | None]
) -> Content:
    content = fetched.content
    assert content
    settings = snapshot.settings
    replaces_anything = upload and upload.any_columns and not upload.append
    appends = (upload and upload.append) or (fetched.mode or settings.mode) == "append"
    if replaces_anything or not (appends or upload) or not (before := previous()):
        return content
    from autoupdate.tables.append import append, require_same_columns

    if not appends:
        require_same_columns(before, content.path, snapshot.name, settings.rules)
        return content
    joined = content.path.with_name(f"appended-{content.path.name}")
    append(before, content.path, joined, snapshot.name, settings.key or fetched.key, settings.rules)
    content.path.unlink()
    return hash_path(joined)
