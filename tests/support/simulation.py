"""Many simulated days of publishers, reviewers and faults against real servers, counting broken promises.

The model knows only what it did itself, and reads the rest from git, Gitea and MinIO as a user could.
"""

import random
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import yaml

from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import md5, table
from tests.support.web import Proxy, Publisher, Reply

PROMISES = (
    "missed changes",
    "bad data stored",
    "lost commits",
    "dangling pointers",
    "duplicate PRs",
    "nags",
    "needless writes",
    "faults automerged",
    "stuck automerges",
)
BAD_PAGES = (
    Reply("<html><body>Please log in</body></html>"),
    Reply("id,name,value\n"),
    Reply(""),
    Reply(table(1)[:200], headers={"Content-Length": 5000}),
    Reply("down", 503, {"Retry-After": 0}),
)
VALUE_FAULTS = {
    "another unit": lambda value: f"{value}00",
    "zeros": lambda _: "0",
    "a placeholder": lambda _: "-999",
    "blanks": lambda _: "",
}
RUN_FAULTS = ("kill", "store", "forge", "git", "full disk")


@dataclass
class Dataset:
    name: str
    automerge: bool
    versions: list = field(default_factory=list)
    served: str | None = None  # None while the source is broken.
    closed: set = field(default_factory=set)
    last_merged: str | None = None

    @property
    def branch(self):
        return f"auto-{self.name}"

    @property
    def file(self):
        return f"{self.name}.csv.dvc"


