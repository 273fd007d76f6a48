"""Scratch checkouts for scripts. They are slow to make in a large repository, so each is cleaned and used again."""

import math
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from autoupdate.base.disk import copy, remove
from autoupdate.base.errors import UpdateError
from autoupdate.base.parallel import each
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.update import Output
from autoupdate.sources.process import Processes

_PATIENCE = 3  # Another checkout is made only after this many times the time that the last one took.
_REMOVALS_AT_ONCE = 16
_SECONDS_TO_CLOSE = 6  # A cancelled job is killed a little after that.


class ScratchCheckout(Struct):
    git: Git
    commit: str | None
    untracked: list[str] = []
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

    def write_files(self) -> None:
        if self.commit:
            self.git.run("reset", "--quiet", "--hard", self.commit)

    def cleaned(self) -> bool:
        """False if a script has broken it beyond that, and then it is removed."""
        try:
            if self.edited:
                self.write_files()
            self.git.run("clean", "--quiet", "-ffdx")
        except UpdateError, OSError:
            self.discard()
            return False
        self.edited = True  # Until we have looked.
        return True

    def discard(self) -> None:
        """On many threads, since a disk that discards freed blocks makes the removal of each file wait for it."""

        def empty(listing: tuple[str, list[str], list[str]]) -> None:
            folder, _, files = listing
            for name in files:
                with suppress(OSError):
                    os.unlink(f"{folder}/{name}")  # noqa: PTH108 - a Path for each file would double the cost.

        each(empty, os.walk(self.git.root), at_once=_REMOVALS_AT_ONCE)
        shutil.rmtree(self.git.root, ignore_errors=True)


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
        self.folder = folder
        self._at_once = at_once
        self._change = threading.Condition()
        self._lent = 0
        self._next_making = 0.0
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
        return Path(tempfile.mkdtemp(dir=self.folder))

    def hand_over(self, data: Path, target: Path) -> None:
        """A download is moved, so that inputs don't pile up on the disk. The cache's files are copied."""
        if not data.is_relative_to(self.folder):
            copy(data, target)
            return
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(data, target)

    def close(self) -> None:
        """Ends the scripts that run and starts no more. Once it returns, none of them writes another file."""
        self.processes.stop()
        with self._change:
            self._change.notify_all()
            self._change.wait_for(lambda: not self._lent, _SECONDS_TO_CLOSE)
            idle, self._idle = self._idle, []
        for checkout in idle:
            checkout.discard()

    @contextmanager
    def borrow(self) -> Iterator[ScratchCheckout]:
        checkout = self._wait_for_turn()
        try:
            if checkout and not checkout.cleaned():
                checkout = None
            checkout = checkout or self._make()
            for path in self.uncommitted:
                source = self.tree.git.root / path
                remove(checkout.git.root / path)
                if source.is_file():
                    copy(source, checkout.path(path))
            yield checkout
        finally:
            with self._change:
                self._lent -= 1
                if checkout:
                    self._idle.append(checkout)
                self._change.notify_all()

    def _wait_for_turn(self) -> ScratchCheckout | None:
        """None is the turn to make a new one."""
        with self._change:
            while True:
                self.processes.refuse_if_stopped()
                too_soon_by = self._next_making - time.monotonic()
                has_room = self._lent < self._at_once
                if self._idle or not self._lent or (has_room and too_soon_by <= 0):
                    break
                self._change.wait(min(too_soon_by, 60) if has_room else None)
            self._lent += 1
            if self._idle:
                return self._idle.pop()
            self._next_making = math.inf  # Until we know how long this one takes.
            return None

    def _make(self) -> ScratchCheckout:
        """Quick scripts are through before a second checkout would be, above all on a busy disk. So each waits."""
        started = time.monotonic()
        try:
            root = Path(tempfile.mkdtemp(dir=self.folder, prefix="checkout-")).resolve()
            git = self._shadow.borrow(root / ".git", work_tree=root)
            git.env["GIT_OPTIONAL_LOCKS"] = "1"  # Lets `status` save what it learns, which makes the next quick.
            checkout = ScratchCheckout(git, self.tree.commit or self.tree.git.resolve("HEAD"))
            checkout.write_files()
            return checkout
        finally:
            with self._change:
                now = time.monotonic()
                self._next_making = now + _PATIENCE * (now - started)
                self._change.notify_all()
