"""Scratch checkouts for scripts. They are slow to make in a large repository, so each is cleaned and used again."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autoupdate.base.disk import copy, remove
from autoupdate.base.errors import UpdateError
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.update import Output
from autoupdate.sources.process import Processes

_SECONDS_TO_CLOSE = 6  # A cancelled job is killed a little after that.


@dataclass
class ScratchCheckout:
    git: Git
    commit: str | None
    untracked: list[str] = field(default_factory=list)
    edited: bool = True

    def path(self, relative: str) -> Path:
        """Refuses a path that a symlink leads out of the checkout."""
        path = self.git.root / relative
        if not path.resolve().is_relative_to(self.git.root):
            raise UpdateError(f"{relative} is a link to somewhere outside the repository. Write a real file there.")
        return path

    def take_stock(self) -> None:
        entries = self.git.fields("status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=all")
        self.untracked = [entry[3:] for entry in entries if entry[0] in "?!"]
        self.edited = len(self.untracked) < len(entries)

    def reset(self) -> None:
        if self.commit and self.edited:
            self.git.run("reset", "--quiet", "--hard", self.commit)
        self.git.run("clean", "--quiet", "-ffdx")
        self.edited = True  # Until we have looked.


class ScratchCheckouts:
    def __init__(
        self,
        tree: Tree,
        shadow: Git,
        project: ProjectSettings,
        folder: Path,
        *,
        at_once: int,
        claimed: Sequence[Output],
        stored: Callable[[str], list[tuple[Output, Path | None]]],
    ) -> None:
        """`stored` gives the outputs and data of a .dvc file, and `claimed` every opted-in output."""
        self.tree = tree
        self.project = project
        self.claimed = claimed
        self.stored = stored
        self.processes = Processes()
        self._shadow = shadow  # It can get from origin what a partial clone lacks.
        self._folder = folder
        self._at_once = at_once
        self._slots = threading.Semaphore(at_once)
        self._idle: list[ScratchCheckout] = []

    @cached_property
    def uncommitted(self) -> list[str]:
        if self.tree.commit:
            return []
        entries = self.tree.git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in entries if not entry.endswith("/")]

    @cached_property
    def temporary(self) -> Path:
        """The scripts' TMPDIR. It goes with the run's other files, so a killed script leaves none behind."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def close(self) -> None:
        """Ends the scripts that run and starts no more. Once it returns, none of them writes another file."""
        self.processes.stop()
        taken = [self._slots.acquire(timeout=_SECONDS_TO_CLOSE / self._at_once) for _ in range(self._at_once)]
        for _ in filter(None, taken):
            self._slots.release()

    @contextmanager
    def borrow(self) -> Iterator[ScratchCheckout]:
        with self._slots:
            self.processes.refuse_if_stopped()
            try:
                checkout = self._idle.pop()
            except IndexError:
                root = Path(tempfile.mkdtemp(dir=self._folder, prefix="checkout-")).resolve()
                git = self._shadow.borrow(root / ".git", work_tree=root)
                git.env["GIT_OPTIONAL_LOCKS"] = "1"  # Lets `status` save what it learns, which makes the next quick.
                checkout = ScratchCheckout(git, self.tree.commit or self.tree.git.resolve("HEAD"))
            checkout.reset()
            for path in self.uncommitted:
                source = self.tree.git.root / path
                remove(checkout.git.root / path)
                if source.is_file():
                    copy(source, checkout.path(path))
            yield checkout
            self._idle.append(checkout)  # Not after a failure, which may have left it in any state.
