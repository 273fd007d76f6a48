"""A user's repository with its origin and store, driven through the real command."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

import yaml

BIN = Path(sys.executable).parent
OFFLINE = {"DVC_NO_ANALYTICS": "1", "DVC_TEST": "true", "AWS_EC2_METADATA_DISABLED": "true", "UV_OFFLINE": "1"}
NO_WAITS = "AUTOUPDATE_NO_WAITS"  # The tests set it, and the benchmarks don't.
LOCALE = {"LANG": "C.UTF-8"}
_TIMEOUT = 600
PERSON = ("-c", "user.name=Reviewer", "-c", "user.email=reviewer@example.org")


def md5(data):
    return hashlib.md5(data.encode() if isinstance(data, str) else data).hexdigest()


def table(version=0, rows=20):
    """A CSV whose versions differ in one cell and, from 0 to 9, not in size."""
    return "id,name,value\n" + "".join(
        f"{row},row {row},{100 + (version if row == 1 else row)}\n" for row in range(rows)
    )


def _brief(output):
    return " ".join(output.split())[:3000]


def _start_up_settings(env):
    """The variables that are read while Python starts or imports."""
    prefixes = ("LANG", "LC_", "PYTHON", "TZ")
    return {name: value for name, value in env.items() if name.startswith(prefixes)}


class Clone:
    preloaded = ()  # The tests fill this in. Benchmarks and the demo start every process for real.

    def __init__(self, root, env):
        self.root = root
        self.env = env

    def call(self, *command, status=0, env=None, cwd=None, fresh=False):
        """`status=None` accepts any. `fresh=True` starts a new interpreter, for tests of start-up and memory."""
        environment = {name: value for name, value in (self.env | (env or {})).items() if value is not None}
        words, cwd = [str(word) for word in command], cwd or self.root
        if not fresh and (program := self._preloaded(words[0], environment)):
            done = program.run(words[1:], cwd, environment, _TIMEOUT)
        else:
            done = subprocess.run(
                words, cwd=cwd, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL,
                timeout=_TIMEOUT,
            )  # fmt: skip
        done.output = done.stdout + done.stderr
        assert status in (None, done.returncode), f"{command} exited with {done.returncode}:\n{_brief(done.output)}"
        return done

    def _preloaded(self, name, env):
        """The preloaded program that would behave as this one does, if there is one."""
        if _start_up_settings(env) != LOCALE or not shutil.which("git", path=env.get("PATH", "")):
            return None
        script = shutil.which(name, path=env["PATH"])
        return next((program for program in self.preloaded if program.script == script), None)

    def git(self, *arguments, **options):
        return self.call("git", *PERSON, "-c", "maintenance.auto=false", *arguments, **options).stdout.strip()

    def dvc(self, *arguments, **options):
        return self.call(BIN / "dvc", *arguments, **options).stdout

    def cli(self, *arguments, **options):
        done = self.call("autoupdate", *arguments, **options)
        assert "Traceback" not in done.output and "a bug in autoupdate" not in done.output, done.output
        return done

    def run(self, *arguments, command="run", **options):
        """The updates of `run --json` by name. With one update, its fields can be read directly too."""
        done = self.cli(command, *arguments, "--json", **options)
        return Updates(done)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def commit(self, message="Edit"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def push(self, message="Edit"):
        commit = self.commit(message)
        self.git("push", "--quiet", "origin", "HEAD")
        return commit


class Updates(dict):
    def __init__(self, done):
        super().__init__({update["name"]: update for update in json.loads(done.stdout)["updates"]})
        self.output = done.output

    def __getattr__(self, field):
        [update] = self.values()
        return update[field]

    @property
    def outcomes(self):
        return {name: update["outcome"] for name, update in self.items()}

    @property
    def reason(self):
        return " ".join(self.reasons)


class Repo(Clone):
    """Starts with a bare origin on disk and a folder as its DVC remote."""

    nightly_mode = "--push"

    def __init__(self, folder, origin=None, dvc=True):
        self.folder = folder
        for name in ("work", "home", "tmp", "store"):
            (folder / name).mkdir(parents=True)
        env = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
        }
        env |= LOCALE | {
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TEMPLATE_DIR": "",
            "DVC_SITE_CACHE_DIR": str(folder / "home/dvc"),
        }
        if NO_WAITS in os.environ:
            env[NO_WAITS] = os.environ[NO_WAITS]
        super().__init__(folder / "work", env | OFFLINE)
        self.store, self.bucket = folder / "store", None
        self.now = datetime(2030, 1, 7, 5, 17, tzinfo=UTC)  # A Monday.
        self.origin = origin or (folder / "origin.git").as_uri()
        if not origin:
            self.git("init", "--quiet", "--bare", "--initial-branch=main", folder / "origin.git")
            self.git("config", "--file", folder / "origin.git/config", "receive.autogc", "false")
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("remote", "add", "origin", self.origin)
        if dvc:
            self.set_remote(url=self.store)
            self.write(".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")
        self.write("README.md", "Data\n")
        self.commit("Start")

    def set_remote(self, **options):
        lines = "".join(f"    {name} = {value}\n" for name, value in options.items())
        core = "[core]\n    remote = store\n    analytics = false\n    check_update = false\n"
        self.write(".dvc/config", f"{core}['remote \"store\"']\n{lines}")

    def use_minio(self, minio, endpoint=None):
        self.minio, self.bucket = minio, minio.new_bucket()
        self.set_remote(url=f"s3://{self.bucket}/data", endpointurl=endpoint or minio.endpoint)
        self.env |= {"AWS_ACCESS_KEY_ID": minio.access_key, "AWS_SECRET_ACCESS_KEY": minio.secret_key}

    def put_object(self, data, digest=None, prefix="files/md5/"):
        data, digest = data.encode() if isinstance(data, str) else data, digest or md5(data)
        key = f"{prefix}{digest[:2]}/{digest[2:]}"
        if self.bucket:
            self.minio.client.put_object(Bucket=self.bucket, Key=f"data/{key}", Body=data)
        else:
            (self.store / key).parent.mkdir(parents=True, exist_ok=True)
            (self.store / key).write_bytes(data)
        return {"md5": digest, "size": len(data)}

    def objects(self):
        """The MD5s in the store."""
        keys = (
            self.minio.keys(self.bucket)
            if self.bucket
            else {str(path) for path in self.store.rglob("*") if path.is_file()}
        )
        return {"".join(key.split("/")[-2:]) for key in keys if not key.endswith(".tmp")}

    def snapshot(self, path="d.csv", data=None, *, name="D", meta=None, push=True, **block):
        """Writes `path`.dvc, with `data` as its stored version."""
        document = {"meta": {"autoupdate": {"name": name, **block}, **(meta or {})}}
        if data is not None:
            document["outs"] = [{**self.put_object(data), "hash": "md5", "path": Path(path).name}]
        self.write(f"{path}.dvc", yaml.safe_dump(document, sort_keys=False, allow_unicode=True))
        if push:
            self.push(f"Add {path}")

    def clone(self, *options):
        root = Path(tempfile.mkdtemp(dir=self.folder, prefix="clone-"))
        self.git("clone", "--quiet", *options, self.origin, root)
        return Clone(root, self.env)

    def runner(self, hours=24):
        """What a scheduled job starts with, some time after the last: a depth-1 clone and no git identity."""
        self.now += timedelta(hours=hours)
        self.env["AUTOUPDATE_NOW"] = self.now.isoformat()
        return self.clone("--depth=1")

    def nightly(self, *arguments, hours=24, **options):
        return self.runner(hours).run(self.nightly_mode, *arguments, **options)

    @property
    def bare(self):
        """Origin's folder. To look there is much quicker than to fetch."""
        return unquote(self.origin.removeprefix("file://"))

    def at_origin(self, *arguments):
        return self.git("--git-dir", self.bare, *arguments)

    def refs(self):
        lines = self.at_origin("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, lines)}

    def fetch(self):
        self.git("fetch", "--quiet", "--prune", "origin")

    def sync(self):
        self.git("pull", "--quiet", "--ff-only", "origin", "main")

    def show(self, branch, path="d.csv.dvc"):
        return self.at_origin("show", f"{branch}:{path}")

    def pointer(self, branch, path="d.csv.dvc"):
        return str(yaml.safe_load(self.show(branch, path))["outs"][0]["md5"])

    def contains(self, branch, commit):
        self.fetch()
        return not self.git("rev-list", commit, f"^origin/{branch}")

    @contextmanager
    def on_branch(self, branch):
        self.fetch()
        self.git("checkout", "--quiet", "-B", branch, f"origin/{branch}")
        yield
        self.git("checkout", "--quiet", "main")

    def merge_branch(self, branch="auto-d", *options):
        self.fetch()
        self.git("merge", "--quiet", "--no-commit", *(options or ["--no-ff"]), f"origin/{branch}")
        return self.push("Merge")

    def lose_state(self):
        self.git("push", "--quiet", "origin", ":refs/autoupdate/state", status=None)

    def state(self, slug="d"):
        return json.loads(self.show("refs/autoupdate/state", f"{slug}.json"))

    def killed_nightly(self, after_step, *arguments, hours=24):
        """Whether it was killed; a run with fewer steps finishes."""
        script = Path(__file__).with_name("dying.py")
        done = self.runner(hours).call(
            "python", "-P", script, after_step, "run", self.nightly_mode, *arguments, status=None
        )
        assert done.returncode in (0, 1, 2, -9) and "Traceback" not in done.output, done.output
        return done.returncode == -9
