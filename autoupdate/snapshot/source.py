"""Works out where a snapshot's data comes from, by asking each kind of source in turn."""

from functools import partial
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.update import Snapshot, Source
from autoupdate.sources import KINDS, Block, SourceKind, default_script

_URL_PLACES: tuple[Place, ...] = (("meta", "origin", "url_download"), ("deps", 0, "path"))
_NEVER_IGNORED = ("link", "extract", "tls")  # On a source that lacks them, they would pass for being in force.


def source_of(document: Document, place: Place, settings: Settings, tree: Tree) -> Source:
    where = partial(document.where, *place)
    url, url_place = _url(document, place, settings)
    block = Block(settings, bool(settings.source_keys), url, document.path, where, tree)
    if settings.cwd:
        inside(where("cwd"), settings.cwd)
    for kind in KINDS.values():
        if match := kind.recognise(block):
            _refuse_foreign_keys(document, place, kind)
            private = match.private or bool(kind.secret_names(settings))
            return Source(kind.name, match.target, match.shared_as or document.path, private)
    if url:
        raise UpdateError(
            f"{document.where(*url_place)}: the URL must start with https://, http://, ftp://, s3:// or r2://."
        )
    raise UpdateError(f"{where()}: no source. Set `url` or `script`, or add {default_script(document.path)}.")


def _url(document: Document, place: Place, settings: Settings) -> tuple[str, Place]:
    if settings.source_keys:
        return settings.url or "", (*place, "url")
    for url_place in _URL_PLACES:
        if url := document.get(*url_place):
            return str(url).strip(), url_place
    return "", place


def _refuse_foreign_keys(document: Document, place: Place, kind: SourceKind[Any]) -> None:
    for key in _NEVER_IGNORED:
        if document.get(*place, key) and key not in kind.settings.model_fields:
            raise UpdateError(f"{document.where(*place, key)}: a {kind.name} source has no `{key}`. Remove it.")


def find_input(tree: Tree, snapshot: Snapshot, name: str) -> str:
    """An input's .dvc file or untracked path, looked for beside the snapshot and then from the root."""
    for folder in (snapshot.folder, ""):
        path = inside("`inputs`", folder, name)
        if path in (snapshot.path, snapshot.place):
            return snapshot.file
        if tree.has(f"{path}.dvc"):
            return f"{path}.dvc"
        if tree.has(path) or (tree.git.root / path).exists():
            return path
    raise UpdateError(f"the input {name} is neither a snapshot nor a path on this machine. Correct `inputs`.")
