"""A whole run: merge what is waiting, take each update from its fetch to its pull request, and tell people."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from autoupdate.forge.budget import BudgetSpent
from autoupdate.model.options import Options
from autoupdate.model.results import Download, Outcome, Result
from autoupdate.proposal.ended import EndedPulls
from autoupdate.proposal.survey import ProposalState
from autoupdate.run import remember, select
from autoupdate.run.announce import Announcer
from autoupdate.run.automerge import Merges, merge_waiting
from autoupdate.run.check import Checker
from autoupdate.run.fetch import Fetcher
from autoupdate.run.flow import Flow
from autoupdate.run.propose import Judged
from autoupdate.run.publish import Publisher, deferred
from autoupdate.run.resolve import Resolver, has_news
from autoupdate.run.upload import store
from autoupdate.snapshot.update import Update
from autoupdate.workspace.opening import open_workspace


def run(options: Options) -> list[Result]:
    with open_workspace(options) as workspace:
        chosen = select.chosen(workspace)
        merges = merge_waiting(workspace, chosen)
        return _Run(merges, {update.name for update in chosen}).results()


class _Run:
    def __init__(self, merges: Merges, names: Collection[str]) -> None:
        self._merges = merges
        self._workspace = workspace = merges.workspace
        chosen = [update for update in workspace.updates if update.name in names]
        self._updates = [*chosen, *select.orphans(workspace, merges.survey)]
        self._standings = merges.survey.standings(self._updates)
        self._resting = select.resting(workspace, chosen, self._standings)
        self._ended = EndedPulls(workspace, merges.survey)
        awake = [update for update in chosen if update.name not in self._resting]
        self._fetcher = Fetcher(workspace, awake, self._standings)
        self._flow = Flow(workspace.options)

    def results(self) -> list[Result]:
        workspace, flow = self._workspace, self._flow
        publisher = Publisher(self._merges, self._judge)
        announcer = Announcer(workspace) if workspace.options.publishes else None
        by_name: dict[str, Result] = {}
        with flow, self._fetcher.showing_progress():
            flow.start(select.longest_waiting_first(workspace, self._updates), self._go_through)
            for batch in flow.batches(publisher.can_afford):
                published = publisher.publish(batch, flow.unfinished)
                for judged in batch:
                    self._tidy_up(judged)
                remember.record(workspace, published)
                if announcer:
                    announcer.proposals(published)
                by_name |= {result.update.name: result for result in published}
        results = [by_name[update.name] for update in self._updates]
        if announcer:
            announcer.finish(results)
        return results

    def _go_through(self, update: Update) -> Judged:
        """One update, on a thread of its own, until it is ready to be published."""
        standing, room = self._standings[update.name], self._flow.room
        if update.name in self._resting and not standing.is_open:
            return Judged(self._resting[update.name], standing)
        room.enter(update)
        downloads = self._fetcher.fetch(update, partial(room.grow, update))
        judged = self._judge(update, standing, downloads, self._ended)
        room.resize(update, judged.size)
        return judged

    def _judge(
        self, update: Update, standing: ProposalState, downloads: Mapping[str, Download], ended: EndedPulls
    ) -> Judged:
        """Resolve, measure, decide, check and upload. It is repeated if someone moves the branch meanwhile."""
        workspace, resting = self._workspace, self._resting.get(update.name)
        nothing_yet = Result(update, Outcome.SKIPPED, tried=not resting)
        try:
            checker = Checker(workspace, update, standing)
            if resting and not self._needs_another_look(resting, standing, checker):
                return Judged(resting, standing)
            if has_news(update, standing, downloads) or checker.could_follow_a_revert:
                standing = ended.added_to(standing, update)
                checker = Checker(workspace, update, standing)
            resolver = Resolver(update, standing, workspace.stores, workspace.options, workspace.private_repository)
            result = resolver.by_bytes(nothing_yet, downloads, partial(self._fetcher.again, update))
            with self._flow.turn_to_check(result):
                result = checker.measure(result)
                result = resolver.by_content(result, downloads)
                result = checker.check(result)
            check_failed = result.outcome is Outcome.FAILED and standing.is_open and not checker.is_current
            result = store(workspace, result, standing)
            if result.outcome is Outcome.FAILED and update.name in self._merges.lost_data:
                # It is on record as failing, due or not. Further tries before it is due don't count against it.
                is_first_failure = not workspace.ledger[update.slug].failures
                result, check_failed = replace(result, tried=result.tried or is_first_failure), True
            return Judged(result, standing, downloads, check_failed)
        except BudgetSpent:
            return Judged(deferred(nothing_yet), standing, downloads)
        except Exception as error:
            return Judged(nothing_yet.failing(error, "publish"), standing, downloads)

    def _needs_another_look(self, resting: Result, standing: ProposalState, checker: Checker) -> bool:
        """Though it is not to be fetched, its proposal may be out of date or have lost its data."""
        update = resting.update
        if resting.outcome is Outcome.FAILED or update.settings.paused or not standing.record:
            return False
        if standing.is_from_another_source(update):  # Only a fetch can help.
            return False
        return update.name in self._merges.lost_data or not checker.is_current

    def _tidy_up(self, judged: Judged) -> None:
        for member in judged.result.members:
            if not member.fetched or member.content is not member.fetched.content:  # It came from the store.
                self._workspace.stores.release(member.content)
        self._fetcher.discard(judged.update, judged.downloads)
        self._flow.room.leave(judged.update)
