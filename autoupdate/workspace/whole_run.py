"""All that a run works with. The pipeline hands each stage its part, and `make lint` checks that none takes more."""

from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from autoupdate.forge import Forge
from autoupdate.git.remote import Remote
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.model.options import Options
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.update import Output
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.ledger import Ledger


class RunSession(Struct, frozen=True):
    """What stays the same through a run, even when its own merges move the base."""

    clone: Git
    scratch: Path
    options: Options
    started: datetime
    remote: Remote
    forge: Forge | None
    ledger: Ledger
    base: str
    cleanup: ExitStack  # Unwinds before the scratch folder goes.


class Workspace(Checkout):
    """A run's view of one commit of the base. What it commits reaches origin or the user's clone only by a push."""

    def __init__(self, session: RunSession, base_commit: str | None) -> None:
        options = session.options
        tree = None if options.dry_run else Tree(session.remote.git, base_commit)
        super().__init__(session.clone, session.scratch, tree, session.forge, uses_real_store=options.publishes)
        self._session = session
        self.options = options
        self.started = session.started
        self.remote = session.remote
        self.ledger = session.ledger
        self.base = session.base
        self.base_commit = base_commit

    def at(self, base_commit: str) -> Workspace:
        """The same run, reading a newer commit of the base."""
        return self if base_commit == self.base_commit else Workspace(self._session, base_commit)

    @cached_property
    def shadow(self) -> Git:
        return self.remote.git

    @cached_property
    def checkouts(self) -> ScratchCheckouts:
        """Where scripts run. None of them outlives the run."""
        checkouts = ScratchCheckouts(
            self.tree,
            self.shadow,
            self.project.settings,
            self.scratch,
            at_once=self.options.scripts_at_once,
            claimed=self.snapshots,
            stored=self._stored,
        )
        self._session.cleanup.callback(checkouts.close)
        return checkouts

    def _stored(self, file: str) -> list[tuple[Output, Path | None]]:
        outputs = self.layout.outputs(Document(file, self.tree.read([file])[file]))
        return [(output, self.stores.needed(output, output.pointer)) for output in outputs]
