"""`add --fetch`: keeps the first versions that a dry run has checked, so that they need no pull request."""

from autoupdate.base.errors import UpdateError
from autoupdate.commands import keeping
from autoupdate.commands.working_tree import read_document, write_document
from autoupdate.model.results import Outcome, Result
from autoupdate.report import words
from autoupdate.snapshot import fields
from autoupdate.snapshot.edit import edit
from autoupdate.snapshot.update import Privacy
from autoupdate.store.in_git import refuse_if_private
from autoupdate.workspace.checkout import Checkout


def keep(checkout: Checkout, result: Result, key: str) -> str:
    """Stores one snapshot's data and writes its pointer. Returns what to tell the person.

    A version that failed or is held is left to a run, so that a person sees it in a pull request.
    """
    member = next((member for member in result.members if member.snapshot.key == key), None)
    if result.outcome is not Outcome.PROPOSED or result.held or not (member and member.content and member.fetched):
        raise UpdateError(" ".join(words.reasons(result)))
    snapshot, content = member.snapshot, member.content
    if snapshot.in_git:
        if snapshot.privacy is not Privacy.PUBLIC:
            refuse_if_private(snapshot, bool(keeping.is_private_repository(checkout)))
        keeping.put_in_git(checkout, snapshot.path, content)
    else:
        checkout.stores.upload(snapshot, content)
    document = edit(read_document(checkout, snapshot.file), member.fetched.meta)
    url, etag = str(snapshot.source.target), member.fetched.validator.get("etag")
    write_document(checkout, fields.apply(document, fields.new_version(document, snapshot, content.pointer, url, etag)))
    return words.change(member)
