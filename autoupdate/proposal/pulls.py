"""A proposal's pull request: its text, labels, status, reviewers and end."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from autoupdate.base import log
from autoupdate.base.content import digest
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Forge, Pull
from autoupdate.forge.client import BODY_LIMIT
from autoupdate.git.remote import Remote
from autoupdate.model.results import ACCEPT, HELD, Result
from autoupdate.proposal import body
from autoupdate.proposal.branch import Draft
from autoupdate.proposal.survey import ProposalState
from autoupdate.report import markdown

STATUS = "autoupdate/checks"
_MARKER_ROOM = 500


class PullRequest:
    """Each step first looks at what is there, so a run that was killed halfway is finished by the next."""

    def __init__(self, forge: Forge, result: Result, standing: ProposalState) -> None:
        assert result.record
        self._forge = forge
        self._result = result
        self._record = result.record
        self._standing = standing
        self._notes: list[str] = []

    def revoke_acceptance(self) -> None:
        """Comes before the push, so that an acceptance never covers data that nobody has seen."""
        pull = self._standing.pull
        if pull and ACCEPT in pull.labels and not body.is_accepted(pull, self._record):
            self._forge.remove_label(pull.number, ACCEPT)

    def publish(self, base: str, draft: Draft) -> Result:
        update = self._result.update
        if pull := self._standing.pull:
            pull = self._rewrite(pull, draft)
        else:
            pull = self._forge.create_pull(update.branch, base, f"🤖 Autoupdate: {update.name}", self._text("", draft))
        return self.tend(pull, draft.commit)

    def _text(self, text: str, draft: Draft, *, report: bool = True) -> str:
        text = body.with_part(text, body.CONFLICTS, digest(draft.conflicts), markdown.conflicts(draft.conflicts))
        if not report:
            return text
        room = BODY_LIMIT - _MARKER_ROOM - len(body.with_part(text, body.REPORT, "", ""))
        return body.with_part(
            text,
            body.REPORT,
            self._standing.stamp(self._result.update, self._record),
            markdown.proposal(self._result, room),
        )

    def _rewrite(self, pull: Pull, draft: Draft) -> Pull:
        stale = body.stamp_of(pull) != self._standing.stamp(self._result.update, self._record)
        if not stale and body.stamp_of(pull, body.CONFLICTS) == (digest(draft.conflicts) if draft.conflicts else None):
            return pull
        pull = self._forge.pull(pull.number)  # Someone may have written in it, or accepted it, since we looked.
        if pull.ended:
            raise UpdateError(f"pull request {pull.number} ended while this ran. The next run picks up from there.")
        self._standing = replace(self._standing, pull=pull)
        self.revoke_acceptance()
        labels = pull.labels if body.is_accepted(pull, self._record) else pull.labels - {ACCEPT}
        text = self._text(pull.body, draft, report=stale)
        self._forge.edit_pull(pull.number, body=text)
        return replace(pull, body=text, labels=labels)

    def tend(self, pull: Pull, head: str) -> Result:
        held = bool(self._record.holds) and not body.is_accepted(pull, self._record)
        untouched = head == self._standing.tip and not self._standing.peoples_commits
        statuses: dict[str, str] | None = None
        with self._optional("read the commit status"):
            statuses = self._forge.statuses(head)
        # The status is set last, so a head without one marks a run that was killed.
        if not self._standing.pull or (untouched and statuses is not None and STATUS not in statuses):
            self._introduce(pull)
        with self._optional(f"set the label {HELD}"):
            self._mark(pull, held)
        if (statuses or {}).get(STATUS) != (state := "failure" if held else "success"):
            with self._optional("set the commit status"):
                self._forge.set_status(head, STATUS, state, self._status_text(held))
        result = replace(self._result, held=held, waiting=True, pull_request=pull.number, pull_request_url=pull.url)
        # Not in the run that pushed the head: its checks have yet to appear.
        if result.update.settings.automerge and untouched and not held and statuses is not None:
            with self._optional("merge"):
                result = replace(result, waiting=not self._merge(pull, head, statuses))
        return result.noting(*self._notes)

    def _status_text(self, held: bool) -> str:
        if held:
            return f"Held ({', '.join(self._record.holds)}). To accept, add the label {ACCEPT}."
        return "Accepted by a reviewer." if self._record.holds else "The data passed its checks."

    def _introduce(self, pull: Pull) -> None:
        settings = self._result.update.settings
        if labels := [label for label in settings.labels if label not in pull.labels]:
            with self._optional("add the labels"):
                self._forge.add_labels(pull.number, labels)
        with self._optional("read the reviews"):
            if settings.reviewers and self._standing.pull and (pull.has_reviewers or self._forge.verdicts(pull.number)):
                return
        for reviewer in settings.reviewers:  # One by one, since one bad name fails a whole call.
            with self._optional(f"ask {reviewer} to review"):
                self._forge.request_review(pull.number, reviewer)

    def _mark(self, pull: Pull, held: bool) -> None:
        if held and HELD not in pull.labels:
            with self._optional("create our labels"):
                self._forge.define_label(HELD, "d93f0b", "The data looks suspicious")
                self._forge.define_label(ACCEPT, "0e8a16", "Clears the hold on this data")
            self._forge.add_labels(pull.number, [HELD])
        elif not held and HELD in pull.labels:
            self._forge.remove_label(pull.number, HELD)

    def _merge(self, pull: Pull, head: str, statuses: dict[str, str]) -> bool:
        changes, base = self._record.changes, {s.key: s.md5 for s in self._result.update.snapshots}
        obstacles: dict[str, Callable[[], bool]] = {
            "it is a first version": lambda: any(entry.was is None for entry in changes.values()),
            "it was checked against an older base": lambda: (
                not changes or any(entry.was != base.get(key) for key, entry in changes.items())
            ),
            "it is a draft": lambda: pull.draft,
            "its checks have not passed": lambda: (
                any(state != "success" for name, state in statuses.items() if name != STATUS)
                or not self._forge.check_runs_passed(head)
            ),
            "a reviewer asked for changes": lambda: "CHANGES_REQUESTED" in self._forge.verdicts(pull.number),
        }
        if obstacle := next((reason for reason, applies in obstacles.items() if applies()), None):
            self._notes.append(f"Not merged: {obstacle}.")
            return False
        self._forge.merge(pull.number, head)
        self._notes.append("Merged.")
        return True

    def withdraw(self, remote: Remote, draft: Draft) -> Result:
        pull = self._standing.pull
        assert pull
        pull = self._rewrite(pull, draft)
        if self._standing.peoples_commits:
            return self.tend(pull, draft.commit).noting("Left open, since people changed the branch.")
        # The forge copies the head to refs/pull a moment later. Closed before that, it would read as a refusal.
        for _ in range(40):
            remote.refresh()
            if remote.pull_head(pull.number) == draft.commit:
                break
            time.sleep(0.5)
        else:
            raise UpdateError(
                f"the forge has yet to see our push to pull request {pull.number}. The next run closes it."
            )
        marker = f"<!-- autoupdate:withdrawn {draft.commit} -->"
        self._forge.comment_once(pull.number, markdown.withdrawal(self._result), marker)
        self._forge.edit_pull(pull.number, state="closed")
        return replace(self._result, held=False, waiting=False)

    @contextmanager
    def _optional(self, action: str) -> Iterator[None]:
        try:
            yield
        except UpdateError as error:
            self._notes.append(f"Could not {action}: {error}")
            log.warning(f"could not {action}", update=self._result.update.name, detail=str(error))
