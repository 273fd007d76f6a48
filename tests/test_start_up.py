"""Commands that compare nothing leave the engine and the measuring code unloaded."""

import json

import pytest

from tests.support.repo import BIN, table

PRINT_MODULES = """
import atexit, sys
from autoupdate.cli import main
atexit.register(lambda: print(*sys.modules))
main(sys.argv[1:])
"""


@pytest.mark.parametrize("arguments", [["list"], ["run", "--push"]])
def test_a_quiet_day_loads_no_measuring_code(repo, publisher, arguments):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    repo.nightly()
    loaded = set(repo.runner().call("python", "-c", PRINT_MODULES, *arguments).stdout.splitlines()[-1].split())
    assert "autoupdate.snapshot.settings" in loaded
    assert not loaded & {"duckdb", "boto3", "autoupdate.tables.engine", "autoupdate.compare.measuring"}


def test_the_schema_describes_settings_by_their_docstrings(repo):
    settings = json.loads(repo.cli("schema").stdout)["$defs"]["Block"]["properties"]
    assert all(settings[name]["description"].endswith(".") for name in ("name", "key", "url"))


@pytest.mark.parametrize(
    ("git", "message"),
    [(None, "git was not found"), ("#!/bin/sh\necho git version 2.37.1\n", "git 2.38 or newer is needed")],
    ids=["missing", "old"],
)
def test_a_git_that_will_not_do_is_named(repo, git, message):
    programs = repo.folder / "programs"
    programs.mkdir()
    (programs / "autoupdate").symlink_to(BIN / "autoupdate")
    if git:
        (programs / "git").write_text(git)
        (programs / "git").chmod(0o755)
    assert message in repo.cli("list", env={"PATH": str(programs)}, status=2).stderr
