"""Phrases that the terminal, Markdown, commits and alerts share."""

import re
import textwrap
from collections.abc import Callable, Iterable

from autoupdate.base.content import Pointer
from autoupdate.base.escape import one_line
from autoupdate.base.records import replace
from autoupdate.compare import Comparison, privacy
from autoupdate.compare.story import tell_all
from autoupdate.compare.wording import size_text
from autoupdate.model.results import Member, Outcome, Result
from autoupdate.report import diff_words

# After these, a forge or a chat may see a mention, an issue, a link, a tag, an order to CI, or a trailer of ours.
_LIVE = re.compile(r"(?i)[@#\[<*]|\bGH(?=-\d)|:(?=//)|\bskip(?=-checks)|autoupdate(?=-)|\bco(?=-authored)")


def comparisons(members: Iterable[Member]) -> list[tuple[str, Comparison]]:
    """Those of the changed snapshots, by name, with only what may be shown."""
    return [
        (m.snapshot.name, privacy.shown(m.comparison, m.show_values)) for m in members if m.changed and m.comparison
    ]


def with_all_findings(member: Member) -> Comparison | None:
    """A hold that comes from a snapshot's history or its command is part of the verdict too."""
    return member.comparison and replace(member.comparison, findings=member.findings)


def story(members: Iterable[Member]) -> str:
    """At most five sentences on what changed. Text from the data is in it as it came."""
    return " ".join(tell_all(comparisons(members)))


def plain_story(members: Iterable[Member]) -> str:
    """For where there is no markup to keep text inert. A space of no width breaks up what could be acted on."""
    return _LIVE.sub("\\g<0>\u200b", one_line(story(members)))


def commit_story(members: Iterable[Member]) -> str:
    return textwrap.fill(plain_story(members), 72, break_long_words=False, break_on_hyphens=False)


def size(pointer: Pointer) -> str:
    return "?" if pointer.size is None else size_text(pointer.size)


def old_and_new(member: Member, show: Callable[[Pointer], str]) -> str:
    versions = (member.snapshot.pointer, member.pointer) if member.changed else (member.pointer,)
    return " → ".join(show(pointer) for pointer in versions if pointer)


def source(member: Member) -> str:
    """The address that was fetched, where a link or a date led away from the one in the settings."""
    return (member.fetched and member.fetched.address) or str(member.snapshot.source)


def change(member: Member) -> str:
    if not member.changed:
        return "unchanged"
    return diff_words.summary(member.comparison) if member.comparison else "as proposed"


def outcome(result: Result) -> str:
    if result.merged and result.outcome in (Outcome.SKIPPED, Outcome.UNCHANGED):
        return "merged"
    return f"{result.outcome}, held" if result.held else str(result.outcome)


def reasons(result: Result) -> list[str]:
    """With no cell value in them."""
    holds = [f"{m.snapshot.file}: {f.text(False)}" for m in result.members for f in m.findings if f.verdict == "hold"]
    if result.held and result.record and not holds:
        holds = [f"Held: {', '.join(result.record.holds)}."]
    merged = [f"Merged pull request {result.merged.number}."] if result.merged else []
    waits = [f"Automerge waits for {result.waits_for}."] if result.waits_for else []
    return [*merged, *result.reasons, *(holds if result.held else ()), *waits]
