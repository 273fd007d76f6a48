"""Many changed updates under GitHub's limits, on a simulated clock: `python -m tests.support.crowd [UPDATES]`."""

import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.support.github import GitHubRepo, Limits
from tests.support.repo import md5, table
from tests.support.web import Publisher


class Crowd(ExitStack):
    """The limits shrink with the crowd, so that 1,000 updates get GitHub's own."""

    def __init__(self, folder, updates):
        super().__init__()
        self.repo, self.publisher = GitHubRepo(folder), self.enter_context(Publisher())
        self.github = self.enter_context(self.repo.github)
        self.github.limits = Limits(self.github.clock, an_hour=updates)
        self.names = [f"u{number}" for number in range(updates)]
        for name in self.names:
            self.repo.snapshot(f"{name}.csv", table(1), name=name, url=self.publisher.url(name), push=False)
        self.repo.push()

    def until_done(self, version):
        """Every source changes, one in twenty for the worse. Returns what each run did."""
        held = set(self.names[19 - version :: 20])
        served = {name: table(version, rows=5 if name in held else 20) for name in self.names}
        for name, data in served.items():
            self.publisher.publish(name, data)
        runs = []
        while not runs or runs[-1]["left"]:
            self.github.requests.clear()
            run = self.repo.nightly_on_the_clock("--due", hours=1.1 if runs else 24)
            proposed = {name for name, outcome in run.outcomes.items() if outcome == "proposed"}
            left = sum("budget" in " ".join(update["reasons"]) for update in run.values())
            runs.append({"proposed": len(proposed), "left": left, "requests": len(self.github.requests)})
            assert proposed, "a run made no progress"
            assert held <= proposed or len(runs) > 1, "a hold had to wait"
        self.check(served, held)
        return runs

    def check(self, served, held):
        assert Counter(pull["head"]["ref"] for pull in self.github.pulls) == Counter(f"auto-{n}" for n in self.names)
        heads = self.repo.refs()
        for pull in self.github.pulls:
            name, head = pull["head"]["ref"].removeprefix("auto-"), heads[pull["head"]["ref"]]
            assert md5(served[name]) in pull["body"] and md5(served[name]) in self.github.message(head)
            assert self.github.statuses[head]["autoupdate/checks"]["state"] == (
                "failure" if name in held else "success"
            )
        assert self.github.violations == [] and self.github.limits.refusals == 0 and len(self.github.issues) == 1


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Crowd(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1000) as crowd,
    ):
        for title, version in (("New pull requests", 2), ("New data on the open ones", 3)):
            print(title, *crowd.until_done(version), sep="\n  ", flush=True)
