"""What passes between the run and a source: a `Job` goes in, and one `Fetched` per snapshot comes out."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from autoupdate.base.content import Content
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import excerpt
from autoupdate.sources.deadline import Deadline

if TYPE_CHECKING:
    from autoupdate.snapshot.update import Snapshot
    from autoupdate.sources.checkouts import ScratchCheckouts

Validator = Mapping[str, str]  # What a source needs to ask "has it changed?" next time. It must hold no secret.
Progress = Callable[[int, int | None], None]  # Told the bytes so far, and in all.
_NAMES_LISTED = 15


class Job(Struct, frozen=True, dict=True):
    snapshots: tuple[Snapshot, ...]  # Only scripts fill more than one.
    staging: Path  # An empty folder, which is removed afterwards.
    validator: Validator  # Empty unless the source may answer "unchanged".
    previous: Callable[[], Path | None]  # The version to append to, if there is one. Raises if it can't be read.
    progress: Progress
    checkouts: ScratchCheckouts
    full: bool = False  # `--full`: reload all of an incremental source.
    upload: Path | None = None  # The file that `put` was given.
    remembered: Validator = {}  # The last validator, even where it is too old to send.

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshots[0]

    @property
    def target(self) -> Path:
        return self.staging / self.snapshot.name

    @cached_property
    def deadline(self) -> Deadline:
        """It starts when the source first looks at it."""
        return Deadline(max(snapshot.settings.timeout for snapshot in self.snapshots))

    @property
    def shows_names(self) -> bool:
        """Whether a message, which anyone may come to read, may hold names that come from the data."""
        return self.snapshot.shows_values(private_repository=False)

    def settings[S](self, section: type[S]) -> S:
        """The block's settings, typed as the source's own."""
        assert isinstance(self.snapshot.settings, section)
        return self.snapshot.settings

    def failure(self, message: str, names: list[str]) -> UpdateError:
        """An error that lists links, members or fields. Those come from the data, so they are as private as it is."""
        listed = [excerpt(name, 200) for name in names[:_NAMES_LISTED]]
        if len(names) > _NAMES_LISTED:
            listed.append(f"and {len(names) - _NAMES_LISTED:,} more")
        if listed and self.shows_names:
            return UpdateError(f"{message} Found: {', '.join(listed)}.")
        return UpdateError(message, private="\n".join(listed))


class Fetched(Struct, frozen=True):
    content: Content | None  # None: unchanged since the job's validator.
    validator: Validator = {}
    origin: str = ""  # Where the bytes came from in the end, for error messages.
    meta: Mapping[tuple[str | int, ...], Any] = {}  # A script's edits to its .dvc file.
    notes: tuple[str, ...] = ()  # Shown to the reviewer.
    address: str = ""  # What a link or a dated address led to, for the pull request.
    mode: Literal["append", "replace"] | None = None  # Overrules the setting of that name.
    key: tuple[str, ...] = ()  # To append by, where the settings name none.
