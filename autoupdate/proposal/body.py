"""Our parts of a pull request's text. Each stands between markers, and whatever people write around them stays."""

import re

from autoupdate.forge import Pull
from autoupdate.model.results import ACCEPT
from autoupdate.model.trailers import Record

REPORT = "report"
CONFLICTS = "conflicts"


def _find(text: str, part: str) -> re.Match[str] | None:
    begin = rf"^<!-- autoupdate:{part} ([\w-]+) -->\r?$"
    # Between them no other beginning may stand, or a lost end marker would take a person's text with it.
    return re.search(rf"(?ms){begin}(?:(?!^<!-- autoupdate:{part} ).)*?^<!-- autoupdate:end-{part} -->(?=\r?$)", text)


def stamp_of(pull: Pull, part: str = REPORT) -> str | None:
    """Says what the part was written from, so that we can tell when it is out of date."""
    found = _find(pull.body, part)
    return found[1] if found else None


def with_part(text: str, part: str, stamp: str, content: str) -> str:
    """Empty content removes the part."""
    block = (
        f"<!-- autoupdate:{part} {stamp} -->\n\n{content.strip()}\n\n<!-- autoupdate:end-{part} -->" if content else ""
    )
    if found := _find(text, part):
        return text[: found.start()] + block + text[found.end() :]
    return "\n\n".join(filter(None, [block, text]))


def is_accepted(pull: Pull, record: Record) -> bool:
    """The label counts only for the proposal that the text described when it was added."""
    return ACCEPT in pull.labels and (stamp_of(pull) or "").startswith(record.fingerprint)
