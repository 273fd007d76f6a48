"""Finds the update or snapshot that a person named on the command line."""

import os
from difflib import get_close_matches
from pathlib import Path

from autoupdate.base.content import pointer_of
from autoupdate.base.errors import SetupError
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.update import Output, Snapshot, Source, Update, slug_of
from autoupdate.workspace.checkout import Checkout


def from_root(checkout: Checkout, path: str | Path) -> str:
    """A path as typed, in the form that git uses."""
    absolute = Path(path).absolute()
    return Path(os.path.relpath(absolute.parent.resolve() / absolute.name, checkout.clone.root.resolve())).as_posix()


def find_update(checkout: Checkout, name: str) -> Update:
    for matches in (lambda update: update.name == name, lambda update: update.slug == slug_of(name)):
        if found := next(filter(matches, checkout.updates), None):
            return found
    path = from_root(checkout, name)
    for update in checkout.updates:
        if {path, f"{path}.dvc"} & set(update.files):
            return update
    nearest = get_close_matches(name, [update.name for update in checkout.updates], n=1)
    where = " If it is new, commit and push it, or try --dry-run." if checkout.tree.commit else ""
    advice = f"Did you mean {nearest[0]!r}?" if nearest else "`autoupdate list` shows the names."
    raise SetupError(f"there is no update or snapshot called {name!r}. {advice}{where}")


def snapshots_in(checkout: Checkout, document: Document) -> list[Snapshot]:
    """Of any .dvc file. One that is not opted in has the default settings, and counts as private."""
    opted_in = [snapshot for snapshot in checkout.snapshots if snapshot.file == document.path]
    return opted_in or [_with_defaults(checkout, out, private=True) for out in checkout.layout.outputs(document)]


def _with_defaults(checkout: Checkout, output: Output, *, private: bool) -> Snapshot:
    defaults = {key: value for key, value in checkout.project.settings.defaults.items() if key != "mode"}
    settings = Settings.model_validate(defaults | {"name": output.file})
    return Snapshot(**vars(output), settings=settings, source=Source("manual", "", "", private))


def _tracked_data(checkout: Checkout, path: str) -> Snapshot | None:
    """A file or folder in git that has no .dvc file, as the snapshot that `add` would make of it."""
    if path == "." or path.startswith("../") or not (pointer := pointer_of(checkout.tree.data(path))):
        return None
    file = f"{path}.dvc"
    output = Output(file, 0, file, path, path, pointer, remote=None, public=None, flat=False, in_git=True)
    return _with_defaults(checkout, output, private=False)


def find_snapshots(checkout: Checkout, name: str, *, any_dvc_file: bool = False) -> list[Snapshot]:
    """By its .dvc file, by its data's path, or by the name of its update.

    With `any_dvc_file` it need not be opted in, and may even be a plain file in git.
    """
    for path in (from_root(checkout, name), name):
        found = [s for s in checkout.snapshots if path in (s.file, s.key, s.path, s.place)]
        if found:
            return found
    file = from_root(checkout, name).removesuffix(".dvc") + ".dvc"
    if any_dvc_file and file in checkout.tree.paths:
        for source in checkout.tree.read([file]).values():
            return snapshots_in(checkout, Document(file, source))
    is_update = any(update.slug == slug_of(name) for update in checkout.updates)
    if any_dvc_file and not is_update and (tracked := _tracked_data(checkout, from_root(checkout, name))):
        return [tracked]
    update = find_update(checkout, name)
    if update.errors:
        raise SetupError("\n".join(update.errors))
    return list(update.snapshots)


def find_snapshot(checkout: Checkout, name: str, *, any_dvc_file: bool = False) -> Snapshot:
    snapshots = find_snapshots(checkout, name, any_dvc_file=any_dvc_file)
    if len(snapshots) > 1:
        raise SetupError(f"{name!r} is several snapshots. Name one of {', '.join(s.path for s in snapshots)}.")
    return snapshots[0]
