"""Our parts of a pull request's text. Each stands between markers, and whatever people write around them stays."""

import re
from collections.abc import Callable

from autoupdate.base.content import digest
from autoupdate.forge import Pull
from autoupdate.model.results import ACCEPT
from autoupdate.model.trailers import Record

REPORT = "report"
CONFLICTS = "conflicts"
SETTINGS = "settings"
AUTOMERGE = "automerge"
# Stamps of the notices that stand in for a report which no longer describes the branch.
OVERRIDDEN = "overridden"
OUTDATED = "outdated"


def _find(text: str, part: str) -> re.Match[str] | None:
    begin = rf"^<!-- autoupdate:{part} ([\w-]+) -->\r?$"
    # Between them no other beginning may stand, or a lost end marker would take a person's text with it.
    return re.search(rf"(?ms){begin}(?:(?!^<!-- autoupdate:{part} ).)*?^<!-- autoupdate:end-{part} -->(?=\r?$)", text)


def stamp_of(pull: Pull) -> str | None:
    """Says what the report was written from, so that we can tell when it is out of date."""
    found = _find(pull.body, REPORT)
    return found[1] if found else None


def with_part(text: str, part: str, stamp: str, content: str) -> str:
    """Empty content removes the part."""
    block = (
        f"<!-- autoupdate:{part} {stamp} -->\n\n{content.strip()}\n\n<!-- autoupdate:end-{part} -->" if content else ""
    )
    if found := _find(text, part):
        return text[: found.start()] + block + text[found.end() :]
    pieces = [text, block] if part == AUTOMERGE else [block, text]  # The verdict comes first.
    return "\n\n".join(filter(None, pieces))


def with_note(text: str, part: str, content: str) -> str:
    """For a short part that is its own stamp. One that is there already stays, whatever its line ends."""
    found, stamp = _find(text, part), digest(content)
    return text if found and found[1] == stamp else with_part(text, part, stamp, content)


def with_edited_report(text: str, edit: Callable[[str], str]) -> str:
    found = _find(text, REPORT)
    return text[: found.start()] + edit(found[0]) + text[found.end() :] if found else text


def describes(pull: Pull, record: Record) -> bool:
    return (stamp_of(pull) or "").startswith(record.fingerprint)


def is_accepted(pull: Pull, record: Record) -> bool:
    """The label counts only for the proposal that the text described when it was added."""
    return ACCEPT in pull.labels and describes(pull, record)
