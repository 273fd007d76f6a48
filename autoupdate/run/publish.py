"""Takes the updates that are ready together to the remote, as far as the forge's budget goes, holds first."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from autoupdate.base import retries
from autoupdate.base.errors import UpdateError
from autoupdate.base.parallel import each
from autoupdate.base.records import replace
from autoupdate.model.results import Download, Outcome, Result
from autoupdate.proposal.ended import EndedPulls
from autoupdate.proposal.obstacles import NEW_FETCH, NEXT_RUN, obstacle
from autoupdate.proposal.pulls import MOST_REQUESTS
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.run.automerge import REPAIRS, Merges
from autoupdate.run.propose import SUBJECTS, Judged, Proposer, unpublished
from autoupdate.snapshot.dependents import dependents
from autoupdate.snapshot.update import Update
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.ledger import Ledger

JudgeAgain = Callable[[Update, ProposalState, Mapping[str, Download], EndedPulls], Judged]

_ATTEMPTS = 3  # More than one only where someone else moved a branch meanwhile.
_PULLS_PER_PUSH = 50  # A description may be written before its push, which should follow soon.
_LOOK_LIFE_SECONDS = 60
_SECONDS_FOR_A_RIVAL = 20
_STRAGGLERS = 10
_HEAD_START_OF_HOLDS = timedelta(days=2)  # Clean data that has waited longer than this goes first after all.


class Publisher:
    def __init__(
        self,
        checkout: Checkout,
        survey: Survey,
        ledger: Ledger,
        merges: Merges,
        judge_again: JudgeAgain,
        *,
        started: datetime,
        dry_run: bool,
    ) -> None:
        self._checkout, self._forge = checkout, checkout.forge
        self._survey = survey
        self._ledger = ledger
        self._merges = merges
        self._started = started
        self._dry_run = dry_run
        self._judge_again = judge_again
        self._looked = 0.0

    def can_afford(self, ready: int, unfinished: int) -> bool:
        """Half of the budget waits until nearly every update is in, since the last may be the ones with holds."""
        if not self._forge or unfinished <= _STRAGGLERS:
            return True
        return self._forge.budget.left - ready * MOST_REQUESTS >= self._forge.budget.at_start / 2

    def publish(self, batch: Sequence[Judged], unfinished: int) -> list[Result]:
        if self._dry_run:
            return [judged.result for judged in self._prepared(batch)]
        results: dict[str, Result] = {}
        for attempt in range(_ATTEMPTS):
            if attempt:
                retries.pause(2 * attempt)
                batch = self._judged_again(batch)
            self._looked, raced = 0.0, set()
            for part in self._parts(self._prepared(batch), unfinished, results):
                raced |= self._propose(part, results)
            if not (batch := [judged for judged in batch if judged.update.name in raced]):
                break
        return [self._excused(result) for result in results.values()]

    def _excused(self, result: Result) -> Result:
        """The forge's trouble is no fault of an update, so it doesn't count towards disabling it."""
        if result.fault == "publish" and self._forge and self._forge.budget.stopped:
            return replace(result, tried=False)
        return result

    def _judged_again(self, batch: Sequence[Judged]) -> list[Judged]:
        def rivals_are_through() -> bool:
            self._survey.look_again()
            return not any(self._survey.awaits_its_pull(judged.update, judged.standing) for judged in batch)

        try:
            # Gitea lets two runs open the same pull request at the same moment, so the one that lost the push waits.
            retries.poll(rivals_are_through, seconds=_SECONDS_FOR_A_RIVAL, every=2)
            standings = self._survey.standings([judged.update for judged in batch])
        except UpdateError as error:
            return [replace(judged, standing=replace(judged.standing, error=error)) for judged in batch]
        ended = EndedPulls(self._survey, self._forge, self._ledger, self._checkout.updates)
        overtaken = self._overtaken(batch)

        def again(judged: Judged) -> Judged:
            name = judged.update.name
            if name in overtaken:
                return Judged(overtaken[name], standings[name])
            return self._judge_again(judged.update, standings[name], judged.downloads, ended)

        return each(again, batch, at_once=4)

    def _overtaken(self, batch: Sequence[Judged]) -> dict[str, Result]:
        reason = "It changed on the base during this run, so it waits for the next."
        updates = self._survey.overtaken(judged.update for judged in batch)
        return {update.name: Result(update, Outcome.SKIPPED, tried=False).noting(reason) for update in updates}

    def _prepared(self, batch: Sequence[Judged]) -> list[Judged]:
        """With all that the reports say besides the verdict."""
        results = [self._as_it_stands(judged.result, judged.standing) for judged in batch]
        in_place = [r for r in results if r.outcome in SUBJECTS and r.record and not r.record.folder]
        snapshots = [member.snapshot for result in in_place for member in result.changed if member.comparison]
        readers = dependents(self._checkout.tree, snapshots)
        prepared = []
        for judged, result in zip(batch, results, strict=True):
            members = tuple(replace(m, dependents=readers.get(m.snapshot.key, ())) for m in result.members)
            prepared.append(replace(judged, result=replace(result, members=members)))
        return prepared

    def _as_it_stands(self, result: Result, standing: ProposalState) -> Result:
        name, pull = result.update.name, standing.pull
        if standing.error and result.outcome is not Outcome.FAILED:
            result = result.failing(standing.error, "publish")
        record = result.record if result.outcome in SUBJECTS else standing.record
        result = replace(
            result,
            record=record,
            held=standing.held if record == standing.record else bool(record and record.holds),
            waiting=result.outcome is Outcome.PROPOSED
            or (standing.is_open and result.outcome is not Outcome.WITHDRAWN),
            pull_request=pull.number if pull else None,
            pull_request_url=pull.url if pull else None,
            status=self._ledger[result.update.slug].last_status,
            ended_pulls=standing.ended_pulls,
            merged=self._merges.merged.get(name),
            cut_short=name in self._merges.cut_short,
        )
        return replace(result, waits_for=self._waits_for(result, standing))

    def _waits_for(self, result: Result, standing: ProposalState) -> str | None:
        if not (result.update.settings.automerge and result.waiting and result.record):
            return None
        if not self._forge:
            return None if self._dry_run else "a run with --create-pr"
        earlier = None if result.outcome is Outcome.PROPOSED else self._merges.waits_for.get(result.update.name)
        if earlier == NEW_FETCH:  # This run may have made it, and else `obstacle` says so again.
            earlier = None
        if earlier in REPAIRS and result.outcome is Outcome.FAILED:
            earlier = f"a repair, since the update failed: {' '.join(result.reasons)[:300]}".rstrip(".")
        return obstacle(result.update, result.record, standing, held=result.held) or earlier or NEXT_RUN

    def _parts(self, batch: Sequence[Judged], unfinished: int, results: dict[str, Result]) -> Iterator[list[Judged]]:
        """Each is small enough that its pull requests can be followed up. What is left over goes into `results`."""
        if not self._forge:
            yield list(batch)
            return
        budget, cost = self._forge.budget, 0
        part: list[Judged] = []
        kept_back = min(min(unfinished, _STRAGGLERS) * MOST_REQUESTS, budget.left / 2)
        for judged in sorted(batch, key=self._urgency):
            price = _price(judged)
            is_full = len(part) >= _PULLS_PER_PUSH or not budget.affords(cost + price + kept_back)
            if price and cost and is_full:
                yield part  # It may cost less than its price, which the budget then shows.
                part, cost = [], 0
            if not price or budget.affords(cost + price + kept_back):
                part.append(judged)
                cost += price
            else:
                results[judged.update.name] = self._left_for_later(judged)
        yield part

    def _urgency(self, judged: Judged) -> tuple[bool, datetime]:
        since = self._ledger[judged.update.slug].deferred_since or self._started
        if judged.result.held:
            since -= _HEAD_START_OF_HOLDS
        return not judged.is_news, since

    def _left_for_later(self, judged: Judged) -> Result:
        assert self._forge
        if stopped := self._forge.budget.stopped:
            return _unreachable(judged, UpdateError(stopped))
        return deferred(unpublished(judged.result, judged.standing)) if judged.is_news else judged.result

    def _propose(self, part: Sequence[Judged], results: dict[str, Result]) -> set[str]:
        """Returns the updates whose branch or pull request is no longer what they were judged against."""
        active = [judged for judged in part if judged.standing.is_open or judged.is_news]
        results |= {judged.update.name: judged.result for judged in part}
        if not active:
            return set()
        try:
            self._look_again()
        except UpdateError as error:
            results |= {judged.update.name: _unreachable(judged, error) for judged in active}
            return set()
        overtaken = self._overtaken(active)
        ready, raced = [], set()
        for judged in active:
            name, standing = judged.update.name, self._survey.refreshed(judged.update, judged.standing)
            if standing is None:
                raced.add(name)
                results[name] = _unreachable(judged, UpdateError("its branch or pull request keeps changing."))
            elif name in overtaken and judged.result.outcome is not Outcome.FAILED:
                results[name] = self._as_it_stands(overtaken[name], standing)
            else:
                ready.append(replace(judged, standing=standing))
        proposer = Proposer(
            self._survey, self._forge, self._checkout.layout, lambda: self._checkout.checked_out_branches, ready
        )
        results |= {result.update.name: result for result in proposer.propose()}
        return raced | proposer.raced

    def _look_again(self) -> None:
        """Once after each fetch, which can take hours, and again when a large batch takes long to write."""
        if not self._looked or time.monotonic() - self._looked > _LOOK_LIFE_SECONDS:
            self._survey.look_again()
            self._looked = time.monotonic()


def deferred(result: Result) -> Result:
    reason = "It has changed, but the forge's budget of requests is spent. The next run takes it first."
    return replace(result, outcome=Outcome.SKIPPED, tried=False, deferred=True).noting(reason)


def _price(judged: Judged) -> int:
    """About the requests that it will take."""
    result, standing, settings = judged.result, judged.standing, judged.update.settings
    if result.outcome is Outcome.WITHDRAWN:
        return MOST_REQUESTS
    if judged.is_news:
        extras = [result.held or settings.labels, settings.reviewers and not standing.pull]
        return 2 + len([extra for extra in extras if extra])
    if not standing.pull:
        return 0
    state = "failure" if result.held else "success"
    return 0 if result.status == f"{standing.tip} {state}" else MOST_REQUESTS


def _unreachable(judged: Judged, error: UpdateError) -> Result:
    if not judged.is_news:
        return replace(judged.result, cut_short=True).noting(f"Could not look after its pull request: {error}")
    failed = unpublished(judged.result, judged.standing).failing(error, "publish")
    return replace(failed, tried=False, deferred=True)
