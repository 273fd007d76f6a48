"""Any run can be killed, repeated or raced."""

import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from autoupdate.git.remote import Move, Remote
from autoupdate.git.repository import Git
from tests.support.repo import md5, table
from tests.support.servers import wait_for
from tests.support.web import Reply


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["opening", "updating", "withdrawing"])
def test_after_a_kill_at_any_step_the_next_run_ends_right(hosted, publisher, moment):
    hosted.write("autoupdate.toml", "dashboard = false\n")
    for step in count(1):
        name, path, branch = f"U{step}", f"{step}.csv", f"auto-u{step}"
        old, new = table(rows=100 + step), table(rows=10 + step)
        hosted.snapshot(
            path, old, name=name, url=publisher.publish(path, table(7, rows=50)), labels="data", reviewers="reviewer"
        )
        if moment != "opening":
            hosted.label(hosted.nightly(name).pull_request, "autoupdate:accept")
        publisher.publish(path, old if moment == "withdrawing" else new)

        killed = hosted.killed_nightly(step, name)
        if branch in hosted.refs():
            assert hosted.pointer(branch, f"{path}.dvc") in hosted.objects()
        hosted.nightly(name)

        [pull] = [pull for pull in hosted.pulls("all") if pull["head"]["ref"] == branch]
        if moment == "withdrawing":
            assert pull["state"] == "closed" and len(hosted.comments(pull["number"])) == 1
        else:
            assert pull["state"] == "open" and md5(new) in pull["body"] and len(pull["requested_reviewers"]) == 1
            assert hosted.pointer(branch, f"{path}.dvc") == md5(new)
            assert (hosted.labels(pull["number"]), hosted.status(branch)) == ({"data", "autoupdate:held"}, "failure")
        if not killed:
            break
    assert step > 6


@pytest.mark.slow
def test_two_racing_runs_end_with_one_right_pull_request(hosted, publisher):
    """They share a clock, so even their commits are the same."""
    hosted.snapshot(data=table(1), url=publisher.url("d.csv"))
    for version in (2, 3):
        both_arrived = threading.Barrier(2)
        publisher.publish("d.csv", lambda _, gate=both_arrived, v=version: (gate.wait(60), Reply(table(v)))[1])
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda runner: runner.run("--create-pr"), [hosted.runner(), hosted.runner(0)]))
        assert {run.pull_request for run in runs} == {hosted.pull()["number"]}
        assert hosted.pointer("auto-d") == md5(table(version)) and md5(table(version)) in hosted.pull()["body"]
        assert hosted.at_origin("rev-list", "--count", "main..auto-d") == str(version - 1)
    assert len(hosted.state()["history"]) == 4 and hosted.dashboard()


def test_of_two_runs_that_push_the_same_commit_only_one_wins(repo):
    move = Move("refs/heads/auto-d", None, repo.git("rev-parse", "HEAD"))
    first, second = (Remote(Git(repo.root, repo.env), "origin").push([move]) for _ in range(2))
    assert first == {} and list(second) == [move.ref]


def test_a_commit_pushed_just_before_ours_is_not_overwritten(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.nightly()
    with repo.on_branch("auto-d"):
        theirs = repo.commit("A reviewer, at the last moment")
    repo.git("push", "--quiet", "origin", f"{theirs}:refs/waiting/commit")
    sneak = repo.folder / "sneak"
    sneak.write_text(
        f'#!/bin/sh\nmkdir "$0.done" && git --git-dir "$1" update-ref refs/heads/auto-d {theirs}\nexec git receive-pack "$1"\n'
    )
    sneak.chmod(0o755)
    runner = repo.runner()
    runner.git("config", "remote.origin.receivepack", sneak)
    publisher.publish("d.csv", table(3))
    assert runner.run("--push").outcome == "proposed"
    assert repo.contains("auto-d", theirs) and repo.pointer("auto-d") == md5(table(3))


def test_runs_in_one_clone_take_turns(repo):
    alone = repo.folder / "running"
    repo.snapshot(command=f"mkdir {alone}; sleep 1.5; rmdir {alone}; printf 'a\\n1\\n' > d.csv")
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: repo.run().outcome, range(2))) == ["pending", "proposed"]


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_files_for_long(repo, how):
    started, survived = repo.folder / "started", repo.folder / "survived"
    repo.snapshot(
        command=f"test -e {started} || {{ touch {started}; sleep 2; touch {survived}; }}; printf 'a\\n1\\n' > d.csv"
    )
    process = subprocess.Popen(["autoupdate", "run"], cwd=repo.root, env=repo.env, stderr=subprocess.PIPE, text=True)
    wait_for(started.exists)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    time.sleep(2.5)
    assert how == signal.SIGKILL or (process.returncode == 130 and not survived.exists())
    assert repo.run().outcome == "proposed"
    assert list((repo.folder / "tmp").iterdir()) == []
