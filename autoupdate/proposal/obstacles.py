"""What keeps automerge from a proposal, as far as that is known without asking the forge."""

from autoupdate.model.state import ONLY_TIME
from autoupdate.model.trailers import Record
from autoupdate.proposal import body
from autoupdate.proposal.survey import ProposalState
from autoupdate.snapshot.update import Update

# Each phrase completes "Automerge waits for". What follows a colon may quote the forge.
NEXT_RUN = f"{ONLY_TIME}, so that the forge's checks have time to appear"
NEW_FETCH = "a fetch from its source, whose settings changed"


def obstacle(update: Update, record: Record, standing: ProposalState, *, held: bool) -> str | None:
    is_accepted = standing.pull and body.is_accepted(standing.pull, record)
    obstacles = {
        "the update's settings to be corrected": update.errors,
        "the update to be resumed": update.settings.paused,
        NEW_FETCH: record == standing.record and standing.is_from_another_source(update),
        f"a person to accept its holds: {', '.join(record.holds)}": held,
        "a person, since this is a first version": any(entry.was is None for entry in record.changes.values()),
        "a person, since the content could not be checked": record.not_checked and not is_accepted,
        "a person, since someone changed the branch": standing.peoples_commits or not record.changes,
        "the pull request to be marked as ready": standing.pull and standing.pull.draft,
    }
    return next((phrase for phrase, applies in obstacles.items() if applies), None)
