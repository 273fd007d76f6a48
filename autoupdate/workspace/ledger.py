"""Reads and writes the run state: one JSON file per update, in a single commit on a ref of its own."""

import json
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime

from autoupdate.base import log, retries
from autoupdate.git.remote import Move, Remote
from autoupdate.git.repository import File, GitError
from autoupdate.git.tree import Tree
from autoupdate.model.state import VERSION, State

REF = "refs/autoupdate/state"
_ATTEMPTS = 12
_ATTEMPTS_WITHOUT_A_RIVAL = 3

StateEdit = Callable[[State], State]


class Ledger:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._commit: str | None = None
        self._files: dict[str, bytes] = {}
        self._states: dict[str, tuple[bytes, State]] = {}  # By slug, with the text that each was read from.

    def read(self) -> Ledger:
        """As of the remote's last refresh."""
        commit = self._remote.refs.get(REF)
        if commit != self._commit:
            self._remote.fetch([commit])
            self._adopt(commit, self._files_in(commit) if commit else {})
        return self

    def reread(self) -> None:
        self._remote.refresh()
        self.read()

    def _files_in(self, commit: str) -> dict[str, bytes]:
        tree = Tree(self._remote.git, commit)
        try:
            return tree.read(tree.paths)
        except GitError:
            log.warning(f"{REF} is not a commit, so the run state starts afresh")
            return {}

    def _adopt(self, commit: str | None, files: dict[str, bytes]) -> None:
        self._remote.forget(self._commit)
        self._commit, self._files = commit, files

    def __getitem__(self, slug: str) -> State:
        """For reading only, since every caller gets the same object."""
        text, known = self._text(slug), self._states.get(slug)
        if not known or known[0] != text:
            known = self._states[slug] = text, _from_json(text) or State()
        return known[1]

    def _text(self, slug: str) -> bytes:
        return self._files.get(f"{slug}.json", b"{}")

    def save(self, changes: Mapping[str, StateEdit]) -> None:
        """Each edit gets a copy. If another writer got there first, the changes are made again on what it wrote."""

        def attempt() -> None:
            if problem := self._try_to_save(changes):
                self._remote.refresh()
                raise retries.Temporary(problem)

        def wait(error: BaseException, number: int) -> float:
            has_rival = self._remote.refs.get(REF) != self._commit
            if not has_rival and number >= _ATTEMPTS_WITHOUT_A_RIVAL:
                raise error
            return random.uniform(0.05, 0.2 * number)

        if changes:
            retries.retry(attempt, attempts=_ATTEMPTS, wait=wait)

    def _try_to_save(self, changes: Mapping[str, StateEdit]) -> str | None:
        """Returns the reason if the push was refused."""
        self.read()
        copies = {slug: _from_json(self._text(slug)) for slug in changes}  # Far quicker than a deep copy.
        states = {slug: changes[slug](state) for slug, state in copies.items() if state}
        changed = {f"{slug}.json": _as_json(state) for slug, state in states.items() if state != self[slug]}
        if not changed:
            return None
        files = self._files | changed
        # No parent, so that the ref stays small for ever.
        commit = self._remote.git.commit([], {name: File(data) for name, data in files.items()}, "Record runs\n")
        if refused := self._remote.push([Move(REF, self._commit, commit)]):
            return refused[REF]
        self._adopt(commit, files)
        return None


def _from_json(text: bytes) -> State | None:
    """None if a later release wrote it. Such a file is neither read nor replaced."""
    with suppress(ValueError):
        fields = json.loads(text)
        with suppress(KeyError, TypeError):
            if fields["version"] > VERSION:
                return None
        return State.model_validate(fields)
    return State()


def _as_json(state: State) -> bytes:
    """Not pydantic's own JSON, which refuses a file name that isn't UTF-8."""
    return json.dumps(state.model_dump(), default=_time_as_text).encode()


def _time_as_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")
