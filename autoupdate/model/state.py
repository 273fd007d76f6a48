"""Run state: one JSON file an update, on a ref of its own. Losing it costs time and history, never correctness."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from pydantic import AwareDatetime, BaseModel, ValidationError

from autoupdate.base.errors import UpdateError
from autoupdate.checks.history import Figures, History
from autoupdate.git.remote import Move, Remote
from autoupdate.git.repository import File
from autoupdate.git.tree import Tree

REF = "refs/autoupdate/state"
VERSION = 1
DASHBOARD = "_dashboard"  # No slug has an underscore.
HISTORY_LENGTH = 60
CHANGES_KEPT = 30
_ATTEMPTS = 12


class Seen(BaseModel):
    """A source's validator, and the content that it stands for."""

    md5: str
    settings: str
    downloaded: AwareDatetime
    validator: dict[str, str]


class PastRun(BaseModel):
    time: AwareDatetime
    outcome: str
    seconds: float
    error: str | None = None


class Automerge(BaseModel):
    """A pull request that a run merged."""

    time: AwareDatetime
    number: int
    url: str
    accepted: bool = False  # It had holds, and a person accepted them.
    versions: dict[str, str] = {}  # The MD5s that it brought to the base, by snapshot key.


class EndedPull(BaseModel):
    """A merged or closed pull request, kept so that the forge need not be asked about it again."""

    number: int
    branch: str
    time: AwareDatetime
    merged: bool
    trailers: str = ""


class Message(BaseModel):
    """A notification that could not be sent yet."""

    time: AwareDatetime
    event: str
    text: str
    recipient: str = ""  # Says which one it is for. Never its URL, which may be a secret.
    marker: str = ""  # For a comment on the dashboard.


class State(BaseModel):
    version: int = VERSION
    history: list[PastRun] = []
    last_complete: AwareDatetime | None = None
    last_change: AwareDatetime | None = None
    first_run: AwareDatetime | None = None
    changes: list[AwareDatetime] = []  # When the source last changed, oldest first.
    settings: str = ""  # The update's fingerprint when it last ran.
    failures: int = 0
    failing_since: AwareDatetime | None = None
    fault: str | None = None
    announced: str | None = None  # The last alert that went out, until the update recovers.
    alerts: int = 0  # How many have gone out, which tells a new one from a repeat.
    announced_stale: AwareDatetime | None = None  # The start of the silence that the last stale alert was about.
    unsent: list[Message] = []
    waiting: bool = False
    waiting_since: AwareDatetime | None = None
    held: bool = False
    holds: list[str] = []  # Of the open proposal, until a person accepts them.
    waits_for: str | None = None  # What keeps automerge from the open proposal. It completes "Automerge waits for".
    deferred_since: AwareDatetime | None = None  # New data is waiting for the forge's request budget.
    last_automerge: Automerge | None = None
    number: int | None = None  # Of the open pull request, or of the dashboard.
    url: str | None = None
    last_number: int | None = None  # Of the latest pull request, open or not.
    last_status: str | None = None  # The head of the open pull request, and the status that it is known to have.
    ended_pulls: list[EndedPull] | None = None  # Those that can still refuse a version. None until they are read.
    files: list[str] = []  # Its .dvc files, so that one which can no longer be parsed still fails it.
    seen: dict[str, Seen] = {}
    accepted: dict[str, History] = {}  # The figures of the versions that reached the base, by snapshot.
    proposed: dict[str, Figures] = {}  # Those of the last proposal, until it does.

    @property
    def last_run(self) -> PastRun | None:
        return self.history[-1] if self.history else None


StateEdit = Callable[[State], State]


class _Version(BaseModel):
    version: int


class Ledger:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._commit: str | None = None
        self._files: dict[str, bytes] = {}

    def read(self) -> "Ledger":
        """As of the remote's last refresh."""
        commit = self._remote.refs.get(REF)
        if commit != self._commit:
            self._remote.fetch([commit])
            tree = Tree(self._remote.git, commit)
            self._commit, self._files = commit, tree.read(tree.paths) if commit else {}
        return self

    def reread(self) -> None:
        self._remote.refresh()
        self.read()

    def __getitem__(self, slug: str) -> State:
        with suppress(KeyError, ValidationError):
            if not self._is_newer(slug):
                return State.model_validate_json(self._files[f"{slug}.json"])
        return State()

    def _is_newer(self, slug: str) -> bool:
        with suppress(KeyError, ValidationError):
            return _Version.model_validate_json(self._files[f"{slug}.json"]).version > VERSION
        return False

    def save(self, changes: Mapping[str, StateEdit]) -> None:
        """If another writer got there first, the changes are made again on what it wrote."""
        problem = ""
        for attempt in range(_ATTEMPTS):
            self.read()
            states = {slug: change(self[slug]) for slug, change in changes.items() if not self._is_newer(slug)}
            changed = {slug: state for slug, state in states.items() if state != self[slug]}
            if not changed:
                return
            files = self._files | {
                f"{slug}.json": state.model_dump_json(indent=1).encode() for slug, state in changed.items()
            }
            # No parent, so that the ref stays small for ever.
            commit = self._remote.git.commit([], {name: File(data) for name, data in files.items()}, "Record runs\n")
            if not (refused := self._remote.push([Move(REF, self._commit, commit)])):
                self._commit, self._files = commit, files
                return
            problem = refused[REF]
            time.sleep(random.uniform(0.05, 0.2 * (attempt + 1)))
            self._remote.refresh()
            if self._remote.refs.get(REF) == self._commit and attempt >= 2:
                break
        raise UpdateError(problem)
