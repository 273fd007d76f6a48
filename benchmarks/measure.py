"""Times a whole process and reads its peak memory."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass

DIFF = (sys.executable, "-m", "autoupdate", "diff", "--json")

# A child's peak counts its parent's memory at the fork, so a tiny launcher does the forking.
LAUNCHER = """
import json, os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    json.dump([time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status)], report)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    stdout: str


@dataclass(frozen=True)
class Row:
    work: str
    ours: Timing
    peer_name: str | None = None
    peer: Timing | None = None
    target: str = ""


def measure(argv, cwd=None, env=None, statuses=(0,)):
    with tempfile.NamedTemporaryFile("r") as report:
        command = [sys.executable, "-S", "-c", LAUNCHER, report.name, *map(str, argv)]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=True)
        seconds, peak, status = json.load(report)
    if status not in statuses:
        raise RuntimeError(f"{argv} exited with {status}:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
    return Timing(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), done.stdout)


def median(timings):
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def in_turns(ours, peer, tries, **options):
    """The median of each command. They take turns, so that a slow minute of the machine falls on both."""
    rounds = [(measure(ours, **options), measure(peer, **options)) for _ in range(tries)]
    return [median(timings) for timings in zip(*rounds, strict=True)]
