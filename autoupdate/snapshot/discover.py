"""Finds the opted-in `.dvc` files and groups them into updates. A mistake fails its own update only."""

import codecs
import os
import posixpath
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot import broken, private_inputs
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.fields import BLOCK_PLACES, SPELLINGS, block_place, name_in
from autoupdate.snapshot.group_settings import TIMING_KEYS, GroupSettings
from autoupdate.snapshot.ignored import dvc_ignored, globs
from autoupdate.snapshot.outputs import Layout, flag, inside
from autoupdate.snapshot.problems import explain
from autoupdate.snapshot.project import Project, layered
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.source import source_of
from autoupdate.snapshot.update import Privacy, Snapshot, Update, slug_of

# git finds no word in a UTF-16 file. It takes these bytes as a pattern because we run it in the C locale.
_UTF16_MARKS = (os.fsdecode(codecs.BOM_UTF16_LE), os.fsdecode(codecs.BOM_UTF16_BE))


class _Group(Struct):
    files: list[str] = []
    blocks: list[tuple[Document, Place]] = []
    snapshots: list[Snapshot] = []
    errors: list[str] = []
    nameless: bool = False


def discover(tree: Tree, project: Project) -> list[Update]:
    return _Discovery(tree, project).updates()


class _Discovery:
    def __init__(self, tree: Tree, project: Project) -> None:
        self.tree = tree
        self.project = project
        self.layout = Layout(tree, project.settings)
        self.groups: dict[str, _Group] = defaultdict(_Group)
        self.excluded = globs(project.settings.exclude, project.where(("exclude",)))

    def updates(self) -> list[Update]:
        self._group_files()
        for name, group in self.groups.items():
            for document, place in group.blocks:
                try:
                    group.snapshots += self._snapshots(name, document, place)
                except UpdateError as error:
                    group.errors.append(str(error))
        self._check_clashes()
        levels = private_inputs.inherited(
            self.tree, [each for group in self.groups.values() for each in group.snapshots]
        )
        return [self._update(name, group, levels) for name, group in sorted(self.groups.items())]

    def _group_files(self) -> None:
        paths = self.tree.containing([*SPELLINGS, *_UTF16_MARKS], "*.dvc", any_case=True, binary=True)
        sources, unreadable = self._read(paths), {}
        for path, source in sources.items():
            try:
                self._read_block(Document(path, source))
            except UpdateError as error:
                unreadable[path] = str(error)
        known = list(self.groups)
        for path, problem in unreadable.items():
            if not broken.mentions_block(sources[path]):
                continue
            for name in broken.updates_of(self.tree, path, sources[path], known) or [path]:
                group = self.groups[name]
                group.files.append(path)
                group.errors.append(problem)
                group.nameless = True

    def _read(self, paths: Collection[str]) -> dict[str, bytes]:
        """Less those that are ignored or excluded."""
        unseen = dvc_ignored(self.tree, paths)
        return self.tree.read(sorted(p for p in paths if p not in unseen and not self.excluded.match_file(p)))

    def _read_block(self, document: Document) -> None:
        if (place := block_place(document)) is None:
            _refuse_stray_block(document)
            return
        if all(document.has(*place) for place in BLOCK_PLACES):
            raise UpdateError(f"{document.where('autoupdate')}: there are two `autoupdate` blocks. Keep one.")
        if not (name := name_in(document, place)):
            raise UpdateError(f"{document.where(*place)}: the block has no name. Add `name: ...` below it, indented.")
        self.groups[name].blocks.append((document, place))
        self.groups[name].files.append(document.path)

    def _snapshots(self, name: str, document: Document, place: Place) -> list[Snapshot]:
        block = document.get(*place)

        def where(key: Place) -> str:
            in_toml = key and key[0] not in block and key[0] in self.project.shared(name)
            return self.project.where(("updates", name, *key)) if in_toml else document.where(*place, *key)

        try:
            settings = Settings.model_validate(layered(self.project.shared(name), block))
        except ValidationError as error:
            raise UpdateError("\n".join(explain(error, Settings, where))) from None
        source = source_of(document, place, settings, self.tree)
        documents = [document, *self._claimed(document, settings, where(("also",)))]
        outputs = [(each, output) for each in documents for output in self.layout.outputs(each)]
        if len(outputs) > 1 and not source.runs_code and source.kind != "manual":
            raise UpdateError(f"{document.where('outs')}: one {source.kind} can't fill several outputs. Use a script.")
        for each, output in outputs:
            if not output.in_git and flag(each, "outs", output.index, "push") is False:
                raise UpdateError(
                    f"{each.where('outs', output.index, 'push')}: with `push: false` the data would not reach "
                    "the store, and nobody could follow the pointer. Remove that line."
                )
        return [Snapshot(**vars(output), settings=settings, source=source) for _, output in outputs]

    def _claimed(self, document: Document, settings: Settings, where: str) -> list[Document]:
        """The files that `also` names, less those with a block of their own."""
        paths: set[str] = set()
        for pattern in settings.also:
            path = inside(where, posixpath.dirname(document.path), pattern)
            matched = globs([f"/{path}"], where).match_files(self.tree.paths)
            if not (found := {str(match) for match in matched if str(match).endswith(".dvc")}):
                raise UpdateError(f"{where}: `also: {pattern}` matches no .dvc file. The glob starts at this file.")
            paths |= found
        others = self._read(paths)
        return [other for path, source in others.items() if not block_place(other := Document(path, source))]

    def _check_clashes(self) -> None:
        by_slug: dict[str, list[str]] = defaultdict(list)
        by_place: dict[str, list[tuple[_Group, Snapshot]]] = defaultdict(list)
        for name, group in self.groups.items():
            by_slug[slug_of(name)].append(name)
            # Two members' `also` may claim the same file for the same script.
            group.snapshots = list({(each.key, each.source.owner): each for each in group.snapshots}.values())
            for snapshot in group.snapshots:
                by_place[snapshot.path].append((group, snapshot))
        for slug, names in by_slug.items():
            if len(names) == 1:
                continue
            for name in names:
                users = " and ".join(f"{other!r} ({self.groups[other].files[0]})" for other in names)
                self.groups[name].errors.append(f"{users} would share the branch auto-{slug}. Rename one.")
        for path, claims in by_place.items():
            if len(claims) == 1:
                continue
            for group, _ in claims:
                files = " and ".join(snapshot.file for _, snapshot in claims)
                group.errors.append(f"{files} each fill {path}. Keep one, or narrow `also`.")

    def _update(self, name: str, group: _Group, levels: dict[str, Privacy]) -> Update:
        agreed: dict[str, tuple[dict[str, Any], GroupSettings, str]] = {}
        for document, place in group.blocks:
            for key, value, parsed in _group_values(document.get(*place)):
                where, topic = document.where(*place, key), "timing" if key in TIMING_KEYS else key
                _, first, first_where = agreed.setdefault(topic, ({key: value}, parsed, where))
                if first != parsed and not first_where.startswith(f"{document.path}:"):
                    group.errors.append(f"{first_where} and {where} disagree on `{key}`. Set it in one file only.")
        shared = [{key: value} for key, value, _ in _group_values(self.project.shared(name))]
        settings = GroupSettings.model_validate(layered(*shared, *(value for value, _, _ in agreed.values())))
        if settings.versioning == "dated":
            group.errors += [
                f"{snapshot.file}: `versioning: dated` needs the file in a version folder, such as 2025-01-31/."
                for snapshot in group.snapshots
                if not snapshot.folder
            ]
        snapshots = tuple(private_inputs.with_privacy(each, levels[each.source.owner]) for each in group.snapshots)
        files = tuple(dict.fromkeys([*group.files, *(snapshot.file for snapshot in snapshots)]))
        errors = tuple(dict.fromkeys(line for error in group.errors for line in error.splitlines()))
        return Update(name, files, snapshots, settings, errors, group.nameless)


def _refuse_stray_block(document: Document) -> None:
    """A misspelt or misplaced block would opt its file out without a word."""
    for key, value in (entry for node in document.root.walk() for entry in node.entries):
        if key.text == "autoupdate":
            raise UpdateError(f"{document.path}:{key.line}: move the `autoupdate` block directly under `meta`.")
        if key.text.lower().removesuffix("s") in SPELLINGS and value.actual.kind == "mapping":
            raise UpdateError(f"{document.path}:{key.line}: write `autoupdate` for `{key.text}`.")


def _group_values(block: dict[str, Any]) -> list[tuple[str, Any, GroupSettings]]:
    """Each valid group-wide key on its own, so that a broken block still tells us whom to alert."""
    values = []
    for key in GroupSettings.model_fields:
        if block.get(key) is not None:
            with suppress(ValidationError):
                values.append((key, block[key], GroupSettings.model_validate({key: block[key]})))
    return values
