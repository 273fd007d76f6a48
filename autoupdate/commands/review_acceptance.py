"""The label `autoupdate:accept` in a review. It covers the data that was there when it was added, and no other."""

from collections.abc import Sequence

from msgspec import Struct

from autoupdate.base import log
from autoupdate.base.errors import Error
from autoupdate.commands.review_event import PullRequestEvent
from autoupdate.forge import token_from_environment
from autoupdate.forge.label_history import head_when_labelled
from autoupdate.git.tree import Tree
from autoupdate.model.results import ACCEPT, Member
from autoupdate.model.trailers import Record
from autoupdate.proposal.pulls import STATUS
from autoupdate.snapshot.document import Document
from autoupdate.workspace.checkout import Checkout

_ADVICE = "If this data is right too, remove the label and add it again."


class Acceptance(Struct, frozen=True):
    given: bool
    why_not: str = ""  # Set if the label is there and doesn't count.


def acceptance(checkout: Checkout, event: PullRequestEvent, held: Sequence[Member], is_ours: bool) -> Acceptance:
    """`is_ours` says that runs made every commit. They take the label off before they push other data."""
    if not event.has_accept_label:
        return Acceptance(False)
    if event.label_is_new or is_ours:
        return Acceptance(True)
    try:
        labelled = _tree_when_labelled(checkout, event)
        newer = [member.snapshot.name for member in held if labelled and not _has(checkout, labelled, member)]
    except Error as error:
        log.warning(f"could not find out when {ACCEPT} was added", detail=str(error))
        labelled = None
    if not labelled:
        return Acceptance(False, f"The label {ACCEPT} may be older than this data, so it doesn't count. {_ADVICE}")
    if newer:
        return Acceptance(False, f"The label {ACCEPT} was added before {', '.join(newer)} got this data. {_ADVICE}")
    return Acceptance(True)


def _tree_when_labelled(checkout: Checkout, event: PullRequestEvent) -> Tree | None:
    if not event.number or not event.branch or event.from_fork or not token_from_environment():
        return None
    remote, forge = checkout.connect()
    if not (commit := head_when_labelled(forge, event.number, event.branch, ACCEPT)):
        return None
    if not checkout.shadow.resolve(commit):
        remote.fetch([commit])
    return Tree(checkout.shadow, commit)


def _has(checkout: Checkout, tree: Tree, member: Member) -> bool:
    file = member.snapshot.file
    outputs = [out for source in tree.read([file]).values() for out in checkout.layout.outputs(Document(file, source))]
    then = [
        checkout.stores.as_committed(output, tree.commit) for output in outputs if output.key == member.snapshot.key
    ]
    return any(output.pointer == member.pointer for output in then)


def lift_hold(checkout: Checkout, event: PullRequestEvent, record: Record) -> None:
    """Turns a run's red status green, or a protected base would refuse the accepted data until the next run."""
    if record.fingerprint in event.body:  # Or the description is of other data, and nobody has read why this is held.
        _change_status(checkout, event, "failure", "success", "Accepted by a reviewer.")


def restore_hold(checkout: Checkout, event: PullRequestEvent, record: Record) -> None:
    """A run remembers the status that it set, so it wouldn't notice that ours is still there."""
    if record.holds and event.label_was_removed:
        _change_status(checkout, event, "success", "failure", f"Held ({', '.join(record.holds)}).")


def _change_status(checkout: Checkout, event: PullRequestEvent, old: str, new: str, description: str) -> None:
    if not event.head or event.from_fork or not token_from_environment():
        return
    try:
        _, forge = checkout.connect()
        if forge.statuses(event.head).get(STATUS) == old:
            forge.set_status(event.head, STATUS, new, description)
    except Error as error:
        log.warning(f"could not set the status {STATUS}", detail=str(error))
