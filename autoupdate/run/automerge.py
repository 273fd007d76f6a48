"""Merges the proposals that an earlier run left waiting, before anything newer is fetched."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from msgspec import Struct

from autoupdate.base import clock
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Forge, Pull, checks
from autoupdate.git.tree import Tree
from autoupdate.model.results import Outcome, Result, expected
from autoupdate.model.state import ONLY_TIME, Automerge, EndedPull
from autoupdate.proposal.description import Description
from autoupdate.proposal.obstacles import obstacle
from autoupdate.proposal.pulls import MOST_REQUESTS, STATUS, PullRequest
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.run import remember
from autoupdate.run.basis import Basis
from autoupdate.snapshot.update import Update
from autoupdate.store import Stores
from autoupdate.store.folder import MissingFolder
from autoupdate.workspace.whole_run import Workspace

_LOST_DATA = f"{ONLY_TIME}, since its data had to be uploaded again"
_CHECKED_AGAIN = f"{ONLY_TIME}, since the base or the settings changed and the data had to be checked again"
_NO_BUDGET = f"{ONLY_TIME}, since the forge's budget of requests is spent"
_REQUESTS_PER_MERGE = 6
REPAIRS = (_LOST_DATA, _CHECKED_AGAIN)  # What the rest of this run is to do, and may fail at.


class Merges(Struct):
    """By update name."""

    merged: dict[str, Automerge] = {}
    waits_for: dict[str, str] = {}
    lost_data: set[str] = set()
    cut_short: set[str] = set()


def merge_waiting(
    workspace: Workspace, updates: Sequence[Update], is_due: Callable[[Update], bool]
) -> tuple[Merges, Workspace, Survey]:
    """Also gives the workspace and the survey as they are afterwards, since merging moves the base."""
    survey = _survey(workspace)
    if not workspace.forge or workspace.options.upload:
        return Merges(), workspace, survey
    standings = survey.standings([update for update in updates if update.settings.automerge])
    waiting = [update for update in updates if update.name in standings and standings[update.name].pull]
    waiting.sort(key=lambda update: workspace.ledger[update.slug].waiting_since or workspace.started)
    # Merges leave requests for what is due, or holds could wait behind them night after night.
    due = list(filter(is_due, updates)) if waiting else []
    merger = _Merger(workspace, workspace.forge, min(len(due) * MOST_REQUESTS, workspace.forge.budget.at_start / 2))
    try:
        for update in waiting:
            merger.attempt(update.name, standings[update.name])
    finally:
        remember.record_merges(workspace.ledger, merger.done)
    if merger.merges.merged:
        merger.follow_the_base()
    if merger.merges.merged or merger.workspace is not workspace:
        numbers = {merge.number for merge in merger.merges.merged.values()}
        survey = _survey(merger.workspace, [pull for pull in survey.open_pulls if pull.number not in numbers])
    return merger.merges, merger.workspace, survey


def _survey(workspace: Workspace, pulls: Iterable[Pull] | None = None) -> Survey:
    return Survey(workspace, workspace.remote, workspace.base, workspace.base_commit, pulls)


class _Merger:
    def __init__(self, workspace: Workspace, forge: Forge, kept_for_new_data: float) -> None:
        self._forge = forge
        self._kept_for_new_data = kept_for_new_data
        self.workspace = workspace
        self.merges = Merges()
        self._merged_paths: set[str] = set()
        self._workflows = cache(partial(_workflows, workspace.tree))
        self.done: dict[str, tuple[Automerge, EndedPull]] = {}  # By slug.

    def attempt(self, name: str, standing: ProposalState) -> None:
        was_stopped = self._forge.budget.stopped
        try:
            waits_for = self._merge(name, standing)
        except Exception as error:
            waits_for = f"this to pass: {expected(error)}".rstrip(".")
        if waits_for:
            self.merges.waits_for[name] = waits_for
        if self._forge.budget.stopped and not was_stopped:
            self.merges.cut_short.add(name)

    def _merge(self, name: str, standing: ProposalState) -> str | None:
        """Returns what it waits for, if it is still open."""
        workspace = self.workspace
        update = next((update for update in workspace.updates if update.name == name), None)
        if not update or not update.settings.automerge:
            return None
        if waits_for := self._our_obstacle(update, standing) or self._forges_obstacle(update, standing):
            return waits_for
        if workspace.options.dry_run:
            return "a run that is not a dry run"
        if not _has_its_data(workspace.stores, update, standing):
            self.merges.lost_data.add(update.name)
            return _LOST_DATA
        if self._someone_moved_the_base():
            self.follow_the_base()
            return self._merge(name, standing)
        assert standing.pull and standing.tip
        self._forge.merge(standing.pull.number, standing.tip)  # The forge refuses any other head.
        self._note(update, standing)
        return None

    def _our_obstacle(self, update: Update, standing: ProposalState) -> str | None:
        assert standing.record
        workspace = self.workspace
        if found := obstacle(update, standing.record, standing, held=standing.held):
            return found
        if not Basis(update, standing, workspace.tree, workspace.stores).is_current:
            return _CHECKED_AGAIN
        if not self._forge.budget.affords(_REQUESTS_PER_MERGE + self._kept_for_new_data):
            return _NO_BUDGET
        return None

    def _forges_obstacle(self, update: Update, standing: ProposalState) -> str | None:
        assert standing.pull and standing.tip and standing.record
        if "CHANGES_REQUESTED" in self._forge.verdicts(standing.pull.number):
            return "the reviewer who asked for changes"
        statuses = self._forge.statuses(standing.tip)
        names = [name for name, state in statuses.items() if state != "success" and not _is_ours(name, state)]
        if names := names or checks.unpassed(self._forge, standing.tip, self._workflows):
            return f"the forge, where these checks have not passed: {', '.join(sorted(set(names)))[:300]}"
        # The base may require our status, which an accepted hold or an updated branch has yet to get.
        if statuses.get(STATUS) != "success" and not self.workspace.options.dry_run:
            result = Result(update, Outcome.PENDING, record=standing.record)
            PullRequest(self._forge, Description(result, standing.record, standing)).tend()
        return None

    def _someone_moved_the_base(self) -> bool:
        """Then the update may have been paused or its checks tightened, even while this run was merging others."""
        workspace = self.workspace
        edited = workspace.shadow.changed_paths(str(workspace.base_commit), self._base_now())
        return not edited <= self._merged_paths

    def follow_the_base(self) -> None:
        self.workspace = self.workspace.at(self._base_now())
        self._merged_paths = set()

    def _base_now(self) -> str:
        workspace = self.workspace
        workspace.remote.refresh()
        if not (commit := workspace.remote.tip(workspace.base)):
            raise UpdateError(f"origin no longer has the branch {workspace.base}.")
        workspace.remote.catch_up(commit)
        return commit

    def _note(self, update: Update, standing: ProposalState) -> None:
        pull, record, now = standing.pull, standing.record, clock.now()
        assert pull and record
        versions = {key: entry.pointer.md5 for key, entry in record.changes.items() if entry.pointer}
        accepted = bool(record.holds or record.not_checked)
        merge = Automerge(time=now, number=pull.number, url=pull.url, accepted=accepted, versions=versions)
        ended = EndedPull(number=pull.number, branch=pull.branch, time=now, merged=True, trailers=record.trailers())
        self.merges.merged[update.name] = merge
        self.done[update.slug] = merge, ended
        self._merged_paths |= {*update.files, *(snapshot.path for snapshot in update.snapshots if snapshot.in_git)}


def _is_ours(context: str, state: str) -> bool:
    """Our own status, or our review job while it waits: Gitea reports a job as a status with the job's name in it."""
    return context == STATUS or (STATUS in context and state == "pending")


def _has_its_data(stores: Stores, update: Update, standing: ProposalState) -> bool:
    proposed = [(snapshot, standing.proposed(snapshot)) for snapshot in update.snapshots]
    try:
        return all(stores.has(snapshot, pointer) for snapshot, pointer in proposed if pointer)
    except MissingFolder:  # The update meets it again, and fails.
        return False


def _workflows(tree: Tree) -> checks.Workflows:
    files = tree.read(path for path in tree.paths if path.startswith(".github/workflows/"))
    started = {path: text for path, text in files.items() if b"pull_request" in text}
    ours = {path for path, text in started.items() if re.search(rb"command: *['\"]?review|autoupdate review", text)}
    return checks.Workflows(frozenset(ours), has_others=len(started) > len(ours))
