"""What a pull request's description should say now."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from autoupdate.forge.client import BODY_LIMIT
from autoupdate.model.results import Outcome, Result
from autoupdate.model.trailers import Record
from autoupdate.proposal import body
from autoupdate.proposal.survey import ProposalState
from autoupdate.report import markdown

_MARKER_ROOM = 1500  # Also for the notes that a later run may add.
_NOTICES = {body.OVERRIDDEN: markdown.OVERRIDDEN, body.OUTDATED: markdown.OUTDATED}


class Description(Struct, frozen=True):
    result: Result
    record: Record  # What the branch says once this run is through.
    standing: ProposalState
    check_failed: bool = False  # The open proposal had to be checked again, and that failed.

    @property
    def is_outdated(self) -> bool:
        """Whether the report is not about the head as the checks see it now, and this run has no newer one."""
        pull = self.standing.pull
        is_left_alone = self.result.outcome in (Outcome.SKIPPED, Outcome.FAILED, Outcome.DECLINED)
        return self.check_failed or bool(pull and is_left_alone and not body.describes(pull, self.record))

    @property
    def is_overridden(self) -> bool:
        """Whether a pointer that a person put on the branch will still be there."""
        replaced = set()
        if self.result.outcome in (Outcome.PROPOSED, Outcome.WITHDRAWN):
            replaced = {member.snapshot.key for member in self.result.members if not member.as_proposed}
        return bool(self.standing.overridden - replaced)

    @property
    def notice(self) -> str | None:
        """The stamp of what stands in for a green report that would not be about the head."""
        if self.record.holds:
            return None
        if self.is_overridden:
            return body.OVERRIDDEN
        return body.OUTDATED if self.is_outdated else None

    @property
    def is_green(self) -> bool:
        return bool(self.record.changes) and not (self.record.holds or self.record.not_checked or self.notice)

    def text(self, text: str, stamp: str | None, conflicts: Sequence[str] | None) -> str:
        """`text` and `stamp` are the present ones. `conflicts` is None if this run didn't look for any."""
        wanted = self.notice or self.standing.stamp(self.result.update, self.record)
        if stamp != wanted and self.notice:
            text = body.with_part(text, body.REPORT, wanted, _NOTICES[wanted])
        elif stamp != wanted and self._has_the_facts:
            room = BODY_LIMIT - _MARKER_ROOM - len(body.with_part(text, body.REPORT, "", ""))
            text = body.with_part(text, body.REPORT, wanted, markdown.proposal(self.result, room))
        if conflicts is not None:
            text = body.with_note(text, body.CONFLICTS, markdown.conflicts(conflicts))
        text = body.with_note(text, body.SETTINGS, markdown.pushed_settings(self.standing.pushed_settings))
        return body.with_note(text, body.AUTOMERGE, markdown.automerge(self.result.waits_for))

    @property
    def _has_the_facts(self) -> bool:
        if self.result.outcome in (Outcome.PROPOSED, Outcome.WITHDRAWN):
            return True
        changed = self.result.changed if self.result.outcome is Outcome.PENDING else []
        return bool(changed) and all(member.comparison for member in changed)


def with_acceptance(text: str, *, accepted: bool, who: Callable[[], str | None]) -> str:
    edit = partial(markdown.marked_accepted, who=who) if accepted else markdown.marked_held
    return body.with_edited_report(text, edit)
