"""A proposal's pull request: its text, labels, status, reviewers and end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from autoupdate.base import log, retries
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.forge import Forge
from autoupdate.git.remote import Remote
from autoupdate.model.results import ACCEPT, HELD, Result
from autoupdate.proposal import body
from autoupdate.proposal.branch import Draft
from autoupdate.proposal.description import Description, with_acceptance
from autoupdate.report import markdown
from autoupdate.snapshot.update import Update

STATUS = "autoupdate/checks"
MOST_REQUESTS = 4  # For new data: the text, the status, labels and reviewers.


def title_of(update: Update) -> str:
    return f"🤖 Autoupdate: {update.name}"


class PullRequest:
    """Each step first looks at what is there, so a run that was killed halfway is finished by the next."""

    def __init__(self, forge: Forge, description: Description) -> None:
        self._forge = forge
        self._description = description
        self._result, self._record, self._standing = description.result, description.record, description.standing
        self._pull = self._standing.pull
        self._notes: list[str] = []

    def before_push(self, draft: Draft) -> None:
        """Whatever stops the run from here on, no acceptance and no green text is left over data it isn't about."""
        if not self._pull:
            return
        self._revoke_acceptance()
        before = self._standing.record
        was_green = bool(before and Description(self._result, before, self._standing).is_green)
        if not self._description.is_green or (was_green and not self._standing.overridden):
            self._describe(draft.conflicts)

    def push_was_refused(self) -> None:
        """Puts the text back, since the head stays as it was."""
        if self._pull and self._standing.pull and self._pull.body != self._standing.pull.body:
            with self._optional("put the description back"):
                self._forge.edit_pull(self._pull.number, body=self._standing.pull.body)

    def publish(self, base: str, draft: Draft) -> Result:
        if not self._pull:
            update, text = self._result.update, self._description.text("", None, draft.conflicts)
            self._pull = self._forge.create_pull(update.branch, base, title_of(update), text)
        self._describe(draft.conflicts)
        return self._label_and_set_status(draft.commit)

    def tend(self) -> Result:
        """For a branch that this run leaves as it is."""
        assert self._standing.tip
        with self._optional("edit the description"):
            self._describe(None)
        return self._label_and_set_status(self._standing.tip)

    def withdraw(self, remote: Remote, draft: Draft) -> Result:
        assert self._pull
        number = self._pull.number
        self._describe(draft.conflicts)
        if self._standing.peoples_commits:
            return self._label_and_set_status(draft.commit).noting("Left open, since people changed the branch.")

        def has_seen_the_push() -> bool:
            remote.refresh()
            return remote.pull_head(number) == draft.commit

        # The forge copies the head to refs/pull a moment later. Closed before that, it would read as a refusal.
        if not retries.poll(has_seen_the_push, seconds=20, every=0.5):
            raise UpdateError(f"the forge has yet to see our push to pull request {number}. The next run closes it.")
        marker = f"<!-- autoupdate:withdrawn {draft.commit} -->"
        self._forge.comment_once(number, markdown.withdrawal(self._result), marker)
        self._forge.edit_pull(number, state="closed")
        return replace(self._result, held=False, waiting=False, waits_for=None)

    def _revoke_acceptance(self) -> None:
        assert self._pull
        if ACCEPT in self._pull.labels and not body.describes(self._pull, self._record):
            self._forge.remove_label(self._pull.number, ACCEPT)
            self._pull = replace(self._pull, labels=self._pull.labels - {ACCEPT})

    def _describe(self, conflicts: Sequence[str] | None) -> None:
        assert self._pull
        pull = self._pull
        text = self._description.text(pull.body, body.stamp_of(pull), conflicts)
        if body.describes(replace(pull, body=text), self._record):
            text = with_acceptance(text, accepted=body.is_accepted(pull, self._record), who=self._who_accepted)
        if text == pull.body:
            return
        self._revoke_acceptance()
        edited = self._forge.edit_pull(pull.number, body=text)
        if edited.ended:
            self._forge.edit_pull(pull.number, body=pull.body)
            raise UpdateError(f"pull request {pull.number} ended while this ran. The next run picks up from there.")
        self._pull = replace(pull, labels=edited.labels)
        self._revoke_acceptance()  # Someone may have accepted the old text since we looked.
        self._pull = replace(self._pull, body=text)

    def _who_accepted(self) -> str | None:
        assert self._pull
        with suppress(UpdateError):
            return self._forge.who_added(self._pull.number, ACCEPT)
        return None

    def _label_and_set_status(self, head: str) -> Result:
        assert self._pull
        pull, status = self._pull, self._result.status
        held = bool(self._record.holds) and not body.is_accepted(pull, self._record)
        state, words = self._status(held)
        known = self._known_state(head, state)
        # The status is set last, so an untouched head without one marks a run that was killed.
        was_cut_off = known is None and head == self._standing.tip and not self._standing.peoples_commits
        self._label(held, is_new=was_cut_off or not self._standing.pull)
        if was_cut_off or not self._standing.pull:
            self._ask_for_reviews()
        with self._optional("set the commit status"):
            if state and known != state:
                self._forge.budget.raise_if_stopped()
                self._forge.set_status(head, STATUS, state, words)
            status = f"{head} {state}"
        result = replace(self._result, held=held, waiting=True, pull_request=pull.number, pull_request_url=pull.url)
        cut_short = bool(self._notes and self._forge.budget.stopped)
        return replace(result, status=status, cut_short=result.cut_short or cut_short).noting(*self._notes)

    def _status(self, held: bool) -> tuple[str | None, str]:
        if held:
            return "failure", f"Held ({', '.join(self._record.holds)}). To accept, add the label {ACCEPT}."
        if self._description.is_overridden:  # Only `review` can speak for a person's own pointer.
            return None, ""
        if self._description.notice == body.OUTDATED:
            return "failure", "The data had to be checked again, and that failed."
        if self._record.holds:
            return "success", "Accepted by a reviewer."
        if self._record.not_checked:
            return "success", "Nothing holds the data, but its content could not be checked."
        return "success", "The data passed its checks."

    def _known_state(self, head: str, wanted: str | None) -> str | None:
        """Our status on the head: None if it has none, and "" if the forge won't say."""
        if head != self._standing.tip:
            return None
        last_head, _, state = (self._result.status or "").partition(" ")
        if last_head == head or wanted is None:
            return state
        with self._optional("read the commit status"):
            return self._forge.statuses(head).get(STATUS)
        return ""

    def _label(self, held: bool, *, is_new: bool) -> None:
        assert self._pull
        pull = self._pull
        wanted = [*(self._result.update.settings.labels if is_new else ()), *([HELD] if held else ())]
        missing = [label for label in wanted if label not in pull.labels]
        if HELD in missing or (is_new and self._record.not_checked and self._result.update.settings.automerge):
            with self._optional("create our labels"):
                self._forge.define_label(HELD, "d93f0b", "The data looks suspicious")
                self._forge.define_label(ACCEPT, "0e8a16", "Clears the hold on this data")
        if missing:
            with self._optional(f"add the labels {', '.join(missing)}"):
                self._forge.add_labels(pull.number, missing)
        if HELD in pull.labels and not held:
            with self._optional(f"remove the label {HELD}"):
                self._forge.remove_label(pull.number, HELD)

    def _ask_for_reviews(self) -> None:
        assert self._pull
        pull, reviewers = self._pull, self._result.update.settings.reviewers
        if not reviewers:
            return
        with self._optional("read the reviews"):
            if self._standing.pull and (pull.has_reviewers or self._forge.verdicts(pull.number)):
                return
        if len(reviewers) > 1:
            with suppress(UpdateError):
                self._forge.request_reviews(pull.number, reviewers)
                return
        for reviewer in reviewers:  # One by one, since one bad name fails a whole call.
            with self._optional(f"ask {reviewer} to review"):
                self._forge.request_reviews(pull.number, [reviewer])

    @contextmanager
    def _optional(self, action: str) -> Iterator[None]:
        try:
            yield
        except UpdateError as error:
            self._notes.append(f"Could not {action}: {error}")
            log.warning(f"could not {action}", update=self._result.update.name, detail=str(error))