class Simulation(ExitStack):
    def __init__(self, folder, gitea, minio, *, updates, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.broken, self.events, self.details = Counter(dict.fromkeys(PROMISES, 0)), Counter(), []
        self.repo = GiteaRepo(folder, gitea)
        self.publisher = self.enter_context(Publisher())
        self.store, self.forge = self.enter_context(Proxy(minio.endpoint)), self.enter_context(Proxy(gitea.address))
        self.repo.use_minio(minio, self.store.address)
        self.repo.url = self.repo.url.replace(gitea.address, self.forge.address)
        self.repo.env["GITHUB_API_URL"] = f"{self.forge.address}/api/v1"
        self.peoples_commits, self.good, self.faulty = [], set(), set()
        self.datasets = [Dataset(f"u{number}", automerge=number % 2 == 1) for number in range(updates)]
        for dataset in self.datasets:
            self.publish(dataset)
            url = self.publisher.url(dataset.name)
            self.repo.snapshot(
                f"{dataset.name}.csv",
                dataset.served,
                name=dataset.name,
                url=url,
                automerge=dataset.automerge,
                push=False,
            )
        self.repo.push()
        self.repo.runner()

    def violate(self, promise, detail):
        self.broken[promise] += 1
        self.details.append(f"{self.repo.now:%Y-%m-%d}: {promise}: {detail}")

    # Publishers

    def publish(self, dataset, data=None):
        dataset.served = data or table(len(self.good))
        dataset.versions.append(dataset.served)
        self.good.add(md5(dataset.served))
        self.publisher.publish(dataset.name, dataset.served)

    def go_back(self, dataset):
        self.publish(dataset, self.random.choice(dataset.versions[-3:]))

    def spoil_values(self, dataset):
        """The file is whole, so it may be stored and proposed, but only a person may let it through."""
        header, *rows = table(len(self.good)).splitlines()
        spoil = VALUE_FAULTS[self.random.choice(list(VALUE_FAULTS))]
        cells = (row.rpartition(",") for row in rows)
        dataset.served = "\n".join([header, *(f"{start},{spoil(value)}" for start, _, value in cells), ""])
        self.good.add(md5(dataset.served))
        self.faulty.add(md5(dataset.served))
        self.publisher.publish(dataset.name, dataset.served)

    def break_source(self, dataset):
        dataset.served = None
        self.publisher.publish(dataset.name, self.random.choice(BAD_PAGES))

    # People

    def pointer(self, dataset, branch="main"):
        return str(yaml.safe_load(self.repo.git("show", f"origin/{branch}:{dataset.file}"))["outs"][0]["md5"])

    def review(self, dataset, _pull):
        with self.repo.on_branch(dataset.branch):
            self.repo.write(f"notes/{len(self.peoples_commits)}.txt", "Checked")
            self.peoples_commits.append(self.repo.push("A reviewer's note"))

    def merge(self, dataset, pull):
        before = self.pointer(dataset)
        if self.pointer(dataset, dataset.branch) in self.faulty:
            return  # They read the hold.
        if self.repo.git("merge-tree", "--write-tree", "origin/main", f"origin/{dataset.branch}", status=None).count(
            "\n"
        ):
            return  # It conflicts until the next run.
        if not self.repo.git("diff", f"origin/main...origin/{dataset.branch}"):
            return
        self.repo.merge(pull["number"], self.random.choice(["merge", "squash"]), delete=self.random.random() < 0.5)
        # A squash keeps the content under a new commit.
        self.peoples_commits = [None if self.is_on_base(n) else commit for n, commit in enumerate(self.peoples_commits)]
        self.note_merge(dataset, before)

    def note_merge(self, dataset, before):
        """Whether the base has moved on from `before`."""
        if (after := self.pointer(dataset)) != before:
            dataset.last_merged = after
            dataset.closed.discard(after)
        return after != before

    @contextmanager
    def watching_automerge(self):
        """Around runs, during which nobody else merges."""
        self.repo.sync()
        before = {dataset.name: self.pointer(dataset) for dataset in self.datasets}
        yield
        self.repo.sync()
        for dataset in self.datasets:
            if self.note_merge(dataset, before[dataset.name]):
                self.events["automerge"] += 1
                if dataset.last_merged in self.faulty or not dataset.automerge:
                    self.violate("faults automerged", dataset.name)

    def is_on_base(self, note):
        return (self.repo.root / f"notes/{note}.txt").exists()

    def close(self, dataset, pull):
        if (proposed := self.pointer(dataset, dataset.branch)) != self.pointer(dataset):
            dataset.closed.add(proposed)
            self.repo.close(pull["number"])

    def revert(self, dataset):
        if dataset.last_merged == self.pointer(dataset) and not self.open_pulls().get(dataset.branch):
            self.repo.git(
                "checkout",
                self.repo.git("log", "-2", "--first-parent", "--format=%H", "--", dataset.file).split()[-1],
                "--",
                dataset.file,
            )
            self.repo.push("Revert")

    def open_pulls(self):
        found = {}
        for pull in self.repo.pulls():
            found.setdefault(pull["head"]["ref"], []).append(pull)
        return found

    # A day

    def day(self, *, changes, chores, fault_rate):
        for dataset in self.datasets:
            if dataset.served is None and self.random.random() < 0.7:
                self.publish(dataset, dataset.versions[-1])
        for dataset in self.random.sample(self.datasets, changes):
            actions = [self.publish, self.go_back, self.break_source, self.spoil_values]
            self.do(self.random.choices(actions, [5, 3, 2, 2])[0], dataset)
        for _ in range(chores):
            self.chore()
        if self.random.random() < fault_rate:
            with self.watching_automerge():
                self.faulty_run(self.random.choice(RUN_FAULTS))
            self.check_safety()
        with self.watching_automerge():
            run = self.repo.nightly(hours=self.random.choice([1, 24]), status=None)
        self.events.update(f"outcome: {outcome}" for outcome in run.outcomes.values())
        self.check_safety()
        self.check_proposals(run)
        if self.random.random() < 0.15:
            self.check_repeat()

    def do(self, action, *arguments):
        self.events[action.__name__] += 1
        action(*arguments)

    def chore(self):
        self.repo.fetch()
        pulls, luck = self.open_pulls(), self.random.random()
        waiting = [dataset for dataset in self.datasets if dataset.branch in pulls]
        if luck < 0.1:
            self.do(self.repo.lose_state)
        elif luck < 0.25:
            self.do(self.revert, self.random.choice([d for d in self.datasets if d.last_merged] or self.datasets))
        elif waiting:
            dataset = self.random.choice(waiting)
            self.do(
                self.random.choices([self.review, self.merge, self.close], [3, 4, 3])[0],
                dataset,
                pulls[dataset.branch][0],
            )

    def faulty_run(self, fault):
        self.events[f"fault: {fault}"] += 1
        dice = random.Random(self.random.random())

        def flaky(applies):
            def answer(request, forward):
                if not applies(request) or dice.random() > 0.3:
                    return None
                if dice.random() < 0.5:
                    forward()  # It happened, but the answer is lost.
                return Reply("Bad gateway", 502)

            return answer

        if fault == "kill":
            self.repo.killed_nightly(dice.randint(1, 8))
        elif fault == "full disk":  # No file may grow past a few bytes, as when the disk fills up.
            command = ("python", "-c", FULL_DISK, dice.choice([100, 260, 1000, 4000]), "run", "--create-pr")
            done = self.repo.runner().call(*command, status=None)
            assert "Traceback" not in done.output, done.output
        else:
            self.store.fault = flaky(lambda _: fault == "store")
            self.forge.fault = flaky(lambda request: fault == ("forge" if request.path.startswith("/api/") else "git"))
            self.repo.runner().cli("run", "--create-pr", status=None)
            self.store.fault = self.forge.fault = None

    # The promises

    def check_safety(self):
        self.repo.fetch()
        objects, branches = (
            self.repo.objects(),
            self.repo.git("for-each-ref", "--format=%(refname)", "refs/remotes").split(),
        )
        for stray in objects - self.good:
            self.violate("bad data stored", stray)
            self.good.add(stray)
        for pointer in (
            set(self.repo.git("grep", "-hoE", "[0-9a-f]{32}", *branches, "--", "*.csv.dvc").split()) - objects
        ):
            self.violate("dangling pointers", pointer)
        for number, commit in enumerate(self.peoples_commits):
            if commit and self.repo.git("rev-list", commit, "--not", *branches):
                self.violate("lost commits", commit)
                self.peoples_commits[number] = None
        for branch, pulls in self.open_pulls().items():
            if len(pulls) > 1:
                self.violate("duplicate PRs", branch)

    def check_proposals(self, run):
        pulls = self.open_pulls()
        for dataset in self.datasets:
            update = run[dataset.name]
            if dataset.served is None:
                if update["outcome"] != "failed":
                    self.violate("bad data stored", update)
                continue
            base, served = self.pointer(dataset), md5(dataset.served)
            offered = self.pointer(dataset, dataset.branch) if dataset.branch in pulls else base
            if served != base and served in {*dataset.closed, dataset.last_merged}:
                if offered == served:
                    self.violate("nags", update)
            elif offered != served or update["outcome"] == "failed":
                self.violate("missed changes", update)

    def check_repeat(self):
        self.events["repeat"] += 1
        with self.watching_automerge():
            run = self.repo.nightly(hours=0.1, status=None)
        for update in run.values():
            if update["outcome"] == "pending" and "a person" not in (update["waits_for"] or "a person"):
                self.violate("stuck automerges", update)
        self.store.requests.clear()
        self.forge.requests.clear()
        before = self.repo.git("ls-remote", "--heads", "origin")
        self.repo.nightly(hours=0.1, status=None)
        writes = [
            r.path
            for r in self.store.requests + self.forge.requests
            if r.method in ("PUT", "PATCH") or (r.path.endswith("/pulls") and r.method == "POST")
        ]
        # The dashboard may have news: a source that fails once more.
        if [path for path in writes if "/issues/" not in path] or self.repo.git(
            "ls-remote", "--heads", "origin"
        ) != before:
            self.violate("needless writes", writes)


FULL_DISK = """
import resource, sys
from autoupdate.run import pipeline
from autoupdate.cli import main
from autoupdate.run.fetch import Fetcher
room, fetch = int(sys.argv.pop(1)), Fetcher.fetch
Fetcher.fetch = lambda *arguments: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)) or fetch(*arguments)
main()
"""
