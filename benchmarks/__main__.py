"""`make bench`, or `make bench ONLY="runs diff"`: us beside a peer, as whole processes, with the answers checked."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import autoupdate
from benchmarks import backtest, diff, features, formats, install, runs, space, sql, verdicts
from tests.support.repo import BIN, OFFLINE

# Each part of a suite gets an empty folder, and yields rows.
SUITES = {
    "targets": (diff.targets, formats.targets, runs.targets, backtest.targets, install.targets),
    "runs": (runs.cases,),
    "diff": (diff.cases,),
    "formats": (formats.cases,),
    "features": (features.cases,),
    "sql": (sql.cases,),
    "space": (space.cases,),
    "larger": (runs.larger_cases,),
}
VERDICTS = "verdicts"  # It needs outside data and prints a report of its own, so it runs only when named.


def describe(row):
    peer = ratio = ""
    if row.peer:
        peer = f"{row.peer_name}: {row.peer.seconds:.2f} s, {row.peer.peak_mb:,.0f} MB".replace("|", "\\|")
        factor = row.peer.seconds / row.ours.seconds
        ratio = f"{factor:.2f}x faster" if factor >= 1 else f"{1 / factor:.2f}x its time"
    return f"| {row.work} | {row.ours.seconds:.2f} s, {row.ours.peak_mb:,.0f} MB | {peer} | {ratio} | {row.target} |"


def print_table(names):
    print("| Work | autoupdate | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for name in names:
        for part in SUITES[name]:
            with tempfile.TemporaryDirectory() as folder:
                for row in part(Path(folder)):
                    print(describe(row), flush=True)


def main(names):
    if unknown := set(names) - {*SUITES, VERDICTS}:
        sys.exit(f"There is no suite called {unknown.pop()}. Choose from {', '.join(SUITES)} and {VERDICTS}.")
    compileall.compile_dir(Path(autoupdate.__file__).parent, quiet=1)  # So that no timed run pays for it.
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    if VERDICTS in names:
        with tempfile.TemporaryDirectory() as folder:
            verdicts.run(Path(folder))
    if timed := [name for name in names or SUITES if name != VERDICTS]:
        os.environ |= OFFLINE
        print_table(timed)


if __name__ == "__main__":
    main(sys.argv[1:])
