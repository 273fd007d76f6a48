import os
from pathlib import Path

import pytest

from tests.support.gitea_repo import GiteaRepo
from tests.support.preloaded import Preloaded
from tests.support.repo import BIN, LOCALE, NO_WAITS, OFFLINE, Clone, Repo
from tests.support.servers import run_gitea, run_minio
from tests.support.web import Publisher

os.environ |= OFFLINE | {NO_WAITS: "1"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: installs, kills and simulations, which `make test-slow` runs")


@pytest.fixture(scope="session", autouse=True)
def _preloaded_commands(tmp_path_factory):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home"))} | LOCALE | OFFLINE
    Clone.preloaded = [Preloaded(str(BIN / name), env) for name in ("autoupdate", "dvc")]
    yield
    for program in Clone.preloaded:
        program.close()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with run_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with run_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def publisher():
    with Publisher() as server:
        yield server


@pytest.fixture
def repo(tmp_path):
    """With a plain git origin and no forge."""
    return Repo(tmp_path)


@pytest.fixture
def hub(tmp_path):
    """On the GitHub stand-in, which must have seen nothing amiss by the end."""
    from tests.support.github import GitHubRepo  # GitHub's schemas are slow to import.

    repo = GitHubRepo(tmp_path)
    with repo.github:
        yield repo
    assert repo.github.violations == []


@pytest.fixture
def hosted(tmp_path, gitea):
    """On Gitea."""
    return GiteaRepo(tmp_path, gitea)


@pytest.fixture(scope="session")
def outside_data():
    if "AUTOUPDATE_TEST_DATA" not in os.environ:
        pytest.skip("AUTOUPDATE_TEST_DATA is not set")
    return Path(os.environ["AUTOUPDATE_TEST_DATA"])
