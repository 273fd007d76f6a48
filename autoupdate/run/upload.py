"""Puts a proposal's objects in the store, before any pointer to them exists."""

from autoupdate.model.results import Outcome, Result
from autoupdate.proposal.survey import ProposalState
from autoupdate.workspace.checkout import Workspace


def store(workspace: Workspace, result: Result, standing: ProposalState) -> Result:
    renewed = result.outcome is Outcome.PENDING and result.record != standing.record
    if workspace.options.dry_run or standing.error or not (result.outcome is Outcome.PROPOSED or renewed):
        return result
    try:
        for member in result.changed:
            assert member.content
            workspace.stores.save(member.snapshot, member.content)
    except Exception as error:
        return result.failing(error, "publish")
    return result
