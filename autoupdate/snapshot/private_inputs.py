"""Privacy follows the data: a script is as private as the secrets and the inputs that it is given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.git.tree import Tree
from autoupdate.snapshot.dependents import overlap
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import flag
from autoupdate.snapshot.source import find_input
from autoupdate.snapshot.update import Privacy, Snapshot


def inherited(tree: Tree, snapshots: Sequence[Snapshot]) -> dict[str, Privacy]:
    """The privacy of all that each script or command reads, through any chain of inputs; by the source's owner."""
    scripted = [snapshot for snapshot in snapshots if snapshot.source.runs_code]
    levels: dict[str, Privacy] = defaultdict(lambda: Privacy.PUBLIC)
    reads: dict[str, list[Snapshot]] = defaultdict(list)

    @cache  # Many scripts share an input.
    def snapshots_at(path: str) -> list[Snapshot]:
        return [other for other in snapshots if path == other.file or overlap(path, other.place)]

    for snapshot in scripted:
        owner = snapshot.source.owner
        if snapshot.source.private:  # A script runs once, with the `env` of all its snapshots.
            levels[owner] = max(levels[owner], Privacy.LIKELY_PRIVATE)
        for path in _inputs(tree, snapshot):
            known = snapshots_at(path)
            reads[owner] += known
            if path != snapshot.file and all(path != other.file for other in known):
                levels[owner] = max(levels[owner], _of_other_input(tree, path))
    settled = False
    while not settled:
        settled = True
        for owner, inputs in reads.items():
            for read in inputs:
                level = with_privacy(read, levels[read.source.owner]).privacy
                if read.source.owner != owner and level > levels[owner]:
                    levels[owner], settled = level, False
    return levels


def with_privacy(snapshot: Snapshot, level: Privacy) -> Snapshot:
    if level is Privacy.PUBLIC:
        return snapshot
    return replace(snapshot, source=replace(snapshot.source, private=True, reads_private=level is Privacy.PRIVATE))


def _inputs(tree: Tree, snapshot: Snapshot) -> Iterator[str]:
    for name in snapshot.settings.inputs:
        try:
            yield find_input(tree, snapshot, name)
        except UpdateError:  # Only the machine that runs the script has it.
            yield name


def _of_other_input(tree: Tree, path: str) -> Privacy:
    """An input that is not opted in: a plain .dvc file, a file in git, or something untracked such as `.env`."""
    if not path.endswith(".dvc"):
        return Privacy.PUBLIC if path in tree.paths else Privacy.LIKELY_PRIVATE
    try:
        public = flag(Document(path, tree.read([path]).get(path, b"")), "meta", "is_public")
    except UpdateError:
        return Privacy.PRIVATE
    if public is None:
        return Privacy.LIKELY_PRIVATE
    return Privacy.PUBLIC if public else Privacy.PRIVATE
