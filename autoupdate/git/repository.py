"""git's plumbing. Nothing here touches a working tree or an index."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from autoupdate.base import clock
from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.base.redact import redact

IDENTITY = "autoupdate[bot] <autoupdate@noreply.invalid>"
_OLDEST = (2, 38)  # For `merge-tree --write-tree`.
_ALWAYS = ("-c", "i18n.logOutputEncoding=UTF-8")
_CONNECTION_SETTINGS = ("remote.origin.", "http.", "credential.", "url.", "core.sshcommand", "core.askpass")
_PLAIN = {"LC_ALL": "C", "LANGUAGE": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


class GitError(UpdateError):
    pass


class File(Struct, frozen=True):
    data: bytes
    mode: str = "100644"


class Merge(Struct, frozen=True):
    tree: str
    conflicts: Mapping[str, Mapping[int, str]]  # Blobs by path and side: 1 the ancestor, 2 ours, 3 theirs.


class Git:
    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.env = dict(env or {})
        self.timeout = 1800

    @classmethod
    def find(cls) -> Git:
        here = cls(Path.cwd())
        if not shutil.which("git"):
            raise SetupError("git was not found. Install it and put it on PATH.")
        if tuple(map(int, re.findall(r"\d+", here.text("version")))) < _OLDEST:
            raise SetupError(f"git {'.'.join(map(str, _OLDEST))} or newer is needed. Upgrade git.")
        try:
            object_format, _, root = here.text("rev-parse", "--show-object-format", "--show-toplevel").partition("\n")
        except GitError as error:
            raise SetupError(f"{error} Run autoupdate inside a git repository, or start one with `git init`.") from None
        found = cls(Path(root))
        found.object_format = object_format
        return found

    def attempt(self, *args: str, stdin: bytes = b"") -> tuple[int, bytes, str]:
        """The exit status, output and complaints of one command."""
        command, env = ["git", *_ALWAYS, *args], {**os.environ, **_PLAIN, **self.env}
        try:
            done = subprocess.run(
                command, cwd=self.root, env=env, input=stdin, capture_output=True, timeout=self.timeout
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish in {self.timeout} s. Check the network.") from None
        return done.returncode, done.stdout, " ".join(redact(done.stderr.decode(errors="replace")).split())

    def run(self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        status, output, errors = self.attempt(*args, stdin=stdin)
        if status not in ok:
            raise GitError(f"git {args[0]} failed: {errors.rstrip('.')}.")
        return output

    def text(self, *args: str, ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, ok=ok)).rstrip("\n")

    def fields(self, *args: str, ok: Sequence[int] = (0,)) -> list[str]:
        """The output of a command given `-z`."""
        return [field for field in os.fsdecode(self.run(*args, ok=ok)).split("\0") if field]

    @cached_property
    def directory(self) -> Path:
        return Path(self.text("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @cached_property
    def object_format(self) -> str:
        return self.text("rev-parse", "--show-object-format")

    @property
    def shallow_commits(self) -> set[str]:
        boundary = self.directory / "shallow"
        return set(boundary.read_text().split()) if boundary.exists() else set()

    def resolve(self, revision: str) -> str | None:
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1)) or None

    def merge_base(self, one: str, other: str) -> str | None:
        return self.text("merge-base", one, other, ok=(0, 1)) or None

    def changed_paths(self, one: str, other: str) -> set[str]:
        return set() if one == other else set(self.fields("diff-tree", "-r", "-z", "--name-only", one, other))

    def checked_out_branches(self) -> set[str]:
        fields = self.fields("worktree", "list", "--porcelain", "-z")
        return {field.removeprefix("branch refs/heads/") for field in fields if field.startswith("branch ")}

    def blobs(self, names: Iterable[str]) -> list[bytes | None]:
        """Reads many objects, named by hash or as `commit:path`, in one call."""
        wanted = [os.fsencode(name) for name in names]
        if not wanted:
            return []
        output = self.run("cat-file", "--batch=%(objecttype) %(objectsize)", "-z", stdin=b"\0".join([*wanted, b""]))
        found: list[bytes | None] = []
        position = 0
        for name in wanted:
            if output.startswith(missing := name + b" missing\n", position):
                found.append(None)
                position += len(missing)
                continue
            start = output.index(b"\n", position) + 1
            kind, size = output[position:start].split()
            found.append(output[start : start + int(size)] if kind == b"blob" else None)
            position = start + int(size) + 1
        return found

    def commit(
        self, parents: Sequence[str], files: Mapping[str, File | None], message: str, tree: str | None = None
    ) -> str:
        """Commits changes to `tree`, by default the first parent's. One call, however large the repository."""

        def sized(data: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(data), data)

        ref = b"refs/autoupdate/unused"
        script = [b"commit %s\nmark :1\n" % ref, f"committer {IDENTITY} {clock.now().timestamp():.0f} +0000\n".encode()]
        script.append(sized(message.encode(errors="replace")))
        script += [f"from {parent}\n".encode() for parent in parents[:1]]
        script += [f"merge {parent}\n".encode() for parent in parents[1:]]
        if tree:
            script.append(f'M 040000 {tree} ""\n'.encode())
        for path, file in files.items():
            quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            if file:
                script += [b"M %s inline %s\n" % (file.mode.encode(), quoted), sized(file.data)]
            else:
                script.append(b"D %s\n" % quoted)
        script.append(b"\nget-mark :1\nreset %s\n" % ref)
        return self.run("fast-import", "--quiet", stdin=b"".join(script)).decode().strip()

    def merge(self, ours: str, theirs: str) -> Merge:
        tree, *entries = self.fields("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs, ok=(0, 1))
        conflicts: dict[str, dict[int, str]] = {}
        for entry in entries:
            details, _, path = entry.partition("\t")
            _, blob, side = details.split()
            conflicts.setdefault(path, {})[int(side)] = blob
        return Merge(tree, conflicts)

    def merge_texts(self, ancestor: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """None if they conflict."""
        paths = [self.directory / f"merging-{side}" for side in ("ours", "ancestor", "theirs")]
        for path, data in zip(paths, (ours, ancestor, theirs), strict=True):
            path.write_bytes(data)
        status, merged, _ = self.attempt("merge-file", "--stdout", *map(str, paths))
        return merged if status == 0 else None

    def borrow(self, directory: Path, work_tree: Path | None = None) -> Git:
        """A new repository that reads this one's objects. Its files hold no refs, hooks or credentials."""
        for folder in ("objects/info", "refs"):
            (directory / folder).mkdir(parents=True)
        (directory / "HEAD").write_text("ref: refs/heads/scratch\n")
        (directory / "config").write_text(
            f"[core]\nbare = {work_tree is None}\nautocrlf = false\nfsmonitor = false\nhooksPath = {os.devnull}\n"
            "looseCompression = 1\nfsync = none\nrepositoryformatversion = 1\n"
            f"[extensions]\nobjectformat = {self.object_format}\n"
            "[transfer]\nunpackLimit = 1\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        (directory / "objects/info/alternates").write_bytes(os.fsencode(self.directory / "objects") + b"\n")
        if self.shallow_commits:
            shutil.copyfile(self.directory / "shallow", directory / "shallow")
        env = self.env | {"GIT_DIR": str(directory), "GIT_INDEX_FILE": str(directory / "index")}
        env["GIT_LFS_SKIP_SMUDGE"] = "1"
        borrowed = Git(work_tree or self.root, env | ({"GIT_WORK_TREE": str(work_tree)} if work_tree else {}))
        borrowed.directory, borrowed.object_format = directory, self.object_format
        return borrowed

    def shadow(self, directory: Path) -> Git:
        """Reaches origin the way this clone does, but keeps what it fetches and commits to itself."""
        shadow = self.borrow(directory)
        fields = self.fields("config", "--list", "--show-scope", "-z")
        for scope, setting in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = setting.partition("\n")
            if scope in ("local", "worktree") and key.startswith(_CONNECTION_SETTINGS):
                shadow.configure(key, value if has_value else "true")
        return shadow

    def configure(self, key: str, value: str) -> None:
        """Through the environment, so that a credential is in no file and on no command line."""
        count = int(self.env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
        self.env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        self.env["GIT_CONFIG_COUNT"] = str(count + 1)
