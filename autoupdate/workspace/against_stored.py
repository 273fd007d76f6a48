"""Compares new content with a version in the store."""

from autoupdate.base.content import Content
from autoupdate.checks.verdict import judge
from autoupdate.compare import Comparison, compare
from autoupdate.compare.wanted import Wanted
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.store import Stores


def compare_with(
    stores: Stores, old: Output | None, new: Content, snapshot: Snapshot, *, profile: bool = False
) -> Comparison:
    stored = stores.load(old, old.pointer, beside=new) if old and old.pointer else None
    try:
        path, lost = stored.path if stored else None, bool(old and old.pointer and not stored)
        settings = snapshot.settings
        comparison = compare(
            path, new.path, snapshot.name, settings.rules, old_lost=lost, wanted=Wanted(profile=profile)
        )
        return judge(comparison, settings.checks.policy)
    finally:
        stores.release(stored)
