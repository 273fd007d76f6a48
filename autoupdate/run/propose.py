"""Carries out the decisions: commits, one push for all branches, and then the pull requests."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from autoupdate.base.errors import UpdateError
from autoupdate.git.remote import Move
from autoupdate.git.tree import Tree
from autoupdate.model.results import Outcome, Result
from autoupdate.proposal import branch
from autoupdate.proposal.branch import Draft
from autoupdate.proposal.files import Sides, changes_for
from autoupdate.proposal.pulls import PullRequest
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.snapshot.dependents import dependents
from autoupdate.workspace.checkout import Workspace

_SUBJECTS = {
    Outcome.PROPOSED: "Update {}",
    Outcome.PENDING: "Keep {} in step with the base",
    Outcome.WITHDRAWN: "Withdraw {}",
}


class Proposer:
    def __init__(self, workspace: Workspace, survey: Survey, standings: Mapping[str, ProposalState]) -> None:
        self._workspace = workspace
        self._remote, self._git = workspace.remote, workspace.shadow
        self._survey = survey
        self._standings = standings
        self._drafts: dict[str, Draft] = {}
        self._saves: dict[str, Move] = {}
        self.raced: set[str] = set()  # Updates whose branch moved under us, to be judged again.

    def propose(self, results: Sequence[Result]) -> list[Result]:
        results = self._with_dependents([self._as_it_stands(result) for result in results])
        if self._workspace.options.dry_run:
            return list(results)
        results = [_contained(self._draft, result) if result.outcome in _SUBJECTS else result for result in results]
        refused = self._push([result for result in results if result.update.name in self._drafts])
        return [_contained(partial(self._follow_up, refused.get(result.update.name)), result) for result in results]

    def _as_it_stands(self, result: Result) -> Result:
        standing = self._standings[result.update.name]
        if standing.error and result.outcome is not Outcome.FAILED:
            return result.failing(standing.error, "publish")
        if result.outcome not in _SUBJECTS:
            result = replace(result, record=standing.record)
        pull, record = standing.pull, result.record
        return replace(
            result,
            held=standing.held if record == standing.record else bool(record and record.holds),
            waiting=result.outcome is Outcome.PROPOSED
            or (standing.is_open and result.outcome is not Outcome.WITHDRAWN),
            pull_request=pull.number if pull else None,
            pull_request_url=pull.url if pull else None,
        )

    def _with_dependents(self, results: Sequence[Result]) -> list[Result]:
        in_place = [
            result for result in results if result.outcome in _SUBJECTS and result.record and not result.record.folder
        ]
        found = dependents(
            self._workspace.tree, [m.snapshot for result in in_place for m in result.changed if m.comparison]
        )
        return [
            replace(result, members=tuple(replace(m, dependents=found.get(m.snapshot.key, ())) for m in result.members))
            for result in results
        ]

    def _draft(self, result: Result) -> Result:
        update, standing, base = result.update, self._standings[result.update.name], self._survey.base
        assert result.record and base
        if result.outcome is Outcome.WITHDRAWN and result.record == standing.record and standing.tip:
            self._drafts[update.name] = Draft(standing.tip)
            return result
        message = f"{_SUBJECTS[result.outcome].format(update.name)}\n\n{result.record.trailers()}"
        changes = changes_for(result, self._sides(standing, base), self._workspace.layout)
        if standing.tip:
            draft = branch.extend(
                self._git, standing.tip, base, changes, message, record_changed=result.record != standing.record
            )
        else:
            if standing.lease and self._has_peoples_work(standing.lease, standing):
                saved = f"refs/heads/autoupdate-saved/{update.slug}-{standing.lease[:12]}"
                self._saves[update.name] = Move(saved, self._remote.refs.get(saved), standing.lease)
                result = result.noting(
                    f"People's commits on the old branch are kept on {saved.removeprefix('refs/heads/')}."
                )
            leftover = standing.lease if standing.lease != standing.merged_tip else None
            draft = branch.start(self._git, base, changes, message, leftover)
        if draft.commit != standing.lease and update.branch in self._workspace.checked_out_branches:
            raise UpdateError(f"the branch {update.branch} is checked out. Switch to another branch and run again.")
        if self._workspace.forge:
            PullRequest(self._workspace.forge, result, standing).revoke_acceptance()
        self._drafts[update.name] = draft
        return result.noting(
            *(f"{path} conflicts with the base; a person must resolve it." for path in draft.conflicts)
        )

    def _sides(self, standing: ProposalState, base: str) -> Sides:
        if not standing.tip:
            return Sides(Tree(self._git, base))
        if not (fork := self._git.merge_base(standing.tip, base)):
            raise UpdateError("its branch shares no history with the base. Rename or delete the branch.")
        trees = [Tree(self._git, commit) for commit in (base, standing.tip, fork)]
        return Sides(
            trees[0], trees[1], trees[2], standing.record, self._survey.history.paths_touched(standing.peoples_commits)
        )

    def _has_peoples_work(self, tip: str, standing: ProposalState) -> bool:
        return tip != standing.merged_tip and not all(commit.is_ours for commit in self._survey.history.unmerged(tip))

    def _push(self, results: Sequence[Result]) -> dict[str, str]:
        """The reason for each update whose push was refused."""
        moves = {}
        for result in results:
            name, lease = result.update.name, self._standings[result.update.name].lease
            if self._drafts[name].commit != lease:
                moves[name] = Move(f"refs/heads/{result.update.branch}", lease, self._drafts[name].commit)
        refused: dict[str, str] = {}
        for batch in (self._saves, moves):  # A branch starts afresh only once people's commits are safe.
            ready = {name: move for name, move in batch.items() if name in moves and name not in refused}
            reasons = self._remote.push(list(ready.values()))
            refused |= {name: reasons[move.ref] for name, move in ready.items() if move.ref in reasons}
        if refused:
            self._remote.refresh()
            self.raced = {name for name in refused if self._remote.refs.get(moves[name].ref) != moves[name].old}
        return refused

    def _follow_up(self, refusal: str | None, result: Result) -> Result:
        standing, forge = self._standings[result.update.name], self._workspace.forge
        if refusal:
            raise UpdateError(refusal)
        if not forge or not result.record or result.outcome is Outcome.FAILED:
            return result
        request = PullRequest(forge, result, standing)
        if not (draft := self._drafts.get(result.update.name)):
            return request.tend(standing.pull, standing.tip) if standing.pull and standing.tip else result
        if result.outcome is Outcome.WITHDRAWN:
            return request.withdraw(self._remote, draft)
        return request.publish(self._workspace.base, draft)


def _contained(step: Callable[[Result], Result], result: Result) -> Result:
    try:
        return step(result)
    except Exception as error:
        return replace(result, waiting=bool(result.pull_request)).failing(error, "publish")
