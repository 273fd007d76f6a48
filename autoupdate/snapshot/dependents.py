"""What reads a snapshot, and so changes when it is overwritten in place."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.update import Output, Snapshot

DATED_FOLDER = re.compile(r"\d{4}-\d\d-\d\d")
_NOT_READERS = [
    f":!*{name}"
    for name in (".dvc", ".gitignore", ".gitattributes", ".dvcignore", "dvc.lock", "dvc.yaml", "autoupdate.toml")
]


class Stage(Struct, frozen=True):
    name: str
    deps: frozenset[str]
    outs: frozenset[str]


def stages_in(tree: Tree) -> list[Stage]:
    """dvc.lock is read too, since it has the paths that dvc.yaml's templates stand for."""
    files = tree.read(sorted(path for path in tree.paths if posixpath.basename(path) in ("dvc.yaml", "dvc.lock")))
    definitions: dict[str, dict[str, Any]] = {}
    for path, source in files.items():
        with suppress(UpdateError):
            found = Document(path, source).get("stages")
            definitions[path] = {name: stage for name, stage in _items(found) if isinstance(stage, dict)}
    stages = []
    for path, defined in definitions.items():
        pipeline = posixpath.join(posixpath.dirname(path), "dvc.yaml")
        for name, stage in defined.items():
            written = definitions.get(pipeline, {}).get(name.partition("@")[0], {})
            folder = posixpath.join(posixpath.dirname(path), str(written.get("wdir") or "."))
            deps, outs = (frozenset(_paths(folder, stage.get(key))) for key in ("deps", "outs"))
            stages.append(Stage(f"{pipeline}:{name}", deps, outs))
    return stages


def _items(mapping: Any) -> list[tuple[str, Any]]:
    return list(mapping.items()) if isinstance(mapping, dict) else []


def _paths(folder: str, entries: Any) -> Iterator[str]:
    for entry in entries if isinstance(entries, list) else ():
        path = entry
        if isinstance(entry, dict):
            path = entry.get("path") or next(iter(entry), "")
        yield posixpath.normpath(posixpath.join(folder, str(path)))


def overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def dependents(tree: Tree, snapshots: Sequence[Snapshot]) -> dict[str, tuple[str, ...]]:
    """Stages, followed through their outputs, and then files that name the data; by snapshot key."""
    if not snapshots:
        return {}
    stages = stages_in(tree)
    mentions = tree.read(tree.containing({snapshot.name for snapshot in snapshots}, ".", *_NOT_READERS))
    texts = {path: source.decode(errors="replace") for path, source in mentions.items()}
    found = {}
    for snapshot in snapshots:
        readers = [
            path
            for path, text in texts.items()
            if path not in (snapshot.source.target, snapshot.path) and _reads(tree, path, text, snapshot)
        ]
        found[snapshot.key] = (*_downstream(stages, snapshot.path), *readers)
    return found


def _downstream(stages: list[Stage], path: str) -> list[str]:
    reached: list[Stage] = []
    changed = [path]
    for current in changed:
        for stage in stages:
            if stage not in reached and any(overlap(current, dep) for dep in stage.deps):
                reached.append(stage)
                changed += sorted(stage.outs)
    return list(dict.fromkeys(stage.name for stage in reached))


def _reads(tree: Tree, path: str, text: str, output: Output) -> bool:
    """A mention counts unless it means a namesake elsewhere, or another dated version."""
    lines = list(_mentions(text, output))
    version = posixpath.basename(output.folder)
    if not lines or any(version in line for line in lines):
        return bool(lines)
    others = {posixpath.basename(posixpath.dirname(file)) for file in _dated_versions(tree, output)} - {version}
    is_dated = bool(others or DATED_FOLDER.fullmatch(version))
    if is_dated and all(DATED_FOLDER.search(line) for line in lines):
        return False
    # The version may be in a constant, or be that of the reader's own folder.
    for place in (text, path):
        if version in place:
            return True
        if any(other in place for other in others):
            return False
    return True


def _mentions(text: str, output: Output) -> Iterator[str]:
    """The lines that name the data, less those whose folders show that they mean another file."""
    if output.name not in text:
        return
    for mention in re.finditer(rf"(?<![\w.-]){re.escape(output.name)}(?![\w-]|\.\w)", text):
        before = text[max(0, mention.start() - 200) : mention.start()].rpartition("\n")[2]
        after = text[mention.end() : mention.end() + 200].partition("\n")[0]
        folders = [folder for folder in re.split(r"[^\w./-]", before)[-1].split("/") if folder.strip(".")]
        if any(_end_alike(folders, path.split("/")[:-1]) for path in (output.path, output.place)):
            yield f"{before} {after}"


def _end_alike(one: list[str], other: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def _dated_versions(tree: Tree, output: Output) -> list[str]:
    """The same .dvc file in each dated folder beside its own."""
    parent, name = posixpath.dirname(output.folder), posixpath.basename(output.file)
    sibling = re.compile(re.escape(posixpath.join(parent, "")) + f"{DATED_FOLDER.pattern}/{re.escape(name)}")
    return [path for path in tree.paths if sibling.fullmatch(path)] if output.folder else []


def in_dated_folder(file: str) -> bool:
    return bool(DATED_FOLDER.fullmatch(posixpath.basename(posixpath.dirname(file))))


def newer_version(tree: Tree, output: Output) -> str | None:
    """The same file in a sibling folder with a later date."""
    if not in_dated_folder(output.file):
        return None
    return max((path for path in _dated_versions(tree, output) if path > output.file), default=None)
