"""The data that a proposal commits beside its pointers, for snapshots that are kept in git."""

from collections.abc import Mapping

from msgspec import Struct

from autoupdate.base.content import Content, Pointer, pointer_of
from autoupdate.base.errors import UpdateError
from autoupdate.git.repository import File
from autoupdate.git.tree import Tree, below
from autoupdate.model.results import Member
from autoupdate.snapshot import git_rules
from autoupdate.snapshot.dependents import overlap

Wanted = dict[str, File | None]  # By path. None deletes the file.


class DataFiles(Struct, frozen=True):
    base: Tree
    tip: Tree | None
    peoples_paths: frozenset[str]

    def proposing(self, member: Member, path: str, last_proposed: Pointer | None) -> Wanted:
        """`path` is the snapshot's own, or the one in its new dated folder."""
        snapshot = member.snapshot
        if self._is_edited(path, last_proposed or snapshot.pointer):
            if member.as_proposed:
                return {}
            raise UpdateError(
                f"someone edited {path} on the pull request's branch, and newer data would replace that edit. "
                "Merge or close the pull request, or revert the edit."
            )
        if not member.changed:
            files = self.base.data(snapshot.path)
        elif member.content:
            files = _read(member.content)
        else:
            files = self.tip.data(path) if self.tip else {}
        if member.changed and pointer_of(files) != member.pointer:
            raise UpdateError(f"the proposed version of {path} is not on its branch. Run again with --no-cache.")
        return self._absent(path) | {below(path, name): File(data) for name, data in files.items()}

    def attributes(self, paths: Mapping[str, Member], copies: Mapping[str, str]) -> Wanted:
        """Where git would convert the data on checkout, the lines that stop it. `copies` are a dated version's."""
        wanted: Wanted = {}
        for path, member in paths.items():
            rule = git_rules.keeping_bytes(path, bool(member.pointer and member.pointer.is_folder))
            original = copies.get(rule.file, rule.file)
            file = wanted.get(rule.file) or self.base.files([original]).get(original) or File(b"")
            if rule.is_in(file.data) or rule.file in self.peoples_paths:
                continue
            if git_rules.may_change_bytes(self.base, member.snapshot.path):
                wanted[rule.file] = File(rule.added_to(file.data), file.mode)
        return wanted

    def taking_back(self, *paths: str) -> Wanted:
        """Puts the base's files back, unless people have worked on them."""
        wanted: Wanted = {}
        for path in paths:
            if not self._is_touched(path):
                wanted |= self._absent(path) | self.base.files(self.base.under(path))
        return wanted

    def _is_touched(self, path: str) -> bool:
        return any(overlap(path, touched) for touched in self.peoples_paths)

    def _is_edited(self, path: str, ours: Pointer | None) -> bool:
        """An edit that was reverted is none."""
        return self.tip is not None and self._is_touched(path) and pointer_of(self.tip.data(path)) != ours

    def _absent(self, path: str) -> Wanted:
        on_tip = self.tip.under(path) if self.tip else []
        return dict.fromkeys([*self.base.under(path), *on_tip])


def _read(content: Content) -> dict[str, bytes]:
    if content.pointer.is_folder:
        return {name: (content.path / name).read_bytes() for name in content.files}
    return {"": content.path.read_bytes()}
