"""Compares new content with a version in the store."""

from autoupdate.base.content import Content
from autoupdate.compare import Comparison, compare
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.store import Stores


def compare_with(
    stores: Stores, old: Output | None, new: Content, snapshot: Snapshot, *, profile: bool = False
) -> Comparison:
    stored = stores.load(old, old.pointer) if old and old.pointer else None
    try:
        path, lost = stored.path if stored else None, bool(old and old.pointer and not stored)
        return compare(path, new.path, snapshot.name, snapshot.settings.rules, old_lost=lost, profile=profile)
    finally:
        stores.release(stored)
