"""A whole run: discover, select, fetch, compare and check, store, propose, report."""

import time
from collections.abc import Mapping, Sequence

from autoupdate.base.parallel import each
from autoupdate.model.options import Options
from autoupdate.model.results import Download, Result
from autoupdate.proposal.survey import Survey
from autoupdate.run import select
from autoupdate.run.announce import announce
from autoupdate.run.check import Checker
from autoupdate.run.fetch import Fetcher
from autoupdate.run.propose import Proposer
from autoupdate.run.remember import record
from autoupdate.run.resolve import Resolver, has_news
from autoupdate.run.upload import store
from autoupdate.snapshot.update import Update
from autoupdate.workspace.checkout import Workspace
from autoupdate.workspace.opening import open_workspace


def run(options: Options) -> list[Result]:
    with open_workspace(options) as workspace:
        updates = select.chosen(workspace)
        early = select.early_look(workspace, updates)
        resting = select.resting(workspace, updates, early)
        fetcher = Fetcher(workspace)
        downloads = fetcher.fetch([update for update in updates if update.name not in resting], early)
        results: dict[str, Result] = {}
        for attempt in range(3):  # More than once only where someone else moved a branch meanwhile.
            time.sleep(2 * attempt)
            survey = Survey(workspace)  # After the fetches, which can take hours.
            updates += select.orphans(workspace, survey) if attempt == 0 else []
            settled, raced = _settle(workspace, survey, updates, resting, downloads, fetcher)
            results |= {result.update.name: result for result in settled}
            if not (updates := [update for update in updates if update.name in raced]):
                break
        if not options.dry_run:
            record(workspace, list(results.values()))
        if options.publishes:
            announce(workspace, list(results.values()))
        return list(results.values())


def _settle(
    workspace: Workspace,
    survey: Survey,
    updates: Sequence[Update],
    resting: Mapping[str, Result],
    downloads: Mapping[str, Download],
    fetcher: Fetcher,
) -> tuple[list[Result], set[str]]:
    standings = survey.standings(updates)
    standings = survey.with_past([u for u in updates if has_news(u, standings[u.name], downloads)], standings)
    resting = select.overtaken(workspace, survey, updates) | dict(resting)

    def judge_and_store(update: Update) -> Result:
        standing = standings[update.name]
        if update.name in resting:
            return resting[update.name]
        own = {snapshot.key: downloads[snapshot.key] for snapshot in update.snapshots if snapshot.key in downloads}
        resolver = Resolver(update, standing, workspace.stores, workspace.options, workspace.private_repository)
        checker = Checker(workspace, update, standing)
        result = resolver.by_bytes(own, fetcher.again)
        result = checker.measure(result)
        result = resolver.by_content(result, own)
        result = checker.check(result)
        return store(workspace, result, standing)

    proposer = Proposer(workspace, survey, standings)
    return proposer.propose(each(judge_and_store, updates, workspace.options.jobs or 4)), proposer.raced
