"""A whole run: merge what is waiting, take each update from its fetch to its pull request, and tell people."""

from dataclasses import replace
from functools import partial

from autoupdate.forge.budget import BudgetSpent
from autoupdate.model.options import Options
from autoupdate.model.results import Download, Outcome, Result
from autoupdate.proposal.ended import EndedPulls
from autoupdate.proposal.survey import ProposalState
from autoupdate.run import remember, select
from autoupdate.run.announce import announce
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
        merges = merge_waiting(workspace, select.chosen(workspace))
        results = _Run(merges).results()
        if options.publishes:
            announce(merges.workspace, results)
        return results


class _Run:
    def __init__(self, merges: Merges) -> None:
        self._merges = merges
        self._workspace = workspace = merges.workspace
        self._updates = [*select.chosen(workspace), *select.orphans(workspace, merges.survey)]
        self._standings = merges.survey.standings(self._updates)
        self._resting = select.resting(workspace, self._updates, self._standings)
        self._ended = EndedPulls(workspace, merges.survey)
        awake = [update for update in self._updates if update.name not in self._resting]
        self._fetcher = Fetcher(workspace, awake, self._standings)
        self._flow = Flow(workspace.options)

    def results(self) -> list[Result]:
        workspace, flow = self._workspace, self._flow
        publisher = Publisher(self._merges, self._judge_again)
        results: dict[str, Result] = {}
        with flow, self._fetcher.showing_progress():
            flow.start(select.longest_waiting_first(workspace, self._updates), self._go_through)
            for batch in flow.batches(publisher.can_afford):
                published = publisher.publish(batch, flow.unfinished)
                for judged in batch:
                    self._tidy_up(judged)
                remember.record(workspace, published)
                results |= {result.update.name: result for result in published}
        return [results[update.name] for update in self._updates]

    def _go_through(self, update: Update) -> Judged:
        """One update, on a thread of its own, until it is ready to be published."""
        standing, room = self._standings[update.name], self._flow.room
        if update.name in self._resting and not self._needs_another_look(update, standing):
            return Judged(self._resting[update.name], standing)
        room.enter(update)
        downloads = self._fetcher.fetch(update, partial(room.grow, update))
        size = sum(download.content.pointer.size or 0 for download in downloads.values() if download.content)
        with self._flow.turn_to_check(size):
            judged = self._judge(update, standing, downloads, self._ended)
        judged = replace(judged, result=store(self._workspace, judged.result, judged.standing))
        room.resize(update, judged.size)
        return judged

    def _judge(
        self, update: Update, standing: ProposalState, downloads: dict[str, Download], ended: EndedPulls
    ) -> Judged:
        workspace, tried = self._workspace, update.name not in self._resting
        try:
            if has_news(update, standing, downloads):
                standing = ended.added_to(standing, update)
            resolver = Resolver(update, standing, workspace.stores, workspace.options, workspace.private_repository)
            checker = Checker(workspace, update, standing)
            result = replace(resolver.by_bytes(downloads, partial(self._fetcher.again, update)), tried=tried)
            result = checker.measure(result)
            result = resolver.by_content(result, downloads)
            result = checker.check(result)
        except BudgetSpent:
            return Judged(deferred(Result(update, Outcome.SKIPPED)), standing, downloads)
        except Exception as error:
            return Judged(Result(update, Outcome.FAILED, tried=tried).failing(error, "publish"), standing, downloads)
        is_outdated = result.outcome is Outcome.FAILED and standing.is_open and not checker.is_current
        return Judged(result, standing, downloads, is_outdated)

    def _needs_another_look(self, update: Update, standing: ProposalState) -> bool:
        """Though it is not due, its proposal may be out of date or have lost its data."""
        if not standing.record or not standing.record.changes or update.errors or update.settings.paused:
            return False
        if self._resting[update.name].outcome is Outcome.FAILED:
            return False
        return update.name in self._merges.lost_data or not Checker(self._workspace, update, standing).is_current

    def _judge_again(self, judged: Judged, standing: ProposalState, ended: EndedPulls) -> Judged:
        """Someone moved its branch or its pull request meanwhile. What was fetched still serves."""
        if judged.update.name in self._resting:
            return Judged(self._resting[judged.update.name], standing)
        judged = self._judge(judged.update, standing, dict(judged.downloads), ended)
        return replace(judged, result=store(self._workspace, judged.result, judged.standing))

    def _tidy_up(self, judged: Judged) -> None:
        for member in judged.result.members:
            if not member.fetched or member.content is not member.fetched.content:  # It came from the store.
                self._workspace.stores.release(member.content)
        self._fetcher.discard(judged.update, judged.downloads)
        self._flow.room.leave(judged.update)
