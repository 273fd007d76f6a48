"""The package as people install it, the workflows as Actions runs them, and the demo."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from autoupdate.commands.init import WORKFLOWS, workflow
from tests.support.gitea_repo import GiteaRepo
from tests.support.installing import ROOT, installing_environment, sh
from tests.support.repo import BIN, md5, table
from tests.tools import tool


def copy_project(target):
    shutil.copytree(ROOT / "autoupdate", target / "autoupdate", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".python-version", "requirements-dev.txt"):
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


def act(hosted, clone, event, payload, **secrets):
    """Runs the clone's workflows for one event, on this machine. Returns the exit status and the log."""
    secrets |= {"GITHUB_TOKEN": hosted.env["GITHUB_TOKEN"]}
    variables = {
        "GITHUB_API_URL": hosted.env["GITHUB_API_URL"],
        "GITHUB_REPOSITORY": hosted.name,
        "GITHUB_SERVER_URL": hosted.gitea.address,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    (hosted.folder / "event.json").write_text(json.dumps(payload))
    command = [tool("act"), event, "-P", "ubuntu-latest=-self-hosted", "--eventpath", hosted.folder / "event.json"]
    command += ["--no-cache-server", "--action-offline-mode", "--action-cache-path", hosted.folder / "act"]
    command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1", "--container-daemon-socket=-"]
    command += [f"--secret={name}={value}" for name, value in secrets.items()]
    command += [f"--env={name}={value}" for name, value in variables.items()]
    env = installing_environment() | {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CONFIG_HOME": str(hosted.folder)}
    done = subprocess.run(command, cwd=clone.root, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
def test_the_daily_workflow_runs_under_act_with_keys_from_secrets_or_an_earlier_step(hosted, minio, publisher):
    copy_project(hosted.root)
    hosted.use_minio(minio)
    hosted.write(".github/workflows/autoupdate.yml", workflow("autoupdate.yml", "./"))
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    runner, canary = hosted.runner(), hosted.folder / "canary"
    secrets = {"R2_ACCESS_KEY": minio.access_key, "R2_SECRET_KEY": minio.secret_key}

    payload = {"action": "autoupdate", "client_payload": {"name": f'x"; touch {canary}; $(touch {canary})'}}
    status, log = act(hosted, runner, "repository_dispatch", payload, **secrets)
    assert status and "there is no update" in log and not canary.exists(), log
    status, log = act(hosted, runner, "workflow_dispatch", {"inputs": {"name": "D", "dry-run": "true"}}, **secrets)
    assert not status and "nothing was written" in log and not hosted.pulls(), log
    status, log = act(hosted, runner, "schedule", {}, AUTOUPDATE_TOKEN=hosted.env["GITHUB_TOKEN"], **secrets)
    assert not status and md5(table(2)) in hosted.pull()["body"] and md5(table(2)) in hosted.objects(), log

    publisher.publish("d.csv", table(3))
    keys = f"AWS_ACCESS_KEY_ID={minio.access_key} AWS_SECRET_ACCESS_KEY={minio.secret_key}"
    as_oidc_does = f"      - run: printf '%s\\n' {keys} >> \"$GITHUB_ENV\"\n"
    runner.replace(".github/workflows/autoupdate.yml", "      - uses: ./\n", f"{as_oidc_does}      - uses: ./\n")
    status, log = act(hosted, runner, "workflow_dispatch", {"inputs": {"dry-run": "false"}})
    assert not status and md5(table(3)) in hosted.objects(), log


@pytest.mark.slow
def test_with_no_store_the_workflows_propose_and_review_data_kept_in_git(tmp_path, gitea, publisher):
    hosted = GiteaRepo(tmp_path, gitea, dvc=False)
    copy_project(hosted.root)
    hosted.write("d.csv", table(1))
    hosted.commit()
    hosted.cli("init", "--action", "./")
    hosted.cli("add", "d.csv", "--name", "D", "--url", publisher.publish("d.csv", table(rows=3)))
    hosted.push()
    status, log = act(hosted, hosted.runner(), "schedule", {})
    assert not status and hosted.status() == "failure", log

    branch = hosted.clone("--branch=auto-d")
    assert branch.read("d.csv") == table(rows=3) and "up to date" in branch.dvc("status")
    # act would download the step's action before it looks at the step's condition.
    review = branch.read(".github/workflows/review.yml").partition("      - uses: actions/upload-artifact")[0]
    branch.write(".github/workflows/review.yml", review)
    status, log = act(hosted, branch, "pull_request", {"action": "opened", "pull_request": hosted.pull()})
    assert status and "Verdict: hold" in log, log
    label = {"name": "autoupdate:accept"}
    payload = {"action": "labeled", "label": label, "pull_request": hosted.pull() | {"labels": [label]}}
    status, log = act(hosted, branch, "pull_request", payload)
    assert not status and hosted.status() == "success", log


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
