"""A snapshot's past on the base: the figures of its accepted versions, and whether it has had some content before."""

import glob
import posixpath
import re
from datetime import datetime

from msgspec import Struct

from autoupdate.base import clock
from autoupdate.base.records import replace
from autoupdate.checks.check import Judging
from autoupdate.checks.history import Figures, History, figures_of
from autoupdate.git.remote import Remote
from autoupdate.git.tree import Tree
from autoupdate.model.results import Result
from autoupdate.model.state import State
from autoupdate.snapshot.dependents import DATED_FOLDER
from autoupdate.snapshot.update import Snapshot
from autoupdate.workspace.against_stored import judging_of

_DEEPENINGS = 2  # Of a shallow clone, to about a thousand commits.


def _lineage(snapshot: Snapshot) -> str:
    """The dated versions of a snapshot share one history."""
    return re.sub(rf"(?<![^/#]){DATED_FOLDER.pattern}(?=/)", "*", snapshot.key)


def history_of(state: State, snapshot: Snapshot) -> History:
    """Up to the version that the base has now, which may have been merged since the state was saved."""
    history = state.accepted.get(_lineage(snapshot), History())
    if not snapshot.md5 or (history.last and history.last.md5 == snapshot.md5):
        return history
    proposed, merge = state.proposed.get(_lineage(snapshot)), state.last_automerge
    figures = proposed if proposed and proposed.md5 == snapshot.md5 else Figures(snapshot.md5)
    if merge and snapshot.md5 in merge.versions.values():
        return history.then(figures, merge.time, by_person=merge.accepted)
    return history.then(figures, state.last_change if figures is proposed else None, by_person=True)


def note_versions(state: State, result: Result) -> None:
    """Moves what has reached the base into the history, and keeps the figures of what is proposed now."""
    if result.update.errors:
        return
    snapshots = result.update.snapshots
    accepted = {_lineage(snapshot): history_of(state, snapshot) for snapshot in snapshots if snapshot.md5}
    proposed = {name: figures for name, figures in state.proposed.items() if name in set(map(_lineage, snapshots))}
    for member in result.changed:
        if member.comparison and member.pointer and result.record:
            comparison = replace(member.comparison, findings=member.findings)
            proposed[_lineage(member.snapshot)] = figures_of(comparison, member.pointer.md5, member.snapshot.md5)
    state.accepted, state.proposed = accepted, proposed


def judging_with_past(tree: Tree, snapshot: Snapshot, state: State) -> Judging:
    return replace(judging_of(tree, snapshot), history=history_of(state, snapshot), now=clock.now())


class BaseLog(Struct, frozen=True):
    """The base's history in git, which remembers what the run state has lost or never knew."""

    remote: Remote
    commit: str | None

    def when_it_had(self, snapshot: Snapshot, md5: str, *, deepen: bool) -> datetime | None:
        assert self.commit
        file = posixpath.join(*map(glob.escape, _lineage(snapshot).partition("#")[0].split("/"))).replace("[*]", "*")
        search = ("log", "--first-parent", "--no-show-signature", "--no-patch", "--format=%cI", f"-S{md5}", self.commit)
        self.remote.fetch([self.commit], history=True)
        for attempt in range(_DEEPENINGS + 1):
            if times := self.remote.git.text(*search, "--", f":(glob){file}").split():
                return datetime.fromisoformat(times[-1])
            if attempt == _DEEPENINGS or not deepen or not self.remote.deepen():
                break
        return None
