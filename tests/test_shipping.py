"""The package as people install it, the workflows as Actions runs them, and the demo."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from autoupdate.commands.init import WORKFLOWS, workflow
from tests.support.installing import ROOT, installing_environment, sh
from tests.support.repo import BIN, md5, table
from tests.tools import tool


def copy_project(target):
    shutil.copytree(ROOT / "autoupdate", target / "autoupdate", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", "requirements-dev.txt"):
        shutil.copy(ROOT / name, target)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_elsewhere_it_runs_the_main_job(hosted, minio, publisher, way):
    source, home, env = hosted.folder / "source", hosted.folder / "installed", installing_environment()
    copy_project(source)
    if way == "wheel":
        sh(BIN / "uv", "build", "--wheel", cwd=source, env=env)
        [package] = (source / "dist").glob("*.whl")
    else:
        for command in (["init"], ["add", "."], ["commit", "--message=Release"]):
            hosted.git(*command, cwd=source)
        package = f"git+{source.as_uri()}"
    sh(BIN / "uv", "venv", "--python", sys.executable, home, env=env)
    sh(BIN / "uv", "pip", "install", "--python", home, "--constraint", ROOT / "requirements-dev.txt", package, env=env)
    shutil.rmtree(source)
    hosted.use_minio(minio)
    hosted.env["PATH"] = f"{home / 'bin'}{os.pathsep}{hosted.env['PATH']}"
    hosted.cli("init")
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))

    assert hosted.nightly().outcome == "proposed" and md5(table(2)) in hosted.pull()["body"]
    reader = hosted.clone("--branch=auto-d")
    reader.cli("review", "--base", "main", "--html", "report.html")
    reader.dvc("pull")
    assert reader.read("d.csv") == table(2)


def test_our_workflows_are_the_ones_that_init_writes():
    for name in WORKFLOWS:
        assert (ROOT / ".github/workflows" / name).read_text() == workflow(name, "./")


def test_the_workflows_and_the_documented_ones_pass_actionlint_and_zizmor(tmp_path):
    files = sorted((ROOT / ".github/workflows").glob("*.yml"))
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    documented = [text for text in re.findall(r"(?s)```yaml\n(.*?)```", pages) if "\njobs:" in text]
    assert len(files) == 3 and documented
    (tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    shutil.copy(ROOT / ".github/zizmor.yml", tmp_path / ".github")
    for number, text in enumerate([*documented, *(file.read_text() for file in files)]):
        (tmp_path / f".github/workflows/{number}.yml").write_text(text.replace("<owner>/autoupdate@<commit>", "./"))
    sh("git", "init", cwd=tmp_path)
    sh(tool("actionlint"), cwd=tmp_path)
    sh(tool("zizmor"), "--offline", ".", cwd=tmp_path)


@pytest.mark.slow
def test_the_daily_workflow_runs_under_act(hosted, minio, publisher):
    copy_project(hosted.root)
    hosted.use_minio(minio)
    hosted.write(".github/workflows/autoupdate.yml", workflow("autoupdate.yml", "./"))
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    runner, canary = hosted.runner(), hosted.folder / "canary"
    secrets = {
        "AUTOUPDATE_TOKEN": hosted.env["GITHUB_TOKEN"],
        "R2_ACCESS_KEY": minio.access_key,
        "R2_SECRET_KEY": minio.secret_key,
    }
    variables = {
        "GITHUB_API_URL": hosted.env["GITHUB_API_URL"],
        "GITHUB_REPOSITORY": hosted.name,
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def act(event, payload):
        (hosted.folder / "event.json").write_text(json.dumps(payload))
        command = [tool("act"), event, "-P", "ubuntu-latest=-self-hosted", "--eventpath", hosted.folder / "event.json"]
        command += ["--no-cache-server", "--action-offline-mode", "--action-cache-path", hosted.folder / "act"]
        command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1", "--container-daemon-socket=-"]
        command += ["--secret=GITHUB_TOKEN=unused"]
        command += [f"--secret={name}={value}" for name, value in secrets.items()]
        command += [f"--env={name}={value}" for name, value in variables.items()]
        env = installing_environment() | {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CONFIG_HOME": str(hosted.folder)}
        done = subprocess.run(command, cwd=runner.root, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    status, log = act(
        "repository_dispatch",
        {"action": "autoupdate", "client_payload": {"name": f'x"; touch {canary}; $(touch {canary})'}},
    )
    assert status and "there is no update" in log and not canary.exists(), log
    status, log = act("workflow_dispatch", {"inputs": {"name": "D", "dry-run": "true"}})
    assert not status and "nothing was written" in log and not hosted.pulls(), log
    status, log = act("schedule", {})
    assert not status and md5(table(2)) in hosted.pull()["body"] and md5(table(2)) in hosted.objects(), log


def test_the_demo_shows_a_branch_and_its_text():
    shown = sh(sys.executable, "-m", "tests.demo")
    for text in (
        "Wildfires  proposed",
        "Stations   unchanged",
        "Rainfall   failed",
        "Autoupdate-Snapshot:",
        "hectares",
    ):
        assert text in shown


def test_the_examples_are_valid(repo):
    shutil.copytree(ROOT / "snapshots", repo.root / "snapshots")
    assert repo.cli("validate").stdout == "3 updates, no errors.\n"
    repo.dvc("status")


def test_help_imports_no_heavy_library():
    code = "import sys\nfrom autoupdate.cli import main\nmain(['--help'], standalone_mode=False)\nprint(*sys.modules)"
    loaded = {name.partition(".")[0] for name in sh(sys.executable, "-c", code).splitlines()[-1].split()}
    heavy = {"boto3", "dvc", "duckdb", "polars", "git", "github", "pydantic", "requests", "rich", "structlog", "yaml"}
    assert "click" in loaded and not loaded & heavy
