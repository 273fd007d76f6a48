"""Carries out the decisions: commits, a push for the branches together, and the pull requests."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.forge import Forge
from autoupdate.git.remote import Move
from autoupdate.git.tree import Tree
from autoupdate.model.results import Download, Outcome, Result
from autoupdate.proposal import branch
from autoupdate.proposal.branch import Draft
from autoupdate.proposal.description import Description
from autoupdate.proposal.files import Sides, changes_for
from autoupdate.proposal.pulls import PullRequest
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.report import words
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.update import SAVED_PREFIX, Update

SUBJECTS = {
    Outcome.PROPOSED: "Update {}",
    Outcome.PENDING: "Keep {} in step with the base",
    Outcome.WITHDRAWN: "Withdraw {}",
}


class Judged(Struct, frozen=True):
    """An update that is through its checks, with what its result was based on."""

    result: Result
    standing: ProposalState
    downloads: Mapping[str, Download] = {}
    check_failed: bool = False  # Its open proposal had to be checked again, and that failed.

    @property
    def update(self) -> Update:
        return self.result.update

    @property
    def size(self) -> int:
        """The bytes that it keeps on disk until it is published."""
        contents = [download.content for download in self.downloads.values()]
        contents += [member.content for member in self.result.members]
        sizes = {content.path: content.pointer.size or 0 for content in contents if content}
        return sum(size for path, size in sizes.items() if path.exists())

    @property
    def is_news(self) -> bool:
        """Whether its branch is to say something else."""
        if self.result.outcome is Outcome.PENDING:
            return self.result.record != self.standing.record
        return self.result.outcome in SUBJECTS


class Proposer:
    """For one push."""

    def __init__(
        self,
        survey: Survey,
        forge: Forge | None,
        layout: Layout,
        checked_out_branches: Callable[[], Collection[str]],
        batch: Sequence[Judged],
    ) -> None:
        self._forge = forge
        self._layout = layout
        self._checked_out_branches = checked_out_branches
        self._remote, self._git = survey.remote, survey.remote.git
        self._survey = survey
        self._batch = {judged.update.name: judged for judged in batch}
        self._drafts: dict[str, Draft] = {}
        self._requests: dict[str, PullRequest] = {}
        self._saves: dict[str, Move] = {}
        self.raced: set[str] = set()  # Updates whose branch moved under us, to be judged again.

    def propose(self) -> list[Result]:
        results = [judged.result for judged in self._batch.values()]
        results = [self._contained(self._draft, r) if r.outcome in SUBJECTS else r for r in results]
        refused = self._push(list(self._drafts))
        # Merging the base brings its workflow files along, which the job's own token may not push.
        for name, reason in list(refused.items()):
            if (plain := self._drafts[name].plain) and "workflow" in reason and name not in self.raced:
                self._drafts[name] = plain
                del refused[name]
                refused |= self._push([name])
        return [self._contained(partial(self._follow_up, refused.get(r.update.name)), r) for r in results]

    def _draft(self, result: Result) -> Result:
        update, standing, forge = result.update, self._batch[result.update.name].standing, self._forge
        if forge and result.outcome is not Outcome.PENDING:
            forge.budget.raise_if_stopped()
        result, draft = self._commit(result, standing)
        if draft.commit != standing.lease and update.branch in self._checked_out_branches():
            raise UpdateError(f"the branch {update.branch} is checked out. Switch to another branch and run again.")
        result = result.noting(
            *(f"{path} conflicts with the base; a person must resolve it." for path in draft.conflicts)
        )
        if draft.conflicts and result.waits_for:
            result = replace(result, waits_for="a person to resolve the conflict with the base")
        if forge:
            assert result.record
            self._requests[update.name] = PullRequest(forge, Description(result, result.record, standing))
            self._requests[update.name].before_push(draft)
        self._drafts[update.name] = draft
        return result

    def _commit(self, result: Result, standing: ProposalState) -> tuple[Result, Draft]:
        update, base = result.update, self._survey.base
        assert result.record and base
        record_changed = result.record != standing.record
        if result.outcome is Outcome.WITHDRAWN and not record_changed and standing.tip:
            return result, Draft(standing.tip)
        story = words.commit_story(result.members) if result.outcome is Outcome.PROPOSED else ""
        paragraphs = [SUBJECTS[result.outcome].format(update.name), story, result.record.trailers()]
        message = "\n\n".join(filter(None, paragraphs))
        changes = changes_for(result, self._sides(standing, base), self._layout)
        if standing.tip:
            return result, branch.extend(self._git, standing.tip, base, changes, message, record_changed=record_changed)
        leftover = standing.lease if standing.lease != standing.merged_tip else None
        if leftover and self._survey.history.peoples(self._survey.history.unmerged(leftover)):
            saved = f"{SAVED_PREFIX}{update.slug}-{leftover[:12]}"
            self._saves[update.name] = Move(f"refs/heads/{saved}", self._remote.tip(saved), leftover)
            result = result.noting(f"People's commits on the old branch are kept on {saved}.")
        return result, branch.start(self._survey.base_tree, changes, message, leftover)

    def _sides(self, standing: ProposalState, base: str) -> Sides:
        if not standing.tip:
            return Sides(self._survey.base_tree)
        if not (fork := self._git.merge_base(standing.tip, base)):
            raise UpdateError("its branch shares no history with the base. Rename or delete the branch.")
        return Sides(
            base=self._survey.base_tree,
            tip=Tree(self._git, standing.tip),
            fork=Tree(self._git, fork),
            record=standing.record,
            peoples_paths=self._survey.history.paths_touched(standing.peoples_commits),
        )

    def _push(self, names: Sequence[str]) -> dict[str, str]:
        """The reason for each update whose push was refused."""
        moves = {}
        for name in names:
            judged, commit = self._batch[name], self._drafts[name].commit
            if commit != judged.standing.lease:
                moves[name] = Move(f"refs/heads/{judged.update.branch}", judged.standing.lease, commit)
        refused: dict[str, str] = {}
        for step in (self._saves, moves):  # A branch starts afresh only once people's commits are safe.
            ready = {name: move for name, move in step.items() if name in moves and name not in refused}
            reasons = self._remote.push(list(ready.values()))
            refused |= {name: reasons[move.ref] for name, move in ready.items() if move.ref in reasons}
        if refused:
            with suppress(UpdateError):
                self._remote.refresh()
            self.raced |= {name for name in refused if self._remote.refs.get(moves[name].ref) != moves[name].old}
        return refused

    def _follow_up(self, refusal: str | None, result: Result) -> Result:
        name, forge = result.update.name, self._forge
        judged, request = self._batch[name], self._requests.get(name)
        if refusal:
            if request and name not in self.raced:
                request.push_was_refused()
            raise UpdateError(refusal)
        if request and name in self._drafts:
            if result.outcome is Outcome.WITHDRAWN:
                return request.withdraw(self._remote, self._drafts[name])
            return request.publish(self._survey.base_branch, self._drafts[name])
        standing = judged.standing
        if forge and standing.pull and standing.record and judged.result.outcome not in SUBJECTS:
            return PullRequest(forge, Description(result, standing.record, standing, judged.check_failed)).tend()
        return result

    def _contained(self, step: Callable[[Result], Result], result: Result) -> Result:
        try:
            return step(result)
        except Exception as error:
            standing = self._batch[result.update.name].standing
            return unpublished(result, standing).failing(error, "publish")


def unpublished(result: Result, standing: ProposalState) -> Result:
    """With the proposal as the run found it."""
    waits_for = result.waits_for if standing.pull else None
    return replace(result, record=standing.record, held=standing.held, waiting=standing.is_open, waits_for=waits_for)
