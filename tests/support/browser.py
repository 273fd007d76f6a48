"""A headless Chromium that is kept off the network."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from filelock import FileLock

from tests.tools import TOOLS

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def _program():
    """The one on the PATH. As root on Debian, it is installed if there is none."""
    names = ("chromium", "chromium-browser", "google-chrome")
    TOOLS.mkdir(exist_ok=True)
    with FileLock(TOOLS / "chromium.lock"):  # apt refuses a second caller.
        if not any(map(shutil.which, names)) and shutil.which("apt-get") and os.geteuid() == 0:
            env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            for words in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
                subprocess.run(["apt-get", *words], check=True, env=env)
    return next(filter(None, map(shutil.which, names)), None) or pytest.fail("Install Chromium, or put it on the PATH.")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_program(), args=_OFFLINE)
        yield browser
        browser.close()
