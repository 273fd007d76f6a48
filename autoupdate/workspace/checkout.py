"""The files, settings and stores that a command works with."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from autoupdate.base import log, redact
from autoupdate.forge import Address, Forge, token_from_environment
from autoupdate.forge.address import token_hosts
from autoupdate.git.remote import Remote
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.discover import discover
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.project import Project
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.store import Stores
from autoupdate.store.config import StoreConfig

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

    @property
    def snapshots(self) -> list[Snapshot]:
        return [snapshot for update in self.updates for snapshot in update.snapshots]

    @cached_property
    def stores(self) -> Stores:
        config = StoreConfig(self.tree, self.project.settings.store, self.clone.directory, self.scratch)
        return Stores(
            config,
            shared=self.uses_real_store,
            history=lambda: self.shadow,
            outputs=lambda: self.snapshots,
        )

    @cached_property
    def shadow(self) -> Git:
        return self.clone.shadow(self.scratch / "git")

    @cached_property
    def private_repository(self) -> bool:
        if self.forge:
            return bool(self.forge.repository["private"])
        return bool(actions_event().get("repository", {}).get("private"))

    @cached_property
    def checked_out_branches(self) -> set[str]:
        return self.clone.checked_out_branches()

    def origin(self) -> Remote:
        return _with_token(Remote.origin(self.shadow), None)

    def connect(self) -> tuple[Remote, Forge]:
        remote = Remote.origin(self.shadow)
        address = Address.find(remote.url)
        return _with_token(remote, address.api_url), Forge(address, token_from_environment())


def _with_token(remote: Remote, api_url: str | None) -> Remote:
    if token := token_from_environment():
        remote.authenticate(token, token_hosts(api_url))
    return remote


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
