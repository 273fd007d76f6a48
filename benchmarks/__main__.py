"""`make bench`, or `make bench ONLY="runs diff"`: us beside a peer, as whole processes, with the answers checked."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import diff, runs, sql
from tests.support.repo import BIN, OFFLINE

SUITES = {"runs": runs.cases, "diff": diff.cases, "sql": sql.cases, "larger": runs.larger_cases}


def describe(row):
    peer = ratio = ""
    if row.peer:
        peer = f"{row.peer_name}: {row.peer.seconds:.2f} s, {row.peer.peak_mb:,.0f} MB".replace("|", "\\|")
        factor = row.peer.seconds / row.ours.seconds
        ratio = f"{factor:.2f}x faster" if factor >= 1 else f"{1 / factor:.2f}x its time"
    return f"| {row.work} | {row.ours.seconds:.2f} s, {row.ours.peak_mb:,.0f} MB | {peer} | {ratio} | {row.target} |"


def main(names):
    if unknown := set(names) - set(SUITES):
        sys.exit(f"There is no suite called {unknown.pop()}. Choose from {', '.join(SUITES)}.")
    os.environ |= OFFLINE | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    print("| Work | autoupdate | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for name in names or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            for row in SUITES[name](Path(folder)):
                print(describe(row), flush=True)


main(sys.argv[1:])
