"""A whole run: merge what is waiting, take each update from its fetch to its pull request, and tell people."""

from collections.abc import Collection, Mapping
from functools import partial

from autoupdate.base.parallel import import_meanwhile
from autoupdate.base.records import replace
from autoupdate.forge.budget import BudgetSpent
from autoupdate.model.options import Options
from autoupdate.model.results import Download, Outcome, Result
from autoupdate.proposal.ended import EndedPulls
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.run import remember
from autoupdate.run.announce import Announcer
from autoupdate.run.automerge import Merges, merge_waiting
from autoupdate.run.basis import Basis
from autoupdate.run.check import Checker
from autoupdate.run.fetch import Fetcher
from autoupdate.run.flow import Flow
from autoupdate.run.propose import Judged
from autoupdate.run.publish import Publisher, deferred
from autoupdate.run.resolve import Resolver, has_news
from autoupdate.run.select import Selector
from autoupdate.run.upload import store
from autoupdate.snapshot.update import Update
from autoupdate.workspace.opening import open_workspace
from autoupdate.workspace.past import BaseLog
from autoupdate.workspace.whole_run import Workspace


def run(options: Options) -> list[Result]:
    import_meanwhile("tenacity", "encodings.idna", "autoupdate.sources.url.web", "dvc.config", "dvc.fs")
    with open_workspace(options) as workspace:
        selector = _selector(workspace)
        chosen = selector.chosen()
        merges, workspace, survey = merge_waiting(workspace, chosen, selector.is_due)
        return _Run(workspace, survey, merges, {update.name for update in chosen}).results()


def _selector(workspace: Workspace) -> Selector:
    return Selector(workspace, workspace.ledger, workspace.options, workspace.started)


class _Run:
    def __init__(self, workspace: Workspace, survey: Survey, merges: Merges, names: Collection[str]) -> None:
        self._workspace, self._merges = workspace, merges
        ledger, options, started = workspace.ledger, workspace.options, workspace.started
        selector = _selector(workspace)
        chosen = [update for update in workspace.updates if update.name in names]
        self._updates = [*chosen, *selector.orphans(survey)]
        self._queue = selector.longest_waiting_first(self._updates)
        self._standings = survey.standings(self._updates)
        self._resting = selector.resting(chosen, self._standings)
        awake = [update for update in chosen if update.name not in self._resting]

        self._flow = Flow(options)
        self._fetcher = Fetcher(ledger, workspace.stores, workspace.checkouts, options, started)
        self._fetcher.plan(awake, self._standings, selector.named_snapshot())
        self._ended = EndedPulls(survey, workspace.forge, ledger, workspace.updates)
        self._publisher = Publisher(
            workspace, survey, ledger, merges, self._judge, started=started, dry_run=options.dry_run
        )

    def results(self) -> list[Result]:
        workspace, options, flow = self._workspace, self._workspace.options, self._flow
        announcer = None
        if options.publishes:
            announcer = Announcer(workspace.project.settings, workspace.updates, workspace.ledger, workspace.forge)
        by_name: dict[str, Result] = {}
        with flow, self._fetcher.showing_progress():
            flow.start(self._queue, self._go_through)
            for batch in flow.batches(self._publisher.can_afford):
                published = self._publisher.publish(batch, flow.unfinished)
                for judged in batch:
                    self._tidy_up(judged)
                if not options.dry_run:
                    remember.record(workspace.ledger, published, workspace.started, scheduled=not options.upload)
                if announcer:
                    announcer.proposals(published)
                by_name |= {result.update.name: result for result in published}
        results = [by_name[update.name] for update in self._updates]
        if announcer:
            announcer.finish(results, is_whole_run=not options.is_filtered)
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
            basis = Basis(update, standing, workspace.tree, workspace.stores)
            if resting and not self._needs_another_look(resting, basis):
                return Judged(resting, standing)
            if has_news(update, standing, downloads) or basis.could_follow_a_revert:
                standing = ended.added_to(standing, update)
                basis = replace(basis, standing=standing)
            checker = self._checker(basis)
            resolver = Resolver(update, standing, workspace.stores, workspace.options, workspace.private_repository)
            result = resolver.by_bytes(nothing_yet, downloads, partial(self._fetcher.again, update))
            with self._flow.turn_to_check(result):
                result = checker.measure(result)
                result = resolver.by_content(result, downloads)
                result = checker.check(result)
            check_failed = result.outcome is Outcome.FAILED and standing.is_open and not basis.is_current
            result = store(result, standing, workspace.stores, workspace.options, is_private=self._is_private)
            if result.outcome is Outcome.FAILED and update.name in self._merges.lost_data:
                # It is on record as failing, due or not. Further tries before it is due don't count against it.
                is_first_failure = not workspace.ledger[update.slug].failures
                result, check_failed = replace(result, tried=result.tried or is_first_failure), True
            return Judged(result, standing, downloads, check_failed)
        except BudgetSpent:
            return Judged(deferred(nothing_yet), standing, downloads)
        except Exception as error:
            return Judged(nothing_yet.failing(error, "publish"), standing, downloads)

    def _checker(self, basis: Basis) -> Checker:
        workspace = self._workspace
        base_log = BaseLog(workspace.remote, workspace.base_commit)
        return Checker(basis, workspace.ledger[basis.update.slug], base_log, workspace.checkouts, workspace.options)

    @property
    def _is_private(self) -> bool:
        """A dry run without the forge can't know who reads the repository, and shows nothing to them."""
        workspace = self._workspace
        return workspace.private_repository or (workspace.options.dry_run and not workspace.forge)

    def _needs_another_look(self, resting: Result, basis: Basis) -> bool:
        """Though it is not to be fetched, its proposal may be out of date or have lost its data."""
        update, standing = basis.update, basis.standing
        if resting.outcome is Outcome.FAILED or update.settings.paused or not standing.record:
            return False
        if standing.is_from_another_source(update):  # Only a fetch can help.
            return False
        return update.name in self._merges.lost_data or not basis.is_current

    def _tidy_up(self, judged: Judged) -> None:
        for member in judged.result.members:
            if not member.fetched or member.content is not member.fetched.content:  # It came from the store.
                self._workspace.stores.release(member.content)
        self._fetcher.discard(judged.update, judged.downloads)
        self._flow.room.leave(judged.update)
