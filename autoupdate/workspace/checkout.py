"""Everything a command works with: which files it reads, and where it may write."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from autoupdate.base import clock, log, redact
from autoupdate.base.content import digest
from autoupdate.base.errors import Error, SetupError
from autoupdate.forge import Address, Forge, token_from_environment
from autoupdate.forge.address import token_hosts
from autoupdate.git.remote import Remote
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.model.options import Options
from autoupdate.model.state import REF, Ledger
from autoupdate.snapshot.discover import discover
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.project import FILE, Project
from autoupdate.snapshot.update import Update
from autoupdate.store import Stores
from autoupdate.store.config import NO_STORE, StoreConfig

_CREDENTIALS = ("R2_ACCESS_KEY", "R2_SECRET_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class Checkout:
    """The user's working tree, for the commands that look at it or edit it."""

    def __init__(self, clone: Git, scratch: Path) -> None:
        self.clone = clone
        self.scratch = scratch
        self.tree = Tree(clone, None)
        self.uses_real_store = False
        self.forge: Forge | None = None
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
        return Stores(config, shared=self.uses_real_store)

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


class Workspace(Checkout):
    """A run. Its commits are made in a shadow repository, and reach origin or the user's clone only by a push."""

    def __init__(self, clone: Git, scratch: Path, options: Options) -> None:
        super().__init__(clone, scratch)
        self.options = options
        self.uses_real_store = options.publishes
        self.started = clock.now()
        self.remote = self._reach_remote()
        self.base = options.base or self.remote.default_branch or "HEAD"
        self.base_commit = self._find_base()
        self.remote.fetch([self.base_commit, self.remote.refs.get(REF)])
        self.ledger = Ledger(self.remote).read()
        if not options.dry_run:
            self.tree = Tree(self.shadow, self.base_commit)
        if options.push and not self._has_store():
            raise SetupError(NO_STORE)
        if not options.dry_run and not options.push:
            self._warn_of_uncommitted_edits()

    def _reach_remote(self) -> Remote:
        options = self.options
        if options.create_pr and not options.dry_run and not token_from_environment():
            raise SetupError("--create-pr needs a token. Set GITHUB_TOKEN, or try --dry-run.")
        for with_forge in (True, False)[not options.create_pr :] if options.push else ():
            try:
                remote, self.forge = self.connect() if with_forge else (self.origin(), None)
                remote.refresh()
                return remote
            except Error as error:
                if not options.dry_run:
                    raise SetupError(str(error)) from None
                log.warning(f"judging without {'pull requests' if with_forge else 'origin'}", detail=str(error))
        self.forge = None
        remote = Remote.local(self.clone, self.shadow)
        remote.refresh()
        return remote

    def _find_base(self) -> str | None:
        if not self.remote.is_local:
            if commit := self.remote.tip(self.base):
                return commit
            missing = "default branch" if self.base == "HEAD" else f"branch {self.base}"
            branches = [ref.removeprefix("refs/heads/") for ref in self.remote.refs if ref.startswith("refs/heads/")]
            others = f", or name another with --base: {', '.join(branches[:10])}" if branches else ""
            raise SetupError(f"origin has no {missing}. Push it{others}.")
        commit = self.clone.resolve(self.options.base or "HEAD")
        if not commit and not self.options.dry_run:
            raise SetupError(f"there is no commit at {self.base}. Commit your snapshots, or try --dry-run.")
        return commit

    def _has_store(self) -> bool:
        snapshots = [snapshot for update in self.updates for snapshot in update.snapshots]
        own = self.project.settings.store.private_url or any(snapshot.remote for snapshot in snapshots)
        return self.stores.config.has_default() or bool(own)

    def _warn_of_uncommitted_edits(self) -> None:
        scripts = {s.source.target for update in self.updates for s in update.snapshots if s.source.kind == "script"}
        paths = ["*.dvc", FILE, *(f":(literal){script}" for script in scripts)]
        if edits := self.clone.fields(
            "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths
        ):
            files = ", ".join(entry[3:] for entry in edits[:5])
            log.warning("uncommitted edits are not used; commit them, or try --dry-run", files=files)

    @cached_property
    def checked_out_branches(self) -> set[str]:
        return self.clone.checked_out_branches()


def actions_event() -> dict[str, dict[str, object]]:
    with suppress(KeyError, OSError, ValueError):
        return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    return {}


@contextmanager
def _scratch(prefix: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        # Every other temporary file goes inside it too, so that one sweep cleans up after a kill.
        usual, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield Path(folder).resolve()
        finally:
            tempfile.tempdir = usual


@contextmanager
def open_checkout() -> Iterator[Checkout]:
    clone = Git.find()
    with _scratch("autoupdate-") as scratch:
        yield Checkout(clone, scratch)


@contextmanager
def open_workspace(options: Options) -> Iterator[Workspace]:
    clone, prefix = Git.find(), "autoupdate-"
    with ExitStack() as stack:
        if not options.dry_run:
            from filelock import FileLock, Timeout

            lock = FileLock(clone.directory / "autoupdate.lock")
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.warning("waiting for another run in this clone")
                stack.enter_context(lock)
            prefix = f"autoupdate-{digest(str(clone.directory))}-"
            for abandoned in Path(tempfile.gettempdir()).glob(f"{prefix}*"):  # By a run that was killed.
                shutil.rmtree(abandoned, ignore_errors=True)
        yield Workspace(clone, stack.enter_context(_scratch(prefix)), options)
