"""The oldest release of each dependency that pyproject.toml allows really works."""

import sys

import pytest

from tests.support.installing import ROOT, installing_environment, sh
from tests.support.repo import BIN, md5, table
from tests.support.web import Proxy, Reply

# Between them they use every dependency. Snowflake's driver brings bounds of its own, so that extra is left out.
TESTS = [
    "tests/test_lower_bounds.py",
    "tests/test_alerts.py::test_notifications_reach_the_right_recipients_once",
    "tests/test_review.py::test_a_good_change_passes_from_a_shallow_clone_with_a_summary_and_a_report",
    "tests/test_schedules.py",
    "tests/test_settings.py",
    "tests/compare/test_reading.py",
]
TEST_TOOLS = ["pytest", "hypothesis", "jsonschema", "openpyxl", "githubkit"]


@pytest.mark.slow
def test_the_oldest_allowed_dependencies_work(tmp_path):
    home, env = tmp_path / "oldest", installing_environment()
    install = [BIN / "uv", "pip", "install", "--python", home]
    extras = [f"--extra={name}" for name in ("geo", "notify", "postgres", "mysql", "duckdb", "stats")]
    sh(BIN / "uv", "venv", "--python", sys.executable, home, env=env)
    sh(*install, "--resolution=lowest-direct", "--requirement=pyproject.toml", *extras, env=env)
    (tmp_path / "oldest.txt").write_text(sh(BIN / "uv", "pip", "freeze", "--python", home))
    sh(*install, "--constraint", tmp_path / "oldest.txt", "--editable", ROOT, *TEST_TOOLS, env=env)
    sh(home / "bin/python", "-W", "error", "-c", "import requests")  # It warns of a chardet that it doesn't know.
    options = ["-q", "-m", "not slow", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}"]
    sh(home / "bin/pytest", *options, *TESTS)


def test_a_store_that_asks_for_patience_is_tried_again(repo, minio, publisher):
    """R2 answers 429 to two writes of one key in a second."""
    with Proxy(minio.endpoint) as store:
        repo.use_minio(minio, store.address)
        repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
        refusals = [Reply("<Error><Code>TooManyRequests</Code></Error>", 429)]
        store.fault = lambda request, _: request.method == "PUT" and refusals and refusals.pop()
        assert repo.nightly().outcome == "proposed"
    assert not refusals and md5(table(2)) in repo.objects()
