"""Works out where a snapshot's data comes from."""

import posixpath
import re

from autoupdate.base import variables
from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.update import Snapshot, Source

_URL_PLACES: tuple[Place, ...] = (("meta", "origin", "url_download"), ("deps", 0, "path"))


def source_of(document: Document, block: Place, settings: Settings, tree: Tree) -> Source:
    file = document.path
    folder, name = posixpath.split(file)
    default_script = posixpath.join(folder, name.partition(".")[0] + ".py")
    if settings.manual:
        return Source("manual", "", file, private=True)
    if settings.sql:
        return Source("sql", settings.sql.url, file, private=True)
    if settings.api:
        return Source("api", settings.api.url, file, _is_private(settings.api.url, settings))
    if settings.cwd:
        inside(document.where(*block, "cwd"), settings.cwd)
    if settings.command:
        return Source("command", settings.command, file, private=bool(settings.env))
    if settings.script or (not settings.url and tree.has(default_script)):
        where = document.where(*block, "script")
        script = inside(where, folder, settings.script) if settings.script else default_script
        if not tree.has(script):
            raise UpdateError(f"{where}: the script {script} is missing. Commit it; its path starts at the .dvc file.")
        return Source("script", script, f"{script} in {settings.cwd}", private=bool(settings.env))
    places = [(*block, "url")] if settings.url else [place for place in _URL_PLACES if document.get(*place)]
    if not places:
        raise UpdateError(f"{document.where(*block)}: no source. Set `url` or `script`, or add {default_script}.")
    url = settings.url or str(document.get(*places[0])).strip()
    if url.lower().startswith(("s3://", "r2://")):
        return Source("bucket", url, file, private=True)
    if not url.lower().startswith(("http://", "https://", "${")):
        raise UpdateError(f"{document.where(*places[0])}: the URL must start with https://, http://, s3:// or r2://.")
    return Source("url", url, file, _is_private(url, settings))


def _is_private(url: str, settings: Settings) -> bool:
    return bool(variables.names(url) or settings.headers or settings.auth or re.search(r"://[^/]*@", url))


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
