"""What runs remember of an update. Losing it costs time and history, never correctness."""

from pydantic import AwareDatetime, BaseModel

from autoupdate.checks.history import Figures, History

VERSION = 1
DASHBOARD = "_dashboard"  # No slug has an underscore.
HISTORY_LENGTH = 60
CHANGES_KEPT = 30
ONLY_TIME = "the next run"  # How `waits_for` starts where nobody has to do anything.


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
    why_held: list[str] = []  # The first few holds in words, with nothing private in them.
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

    def end_proposal(self) -> None:
        self.waiting, self.held, self.holds, self.why_held = False, False, [], []
        self.number = self.url = self.waiting_since = self.waits_for = None
