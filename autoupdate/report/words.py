"""Phrases that the terminal and Markdown share."""

from collections.abc import Callable

from autoupdate.base.content import Pointer
from autoupdate.model.results import Member, Result
from autoupdate.report import diff_words


def size(pointer: Pointer) -> str:
    return "?" if pointer.size is None else diff_words.size_text(pointer.size)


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
    return f"{result.outcome}, held" if result.held else str(result.outcome)


def reasons(result: Result) -> list[str]:
    """With no cell value in them."""
    holds = [f"{m.snapshot.file}: {f.text(False)}" for m in result.members for f in m.findings if f.verdict == "hold"]
    if result.held and result.record and not holds:
        holds = [f"Held: {', '.join(result.record.holds)}."]
    merged = [f"Merged pull request {result.merged.number}."] if result.merged else []
    waits = [f"Automerge waits for {result.waits_for}."] if result.waits_for else []
    return [*merged, *result.reasons, *(holds if result.held else ()), *waits]
