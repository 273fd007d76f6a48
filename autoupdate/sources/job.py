"""The protocol between the pipeline and a source: a `Job` goes in, and one `Fetched` a snapshot comes out."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from autoupdate.base.content import Content
from autoupdate.base.errors import UpdateError
from autoupdate.snapshot.update import Snapshot

if TYPE_CHECKING:
    from autoupdate.sources.checkouts import ScratchCheckouts

Validator = Mapping[str, str]  # What a source needs to ask "has it changed?" next time. It must hold no secret.


@dataclass(frozen=True)
class Job:
    snapshots: tuple[Snapshot, ...]  # Only scripts fill more than one.
    staging: Path  # An empty folder, removed after the run.
    validator: Validator  # Empty unless the source may answer "unchanged".
    previous: Callable[[], Path | None]  # The version to append to, if there is one. Raises if it can't be read.
    progress: Callable[[int, int | None], None]  # Bytes so far, and in all.
    checkouts: "ScratchCheckouts"
    full: bool = False  # `--full`: reload all of an incremental source.
    started: float = field(default_factory=time.monotonic)

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshots[0]

    @property
    def target(self) -> Path:
        return self.staging / self.snapshot.name

    def seconds_left(self) -> float:
        """Raises once the time is up, so a source calls it in every loop."""
        timeout = max(snapshot.settings.timeout for snapshot in self.snapshots)
        left = timeout - (time.monotonic() - self.started)
        if left <= 0:
            raise UpdateError(f"the fetch timed out after {timeout:g} s. Raise `timeout` if it needs longer.")
        return left


@dataclass(frozen=True)
class Fetched:
    content: Content | None  # None: unchanged since the job's validator.
    validator: Validator = field(default_factory=dict)
    origin: str = ""  # Where the bytes came from in the end, for error messages.
    meta: Mapping[tuple[str | int, ...], Any] = field(default_factory=dict)  # A script's edits to its .dvc file.
    notes: tuple[str, ...] = ()  # Shown to the reviewer.


class Source(Protocol):
    def fetch(self, job: Job) -> Sequence[Fetched | UpdateError]:
        """One result for each of the job's snapshots. Raising `UpdateError` fails them all."""
