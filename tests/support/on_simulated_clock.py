"""Runs autoupdate so that its waits move a clock in a file: `python on_simulated_clock.py FILE ARGUMENT...`."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

from autoupdate.base import retries
from autoupdate.cli import main
from autoupdate.forge import budget, transport
from autoupdate.run import publish

file = Path(sys.argv.pop(1))
skipped = float(file.read_text())


def pause(seconds):
    global skipped
    skipped += seconds
    file.with_suffix(".new").write_text(str(skipped))
    file.with_suffix(".new").replace(file)


retries.pause = pause
budget.time = transport.time = publish.time = SimpleNamespace(
    time=lambda: time.time() + skipped, monotonic=lambda: time.monotonic() + skipped
)
main()
