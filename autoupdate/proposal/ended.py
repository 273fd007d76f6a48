"""What ended pull requests tell: the versions that people turned down."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from autoupdate.base.content import Pointer
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.forge import Forge, Pull
from autoupdate.forge.budget import BudgetSpent
from autoupdate.model.state import EndedPull
from autoupdate.model.trailers import Record, parse
from autoupdate.proposal import body
from autoupdate.proposal.pulls import title_of
from autoupdate.proposal.survey import ProposalState, Survey, record_of_pointers
from autoupdate.snapshot.update import Update
from autoupdate.workspace.ledger import Ledger

_REMEMBERED_PULLS = 20  # For each branch.
_RECENTLY_ENDED = 300
_PAGE = 100
_FEW_QUESTIONS = 3


class EndedPulls:
    """The latest to end are listed once a run. Older ones come from the run state, and else from the forge."""

    def __init__(self, survey: Survey, forge: Forge | None, ledger: Ledger, updates: Sequence[Update]) -> None:
        self._ledger = ledger
        self._survey = survey
        self._open = {pull.number for pull in survey.open_pulls}
        self._updates = {update.branch: update for update in updates}
        self._forge = forge
        self._lock = threading.Lock()
        self._listed: list[EndedPull] | None = None
        self._is_all = False
        self._questions = 0

    def added_to(self, standing: ProposalState, update: Update) -> ProposalState:
        """This takes requests, so it is for updates with something new."""
        if not self._forge:
            return standing
        with self._lock:
            if self._listed is None:
                self._list(_RECENTLY_ENDED)
            own = self._own(update)
        # A snapshot may have come from another update, or a renamed one.
        strangers = [pull for pull in self._listed or () if not (pull.merged and pull.branch in self._updates)]
        ended = _oldest_first([*own, *(pull for pull in strangers if pull.branch != update.branch)])
        merged = [pull.number for pull in own if pull.merged]
        records = [(pull.merged, record) for pull in ended if (record := parse(pull.trailers))]
        return replace(
            standing,
            refused=_refusals(update, records),
            reverted=_reverted(update, records),
            last_closed=parse(own[-1].trailers) if own and not own[-1].merged else None,
            merged_tip=self._survey.remote.pull_head(merged[-1]) if merged else None,
            ended_pulls=tuple(own),
        )

    def _list(self, most: int) -> None:
        assert self._forge
        pulls, self._is_all = self._forge.recently_ended(most)
        self._listed = self._read(pulls)

    def _own(self, update: Update) -> list[EndedPull]:
        state = self._ledger[update.slug]
        own = [*(state.ended_pulls or ()), *(pull for pull in self._listed or () if pull.branch == update.branch)]
        accounted_for = {None, *self._open, *(pull.number for pull in own)}
        if not self._is_all and (state.ended_pulls is None or state.last_number not in accounted_for):
            own += self._ask_about(update)
        return worth_keeping(pull for pull in own if pull.number not in self._open)

    def _ask_about(self, update: Update) -> list[EndedPull]:
        """Once asking branch by branch has cost as much as listing everything would, everything is listed."""
        assert self._forge
        if self._forge.budget.left < self._forge.budget.at_start / 4:  # Or nothing is left to propose with.
            raise BudgetSpent
        self._questions += 1
        in_all = sum(ref.startswith("refs/pull/") for ref in self._survey.remote.refs.copy())
        if self._questions > _FEW_QUESTIONS and self._questions * _PAGE > in_all:
            self._list(sys.maxsize)
            return [pull for pull in self._listed or () if pull.branch == update.branch]
        return self._read(self._forge.ended_on(update.branch, title_of(update), _REMEMBERED_PULLS))

    def _read(self, pulls: Sequence[Pull]) -> list[EndedPull]:
        remote, history = self._survey.remote, self._survey.history
        ours = {pull.number: pull for pull in pulls if self._survey.may_be_ours(pull)}
        wanted = _worth_reading(ours.values())
        for pull in wanted:
            pull.trailers = self._remembered_trailers(pull)
        heads = {pull.number: head for pull in wanted if not pull.trailers and (head := remote.pull_head(pull.number))}
        remote.fetch(heads.values(), history=True)
        commits = history.commits(heads.values())
        for pull in wanted:
            if head := heads.get(pull.number):
                with suppress(UpdateError):
                    record = parse(commits[head].message) or history.last_record(head, merged=pull.merged)
                    record = record or self._record_without_trailers(ours[pull.number], head)
                    pull.trailers = record.trailers() if record else ""
        return wanted

    def _remembered_trailers(self, pull: EndedPull) -> str:
        update = self._updates.get(pull.branch)
        remembered = self._ledger[update.slug].ended_pulls if update else None
        # One that was closed may have been reopened for other data, and closed again.
        same = (known for known in remembered or () if known.number == pull.number)
        return next((known.trailers for known in same if known.merged or known.time == pull.time), "")

    def _record_without_trailers(self, pull: Pull, head: str) -> Record | None:
        update = self._updates.get(pull.branch)
        if not update or not body.stamp_of(pull):
            return None
        return record_of_pointers(update, self._survey.outputs_at(update.files, head))


def _worth_reading(pulls: Iterable[Pull]) -> list[EndedPull]:
    by_branch: dict[str, list[EndedPull]] = defaultdict(list)
    for pull in pulls:
        if pull.ended:
            ended = EndedPull(number=pull.number, branch=pull.branch, time=pull.ended, merged=pull.merged)
            by_branch[pull.branch].append(ended)
    return [pull for of_one_branch in by_branch.values() for pull in worth_keeping(of_one_branch)]


def _oldest_first(pulls: Iterable[EndedPull]) -> list[EndedPull]:
    """Of two entries for one pull request, the later one counts."""
    return sorted({pull.number: pull for pull in pulls}.values(), key=lambda pull: (pull.time, pull.number))


def worth_keeping(of_one_branch: Iterable[EndedPull]) -> list[EndedPull]:
    """Closed ones, those merged since, and the last that was merged."""
    ended = _oldest_first(of_one_branch)
    recent = ended[-_REMEMBERED_PULLS:]
    first_closed = next((index for index, pull in enumerate(recent) if not pull.merged), len(recent))
    last_merged = [pull for pull in ended if pull.merged][-1:]
    return _oldest_first([*recent[first_closed:], *last_merged])


def _reverted(update: Update, ended: Sequence[tuple[bool, Record]]) -> frozenset[str]:
    last = {key: entry.pointer for merged, record in ended if merged for key, entry in record.entries.items()}
    return frozenset(s.key for s in update.snapshots if (pointer := last.get(s.key)) and pointer.md5 != s.md5)


def _refusals(update: Update, ended: Sequence[tuple[bool, Record]]) -> dict[str, tuple[Pointer, ...]]:
    refused = {}
    for snapshot in update.snapshots:
        closed: list[Pointer] = []
        last_merged: list[Pointer] = []
        for merged, record in ended:
            if not (entry := record.changes.get(snapshot.key)) or not entry.pointer:
                continue
            if merged:
                closed, last_merged = [pointer for pointer in closed if pointer != entry.pointer], [entry.pointer]
            else:
                closed.append(entry.pointer)
        # A merged pointer that is no longer on the base was taken off by a person.
        refused[snapshot.key] = tuple(pointer for pointer in (*last_merged, *closed) if pointer != snapshot.pointer)
    return refused
