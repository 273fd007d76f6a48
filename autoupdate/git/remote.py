"""The repository that holds the proposals and the state: origin, or for a local run the user's own."""

import base64
import itertools
import os
import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from urllib.parse import urlsplit

from msgspec import Struct

from autoupdate.base import redact
from autoupdate.base.errors import SetupError
from autoupdate.git.repository import Git, GitError

_FIRST_DEPTH = 16
_REFS_PER_PUSH = 256
_ADVICE = {
    "workflow": "The base's workflows changed while this ran, or the token lacks the `workflows` permission.",
    "403": "Give the job `permissions: contents: write`, or use a token that may push.",
    "could not read Username": "Set GITHUB_TOKEN, or give git credentials for origin.",
    "Authentication failed": "Check that the token is valid and may read and write this repository.",
}
_numbers = itertools.count()


class Move(Struct, frozen=True):
    ref: str
    old: str | None  # The lease: the push is refused if the ref has moved from here.
    new: str


class Remote:
    def __init__(self, git: Git, address: str) -> None:
        self.git = git
        self.address = address
        self.refs: dict[str, str] = {}
        self.default_branch: str | None = None
        self._fetched: set[str] = set()
        self._pushed: set[str] = set()
        self._depth = 1
        self._fetching = threading.Lock()  # Two fetches at once would fight over a shallow clone's boundary.
        self._refs_per_push = _REFS_PER_PUSH

    @classmethod
    def local(cls, clone: Git, shadow: Git) -> Remote:
        return cls(shadow, str(clone.directory))

    @classmethod
    def origin(cls, shadow: Git) -> Remote:
        remote = cls(shadow, "origin")
        if remote.url == "origin":
            raise SetupError("this repository has no remote named origin. Add one with `git remote add origin URL`.")
        redact.register(urlsplit(remote.url).password)
        return remote

    @property
    def is_local(self) -> bool:
        return self.address != "origin"

    @cached_property
    def url(self) -> str:
        return self.git.text("ls-remote", "--get-url", self.address)

    def authenticate(self, token: str, hosts: Iterable[str | None]) -> None:
        """Lets git use the forge's token, provided that origin is on the host which the token is for."""
        url = urlsplit(self.url)
        if url.scheme in ("http", "https") and url.hostname in hosts and not url.password:
            credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            redact.register(credentials)
            key = f"http.{url.scheme}://{url.netloc.rpartition('@')[2]}/.extraheader"
            self.git.configure(key, "")  # Drops the header that actions/checkout may have left.
            self.git.configure(key, f"Authorization: Basic {credentials}")

    def refresh(self) -> None:
        patterns = ("HEAD", "refs/heads/*", "refs/pull/*/head", "refs/autoupdate/*")
        refs = {}
        for line in self._talk("ls-remote", "--symref", self.address, *patterns).splitlines():
            target, _, ref = line.partition("\t")
            if not target.startswith("ref: "):
                refs[ref] = target
            elif ref == "HEAD":
                self.default_branch = target.removeprefix("ref: refs/heads/")
        self.refs = refs

    def tip(self, branch: str) -> str | None:
        return self.refs.get(f"refs/heads/{branch}")

    def pull_head(self, number: int) -> str | None:
        return self.refs.get(f"refs/pull/{number}/head")

    def fetch(self, commits: Iterable[str | None], *, history: bool = False) -> None:
        """Gets the commits in one call; with `history`, a shallow clone gets some of their ancestors too."""
        wanted = {commit for commit in commits if commit}
        with self._fetching:
            if history and wanted and self._depth < _FIRST_DEPTH and self.git.shallow_commits:
                self._depth = _FIRST_DEPTH
            elif wanted <= self._fetched | self._pushed:
                return
            self._download(wanted)

    def catch_up(self, commit: str | None) -> None:
        """Gets a newer commit of a branch that was fetched before. That cuts no history, so nothing else is named."""
        with self._fetching:
            if commit and commit not in self._fetched and not self.is_local:
                self._ask_for({commit})
                self._fetched.add(commit)

    def forget(self, commit: str | None) -> None:
        """Later fetches won't name this commit, which the remote may drop."""
        with self._fetching:
            self._fetched -= {commit}

    def deepen(self) -> bool:
        """Whether there was more history to get."""
        with self._fetching:
            before = self.git.shallow_commits
            if before:
                self._depth *= 8
                self._download(set())
            return self.git.shallow_commits != before

    def _download(self, wanted: set[str]) -> None:
        if self.is_local:
            return
        # In a shallow clone everything is named again, since a depth counted from fewer commits would cut the
        # others' history.
        if self.git.shallow_commits:
            self._ask_for(wanted | self._fetched, f"--depth={self._depth}")
        else:
            self._ask_for(wanted)
        self._fetched |= wanted

    def _ask_for(self, commits: set[str], *depth: str) -> None:
        # Under new refs, since git doesn't ask for a ref that is up to date.
        refspecs = "".join(f"{commit}:refs/fetched/{next(_numbers)}\n" for commit in sorted(commits))
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance", "--stdin")
        self._talk("fetch", *options, *depth, self.address, stdin=refspecs.encode())

    def push(self, moves: Sequence[Move]) -> dict[str, str]:
        """Moves the refs, in as few calls as the remote allows. Returns the reason for each that was refused."""
        refused: dict[str, str] = {}
        while moves:
            part = moves[: self._refs_per_push]
            reasons = self._push_together(part)
            # A cap on the refs in one push, or a hook that dislikes one of them, turns them all away.
            if len(part) > 1 and len(reasons) == len(part) and any("[remote rejected]" in r for r in reasons.values()):
                self._refs_per_push = (len(part) + 1) // 2
                continue
            refused |= reasons
            moves = moves[len(part) :]
        return refused

    def _push_together(self, moves: Sequence[Move]) -> dict[str, str]:
        leases = [f"--force-with-lease={move.ref}:{move.old or ''}" for move in moves]
        refspecs = [f"{move.new}:{move.ref}" for move in moves]
        options = ("--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        _, output, errors = self.git.attempt("push", *options, *leases, self.address, *refspecs)
        rows = [line.split("\t") for line in os.fsdecode(output).splitlines() if line.count("\t") == 2]
        reports = {refspec: (flag, summary) for flag, refspec, summary in rows}
        refused = {}
        for move, refspec in zip(moves, refspecs, strict=True):
            flag, summary = reports.get(refspec, ("!", ""))
            # git calls it up to date if a rival pushed the very same commit. Only one of the two may go on from there.
            if flag == "!" or (flag == "=" and move.old != move.new):
                refused[move.ref] = _advised(f"can't push {move.ref}: {summary} {errors}")
            else:
                self.refs[move.ref] = move.new
                self._pushed.add(move.new)
        return refused

    def check_push_right(self) -> None:
        commit = self.git.commit([], {}, "Try the token\n")
        self._talk("push", "--dry-run", "--no-signed", self.address, f"{commit}:refs/autoupdate/probe")

    def _talk(self, *args: str, stdin: bytes = b"") -> str:
        try:
            return os.fsdecode(self.git.run(*args, stdin=stdin))
        except GitError as error:
            raise GitError(_advised(str(error))) from None


def _advised(message: str) -> str:
    for sign, advice in _ADVICE.items():
        if f" {sign}" in message:
            return f"{message} {advice}"
    return message
