"""What became of each update. Stages add to it, and reports show it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from autoupdate.base.content import Content, Pointer
from autoupdate.base.errors import Error
from autoupdate.base.records import replace
from autoupdate.compare import Comparison, Finding
from autoupdate.model.state import Automerge, EndedPull, Seen
from autoupdate.model.trailers import Record
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.sources.job import Fetched

HELD = "autoupdate:held"
ACCEPT = "autoupdate:accept"


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    PROPOSED = "proposed"
    PENDING = "pending"
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Download:
    result: Fetched | Error
    seen: Seen | None  # The validator that was sent.
    after: Pointer | None  # The version that new rows were added to.
    seconds: float

    @property
    def content(self) -> Content | None:
        return None if isinstance(self.result, Error) else self.result.content

    @property
    def md5(self) -> str | None:
        if isinstance(self.result, Error):
            return None
        version = self.result.content.pointer if self.result.content else self.seen
        return version.md5 if version else None


class Member(Struct, frozen=True):
    """A snapshot, once what was fetched has resolved to one MD5."""

    snapshot: Snapshot
    pointer: Pointer | None
    show_values: bool
    fetched: Fetched | None = None
    content: Content | None = None  # The pointer's own bytes, if they are on this machine.
    as_proposed: bool = False
    refused: bool = False
    comparison: Comparison | None = None
    history_findings: tuple[Finding, ...] = ()  # What the data alone can't show.
    dependents: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        return self.pointer != self.snapshot.pointer

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*(self.comparison.findings if self.comparison and self.changed else ()), *self.history_findings)


Fault = Literal["settings", "fetch", "publish"]


@dataclass(frozen=True)
class Result:
    update: Update
    outcome: Outcome
    members: tuple[Member, ...] = ()
    record: Record | None = None  # What the branch says once this run is through.
    held: bool = False
    waiting: bool = False  # A proposal is open.
    pull_request: int | None = None
    pull_request_url: str | None = None
    waits_for: str | None = None  # What keeps automerge from the open proposal.
    merged: Automerge | None = None  # The earlier proposal, if this run merged it.
    deferred: bool = False  # The forge had no requests left for it.
    cut_short: bool = False  # The forge stopped answering before all was done.
    status: str | None = None  # As in `State.last_status`.
    ended_pulls: tuple[EndedPull, ...] | None = None  # If this run read them.
    reasons: tuple[str, ...] = ()  # Fit for anyone to see.
    private: str = ""  # Script output and the like.
    show_private: bool = False
    fault: Fault | None = None
    tried: bool = True  # False if this run left it alone, so that its history does too.
    seconds: float = field(default=0.0, compare=False)

    @property
    def changed(self) -> list[Member]:
        return [member for member in self.members if member.changed]

    def for_each_member(self, step: Callable[[Member], Member]) -> Result:
        """Puts each member through a step. One that raises drops out, and fails the update."""
        result, members = self, []
        for member in self.members:
            try:
                members.append(step(member))
            except Exception as error:
                result = result._failing_at(member, expected(error))
        return replace(result, members=tuple(members))

    def _failing_at(self, member: Member, error: Error) -> Result:
        reason = f"{member.snapshot.file}: {' '.join(str(error).splitlines())}"
        private = self.private if error.private in self.private else f"{self.private}\n{error.private}".lstrip("\n")
        show_private = member.show_values and (self.show_private or self.outcome is not Outcome.FAILED)
        return replace(self, show_private=show_private).failing(Error(reason, private=private), "fetch")

    def noting(self, *reasons: str) -> Result:
        return replace(self, reasons=(*self.reasons, *map(encodable, reasons)))

    def failing(self, error: Exception, fault: Fault) -> Result:
        error = expected(error)
        failed = replace(self, outcome=Outcome.FAILED, fault=fault, private=encodable(error.private))
        return failed.noting(*str(error).splitlines())


def encodable(text: str) -> str:
    """A file name that isn't UTF-8 holds lone surrogates, which nothing can write."""
    return text.encode(errors="backslashreplace").decode()


def expected(error: Exception) -> Error:
    """Even a bug fails only its own update. Its text could quote data, so that part is private."""
    if isinstance(error, Error):
        return error
    if isinstance(error, OSError) and error.strerror:
        return Error(f"{error.strerror}. Check the disks that hold TMPDIR and the store.", private=str(error))
    details = "".join(traceback.format_exception(error))
    return Error(f"unexpected {type(error).__name__}, which is a bug in autoupdate. Please report it.", private=details)
