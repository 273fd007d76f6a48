"""For tests that install the package, or run the project's own tools."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def sh(*command, cwd=ROOT, env=None):
    done = subprocess.run([str(word) for word in command], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installing_environment():
    """Installing is the one thing that may leave loopback."""
    return {name: value for name, value in os.environ.items() if name != "UV_OFFLINE"}
