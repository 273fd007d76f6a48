"""What the nightly run knows of a snapshot's past, so that a review reaches the same verdict."""

from functools import cached_property

from autoupdate.base import log
from autoupdate.base.errors import Error, SetupError
from autoupdate.base.records import replace
from autoupdate.checks.check import Judging
from autoupdate.checks.rollback import version_of
from autoupdate.git.remote import Remote
from autoupdate.model.state import State
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.ledger import Ledger
from autoupdate.workspace.past import BaseLog, history_of, judging_with_past


class Past:
    def __init__(self, checkout: Checkout, base: str) -> None:
        self._checkout = checkout
        self._base = base

    def judging(self, snapshot: Snapshot, old: Output | None) -> Judging:
        """For the change from `old` to the snapshot's own pointer."""
        before = replace(snapshot, key=old.key, pointer=old.pointer) if old else replace(snapshot, pointer=None)
        state = self._state_of(snapshot)
        judging = judging_with_past(self._checkout.tree, before, state)
        if not before.md5 or not snapshot.md5 or before.md5 == snapshot.md5:
            return judging
        remembered = history_of(state, before).had(snapshot.md5)
        time = remembered.time if remembered else None
        time = time or BaseLog(self._remote, self._base).when_it_had(before, snapshot.md5, deepen=True)
        return replace(judging, returns_to=version_of(time)) if time or remembered else judging

    def _state_of(self, snapshot: Snapshot) -> State:
        update = next((update for update in self._checkout.updates if snapshot.file in update.files), None)
        return self._ledger[update.slug] if update else State()

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._remote).read()

    @cached_property
    def _remote(self) -> Remote:
        """Origin, where the nightly run keeps its state, or else this clone."""
        try:
            remote = self._checkout.origin()
            remote.refresh()
            if remote.refs:
                return remote
        except SetupError:  # There is no origin.
            pass
        except Error as error:
            log.warning("can't read origin's run state, so the data's usual habits are unknown", detail=str(error))
        remote = Remote.local(self._checkout.clone, self._checkout.shadow)
        remote.refresh()
        return remote
