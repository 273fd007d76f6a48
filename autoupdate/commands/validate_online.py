"""`validate --online`: tries the stores' keys and the forge's token."""

from collections.abc import Iterator
from pathlib import Path

from autoupdate.base.content import md5_of_bytes
from autoupdate.base.errors import Error, UpdateError
from autoupdate.commands.validate import Problem
from autoupdate.forge import token_from_environment
from autoupdate.store.backend import Backend, key_of
from autoupdate.store.bucket import Bucket
from autoupdate.workspace.checkout import Checkout


def online(checkout: Checkout) -> Iterator[Problem]:
    for check in (_try_stores, _try_forge):
        try:
            yield from check(checkout)
        except Error as error:
            yield Problem("error", str(error))


def _try_stores(checkout: Checkout) -> Iterator[Problem]:
    stores: dict[str, tuple[Backend, bool]] = {}
    for snapshot in checkout.snapshots:
        if not snapshot.in_git:
            backend = checkout.stores.backend(snapshot)
            stores[backend.url] = (backend, snapshot.flat)
    if not stores and (default := checkout.stores.config.default()):
        stores[""] = (checkout.stores.config.open(default), False)
    for number, (backend, flat) in enumerate(stores.values()):
        # The empty object is the one that is harmless to leave behind.
        probe, md5 = checkout.scratch / f"probe-{number}", md5_of_bytes(b"")
        probe.touch()
        _try_parts(backend, key_of(md5, flat), probe, md5)
        backend.put(key_of(md5, flat), probe, md5)
        if not backend.get(key_of(md5, flat), checkout.scratch / "echo"):
            yield Problem("error", f"the store {backend.url} can be written but not read. Give its keys read access.")


def _try_parts(backend: Backend, key: str, probe: Path, md5: str) -> None:
    """Large files go to a bucket in parts, which takes other calls and other rights."""
    if isinstance(backend, Bucket):
        backend.put(key, probe, md5, in_parts=True)


def _try_forge(checkout: Checkout) -> Iterator[Problem]:
    if not token_from_environment():
        raise UpdateError("there is no token to try. Set GITHUB_TOKEN.")
    remote, forge = checkout.connect()
    remote.refresh()
    if not any(ref.startswith("refs/heads/") for ref in remote.refs):
        raise UpdateError("origin is empty, so the token can't be tried yet. Commit and push, then validate again.")
    remote.check_push_right()
    forge.check_pull_right()
    if checkout.project.settings.dashboard and not forge.repository.get("has_issues", True):
        yield Problem("warning", "issues are switched off, so there is no dashboard and no alert. Set `notify_urls`.")
