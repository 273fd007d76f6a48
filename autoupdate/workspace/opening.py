"""Opens a run's workspace: takes the clone's lock, reaches the remote and the forge, and finds the base."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from autoupdate.base import clock, log
from autoupdate.base.content import digest
from autoupdate.base.errors import Error, SetupError
from autoupdate.forge import Forge, token_from_environment
from autoupdate.git.remote import Remote
from autoupdate.git.repository import Git
from autoupdate.model.options import Options
from autoupdate.snapshot.project import FILE
from autoupdate.store.config import NO_STORE
from autoupdate.workspace.checkout import Checkout, scratch_folder
from autoupdate.workspace.ledger import REF, Ledger
from autoupdate.workspace.whole_run import RunSession, Workspace


@contextmanager
def open_workspace(options: Options) -> Iterator[Workspace]:
    clone, prefix = Git.find(), "autoupdate-"
    with ExitStack() as stack:
        if not options.dry_run:
            _take_turn(clone, stack)
            prefix = f"autoupdate-{digest(str(clone.directory))}-"
            for abandoned in Path(tempfile.gettempdir()).glob(f"{prefix}*"):  # By a run that was killed.
                shutil.rmtree(abandoned, ignore_errors=True)
        scratch, started = stack.enter_context(scratch_folder(prefix)), clock.now()
        remote, forge = _reach_remote(Checkout(clone, scratch), options)
        base = options.base or remote.default_branch or "HEAD"
        commit = _local_base(clone, options) if remote.is_local else _base_on_origin(remote, base)
        remote.fetch([commit, remote.refs.get(REF)])
        session = RunSession(clone, scratch, options, started, remote, forge, Ledger(remote).read(), base, stack)
        workspace = Workspace(session, commit)
        if options.push and not _has_store(workspace):
            raise SetupError(NO_STORE)
        if not options.dry_run and not options.push:
            _warn_of_uncommitted_edits(workspace)
        yield workspace


def _take_turn(clone: Git, stack: ExitStack) -> None:
    from filelock import FileLock, Timeout

    lock = FileLock(clone.directory / "autoupdate.lock")
    try:
        stack.enter_context(lock.acquire(blocking=False))
    except Timeout:
        log.warning("waiting for another run in this clone")
        stack.enter_context(lock)


def _reach_remote(checkout: Checkout, options: Options) -> tuple[Remote, Forge | None]:
    """A dry run makes do with less where it can't reach the forge or origin."""

    @contextmanager
    def needed(what: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if not options.dry_run:
                raise SetupError(str(error)) from None
            log.warning(f"judging without {what}", detail=str(error))

    if options.create_pr and not options.dry_run and not token_from_environment():
        raise SetupError("--create-pr needs a token. Set GITHUB_TOKEN, or try --dry-run.")
    if options.create_pr:
        with needed("pull requests"):
            remote, forge = checkout.connect()
            remote.refresh()
            return remote, forge
    if options.push:
        with needed("origin"):
            remote = checkout.origin()
            remote.refresh()
            return remote, None
    remote = Remote.local(checkout.clone, checkout.shadow)
    remote.refresh()
    return remote, None


def _base_on_origin(remote: Remote, base: str) -> str:
    if commit := remote.tip(base):
        return commit
    missing = "default branch" if base == "HEAD" else f"branch {base}"
    branches = [ref.removeprefix("refs/heads/") for ref in remote.refs if ref.startswith("refs/heads/")]
    others = f", or name another with --base: {', '.join(branches[:10])}" if branches else ""
    raise SetupError(f"origin has no {missing}. Push it{others}.")


def _local_base(clone: Git, options: Options) -> str | None:
    name = options.base or "HEAD"
    commit = clone.resolve(name)
    if not commit and not options.dry_run:
        raise SetupError(f"there is no commit at {name}. Commit your snapshots, or try --dry-run.")
    return commit


def _has_store(workspace: Workspace) -> bool:
    snapshots = workspace.snapshots
    return not snapshots or any(map(workspace.stores.config.has_place_for, snapshots))


def _warn_of_uncommitted_edits(workspace: Workspace) -> None:
    scripts = {s.source.target for s in workspace.snapshots if s.source.kind == "script"}
    paths = ["*.dvc", FILE, *(f":(literal){script}" for script in scripts)]
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    if edits := workspace.clone.fields("status", *options, "--", *paths):
        files = ", ".join(entry[3:] for entry in edits[:5])
        log.warning("uncommitted edits are not used; commit them, or try --dry-run", files=files)
