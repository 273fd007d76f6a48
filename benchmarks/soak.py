"""`make soak`: 50 updates over 100 days, with faults and people. Every count must be zero."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.support.repo import OFFLINE
from tests.support.servers import run_gitea, run_minio
from tests.support.simulation import Simulation


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("updates", 50), ("days", 100), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    os.environ |= OFFLINE
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(3)]
        with (
            run_gitea(folders[0]) as gitea,
            run_minio(folders[1]) as minio,
            Simulation(folders[2], gitea, minio, updates=options.updates, seed=options.seed) as simulation,
        ):
            for day in range(1, options.days + 1):
                simulation.day(changes=min(3, options.updates), chores=3, fault_rate=0.35)
                print(f"day {day}: {simulation.broken.total()} broken promises", file=sys.stderr)
    for name, count in [*sorted(simulation.events.items()), ("", ""), *simulation.broken.items()]:
        print(f"{name:20} {count:>6}")
    print(*simulation.details, sep="\n")
    sys.exit(bool(simulation.details))


if __name__ == "__main__":
    main()
