"""Judges new content against a version in the store, by a snapshot's own settings."""

import posixpath
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial

from autoupdate.base.content import Content
from autoupdate.base.errors import UpdateError
from autoupdate.base.workers import Workers
from autoupdate.checks.check import Judging
from autoupdate.checks.verdict import assess
from autoupdate.compare.differences import Comparison
from autoupdate.compare.wanted import Wanted
from autoupdate.git.tree import Tree
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.store import Stores

_WORKERS = Workers("autoupdate.checks.verdict", "autoupdate.compare.comparison", "duckdb")
_LARGEST_FOR_A_WORKER = 4 << 20  # Larger data stays under this process's bound on memory.


def judging_of(tree: Tree, snapshot: Snapshot) -> Judging:
    """With no history."""

    def read(name: str) -> bytes:
        path = inside("`expect.table_schema`", posixpath.dirname(snapshot.file), name)
        if (content := tree.read([path]).get(path)) is None:
            raise UpdateError(f"the Table Schema {path} is missing. Commit it; its path starts at the .dvc file.")
        return content

    settings = snapshot.settings
    return Judging(settings.rules, settings.checks.policy, settings.expect.expectations(read))


def rule_files(tree: Tree, snapshot: Snapshot) -> list[str]:
    """The files that hold its rules: its Table Schemas, and whatever its `expect.command` names."""
    expect, folder = snapshot.settings.expect, posixpath.dirname(snapshot.file)
    words = expect.command.split() if isinstance(expect.command, str) else expect.command or ()
    paths = [posixpath.join(folder, name) for name in expect.schema_files]
    paths += [posixpath.join(snapshot.settings.cwd or "", word.strip("'\";")) for word in words]
    return [path for path in map(posixpath.normpath, paths) if path in tree.paths and path != snapshot.path]


def about_to_compare(versions: Iterable[Content]) -> AbstractContextManager[None]:
    return _WORKERS.expecting(sum(map(_suits_a_worker, versions)))


def _suits_a_worker(content: Content) -> bool:
    return (content.pointer.size or 0) < _LARGEST_FOR_A_WORKER


def compare_with(
    stores: Stores,
    old: Output | None,
    new: Content,
    snapshot: Snapshot,
    judging: Judging | None = None,
    *,
    chart: bool = False,
    profile: bool = False,
) -> Comparison:
    judging = judging or Judging(snapshot.settings.rules, snapshot.settings.checks.policy)
    stored = stores.load(old, old.pointer, beside=new) if old and old.pointer else None
    try:
        path, lost = stored.path if stored else None, bool(old and old.pointer and not stored)
        wanted = Wanted(chart=chart, profile=profile, chart_choice=snapshot.settings.chart.choice)
        job = partial(assess, path, new.path, snapshot.name, judging, wanted, old_lost=lost)
        return _WORKERS.run(job) if _suits_a_worker(new) and _suits_a_worker(stored or new) else job()
    finally:
        stores.release(stored)
