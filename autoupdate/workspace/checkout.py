"""Everything a command works with: which files it reads, and where it may write."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from autoupdate.base import log, redact
from autoupdate.base.content import Pointer
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Address, Forge, token_from_environment
from autoupdate.forge.address import token_hosts
from autoupdate.git.remote import Remote
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.model.options import Options
from autoupdate.snapshot.discover import discover
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.project import Project
from autoupdate.snapshot.update import Output, Update
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.store import Stores
from autoupdate.store.config import StoreConfig
from autoupdate.workspace.ledger import Ledger

_CREDENTIALS = ("R2_ACCESS_KEY", "R2_SECRET_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SWEEPS = 3  # After an interrupt, work under way may add a file while its folder is being removed.


class Checkout:
    """The user's working tree, for the commands that look at it or edit it."""

    def __init__(
        self,
        clone: Git,
        scratch: Path,
        tree: Tree | None = None,
        forge: Forge | None = None,
        *,
        uses_real_store: bool = False,
    ) -> None:
        self.clone = clone
        self.scratch = scratch
        self.tree = tree or Tree(clone, None)
        self.uses_real_store = uses_real_store
        self.forge = forge
        for name in _CREDENTIALS:
            redact.register(os.environ.get(name))

    @cached_property
    def project(self) -> Project:
        return Project(self.tree)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.tree, self.project.settings)

    @cached_property
    def updates(self) -> list[Update]:
        updates = discover(self.tree, self.project)
        if absent := self.tree.outside_sparse_checkout("*.dvc"):
            log.warning("this sparse checkout hides .dvc files; `git sparse-checkout add` shows them", first=absent[0])
        # Even those of sources that don't run now, since stored data may echo them.
        for name in {name for update in updates for each in update.snapshots for name in each.settings.variables}:
            redact.register(os.environ.get(name))
        return updates

    @cached_property
    def stores(self) -> Stores:
        config = StoreConfig(self.tree, self.project.settings.store, self.clone.directory, self.scratch)
        return Stores(
            config,
            shared=self.uses_real_store,
            history=lambda: self.shadow,
            outputs=lambda: [snapshot for update in self.updates for snapshot in update.snapshots],
        )

    @cached_property
    def shadow(self) -> Git:
        return self.clone.shadow(self.scratch / "git")

    @cached_property
    def private_repository(self) -> bool:
        if self.forge:
            return bool(self.forge.repository["private"])
        return bool(actions_event().get("repository", {}).get("private"))

    def origin(self, api_url: str | None = None) -> Remote:
        remote = Remote.origin(self.shadow)
        if token := token_from_environment():
            remote.authenticate(token, token_hosts(api_url))
        return remote

    def connect(self) -> tuple[Remote, Forge]:
        address = Address.find(Remote.origin(self.shadow).url)
        return self.origin(address.api_url), Forge(address, token_from_environment())


@dataclass(frozen=True)
class RunSession:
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

    def at(self, base_commit: str) -> "Workspace":
        """The same run, reading a newer commit of the base."""
        return self if base_commit == self.base_commit else Workspace(self._session, base_commit)

    @cached_property
    def shadow(self) -> Git:
        return self.remote.git

    @cached_property
    def checked_out_branches(self) -> set[str]:
        return self.clone.checked_out_branches()

    @cached_property
    def checkouts(self) -> ScratchCheckouts:
        """Where scripts run. None of them outlives the run."""
        checkouts = ScratchCheckouts(
            self.tree,
            self.shadow,
            self.project.settings,
            self.scratch,
            at_once=self.options.scripts_at_once,
            claimed=[snapshot for update in self.updates for snapshot in update.snapshots],
            stored=self._stored,
        )
        self._session.cleanup.callback(checkouts.close)
        return checkouts

    def needed_version(self, output: Output, pointer: Pointer | None) -> Path | None:
        """A stored version that a source or an append can't do without."""
        if not pointer:
            return None
        if content := self.stores.load(output, pointer):
            return content.path
        raise UpdateError(
            f"the version {pointer.md5} of {output.path} is needed but can't be read. Upload it with `dvc push`."
        )

    def _stored(self, file: str) -> list[tuple[Output, Path | None]]:
        outputs = self.layout.outputs(Document(file, self.tree.read([file])[file]))
        return [(output, self.needed_version(output, output.pointer)) for output in outputs]


def actions_event() -> dict[str, dict[str, object]]:
    with suppress(KeyError, OSError, ValueError):
        return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    return {}


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    usual = tempfile.tempdir
    folder = tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
    # Every other temporary file goes inside it too, so that one sweep cleans up after a kill.
    tempfile.tempdir = folder.name
    try:
        yield Path(folder.name).resolve()
    finally:
        for _ in range(_SWEEPS):
            folder.cleanup()
        tempfile.tempdir = usual


@contextmanager
def open_checkout() -> Iterator[Checkout]:
    clone = Git.find()
    with scratch_folder("autoupdate-") as scratch:
        yield Checkout(clone, scratch)
