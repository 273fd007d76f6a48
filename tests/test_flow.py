"""Each update goes through by itself, within bounded space, and what is odd about one harms no other."""

import os
import signal
import subprocess
import threading

import pytest

from tests.support.repo import Repo, md5, table
from tests.support.servers import wait_for
from tests.support.space import watching_size
from tests.support.web import Reply


def add_updates(repo, publisher, count):
    for number in range(count):
        repo.snapshot(
            f"{number}.csv", table(1), name=f"U{number}", url=publisher.publish("d.csv", table(2)), push=False
        )


def start(repo):
    return subprocess.Popen(
        ["autoupdate", "run", "--push"], cwd=repo.root, env=repo.env, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.slow
def test_what_is_ready_is_published_and_remembered_while_a_slow_source_goes_on(repo, publisher):
    never = threading.Event()
    add_updates(repo, publisher, 20)
    repo.snapshot("a.csv", table(1), name="A slow one", url=publisher.publish("slow.csv", lambda _: never.wait(60)))
    process = start(repo)
    try:
        wait_for(lambda: "refs/autoupdate/state" in repo.refs())
    finally:
        process.send_signal(signal.SIGTERM)
        log = process.communicate()[1]
        never.set()
    assert process.returncode == 130 and "Traceback" not in log
    assert sum(ref.startswith("auto-u") for ref in repo.refs()) == 20 and repo.state("u19")["waiting"]
    assert list((repo.folder / "tmp").iterdir()) == []


@pytest.mark.slow
def test_after_sigterm_no_script_starts_and_nothing_stays(repo):
    started = repo.folder / "started"
    started.mkdir()
    for number in range(8):
        command = f"echo $$ > {started}/{number}; while true; do mktemp; mkdir -p $PWD/x; sleep 0.05; done"
        repo.snapshot(f"{number}.csv", name=f"U{number}", command=command, timeout=30, push=False)
    repo.push()
    process = start(repo)
    wait_for(lambda: sum(bool(file.read_text()) for file in started.iterdir()) == 4)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert process.returncode == 130
    assert len(list(started.iterdir())) == 4 and list((repo.folder / "tmp").iterdir()) == []
    for file in started.iterdir():
        with pytest.raises(ProcessLookupError):
            os.kill(int(file.read_text()), 0)


def test_updates_that_are_ready_together_share_a_push(repo, publisher):
    add_updates(repo, publisher, 6)
    repo.push()
    pushes, hook = repo.folder / "pushes", repo.folder / "origin.git/hooks/post-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ngrep -c auto- >> {pushes}\n")
    hook.chmod(0o755)
    repo.nightly()
    assert max(map(int, pushes.read_text().split())) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("last_version", ["as large", "none"])
def test_temporary_space_is_bounded_by_what_is_in_flight(repo, publisher, last_version):
    """At this scale 14 GB for twenty files of 1 GB is 14 files."""
    size = 5 << 20
    noise = os.urandom(size)
    for number in range(20):
        old, new = (noise + f"{number} {age}".encode() for age in ("old", "new"))
        url = publisher.publish(f"{number}.bin", Reply(new))
        repo.snapshot(
            f"{number}.bin", old if last_version == "as large" else None, name=f"U{number}", url=url, push=False
        )
    repo.push()
    with watching_size(repo.folder / "tmp") as sizes:
        assert set(repo.nightly().outcomes.values()) == {"proposed"}
    assert size < max(sizes) < 11 * size


def test_one_script_fills_two_updates_in_one_go(repo):
    runs = repo.folder / "runs"
    repo.write(
        "both.py",
        f"open({str(runs)!r}, 'a').write('x')\nfor name in 'ab':\n    open(name + '.csv', 'w').write({table(2)!r})",
    )
    for name in "ab":
        repo.snapshot(f"{name}.csv", table(1), name=name, script="both.py")
    assert repo.nightly("--jobs", "1").outcomes == {"a": "proposed", "b": "proposed"} and runs.read_text() == "x"


def test_a_file_name_that_is_not_utf8_fails_only_its_own_update(repo, publisher):
    add_updates(repo, publisher, 1)
    repo.write(
        os.fsdecode(b"caf\xe9.csv.dvc"), f"meta: {{autoupdate: {{name: Gone, url: '{publisher.url('gone')}'}}}}\n"
    )
    repo.write(os.fsdecode(b"th\xe9.csv.dvc"), "meta: {autoupdate: [\n")
    repo.push()
    summary = repo.folder / "summary.md"
    done = repo.runner().cli("run", "--push", status=1, env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert "caf\\udce9" in done.stdout and "U0" in summary.read_text()
    assert repo.state("gone")["failures"] == 1 and repo.state("u0")["waiting"]
    assert repo.nightly(status=1)["U0"]["outcome"] == "pending" and repo.state("gone")["failures"] == 2


def test_a_latin_1_stdout_and_log_encoding(repo, publisher):
    repo.git("config", "--global", "i18n.logOutputEncoding", "UTF-16")
    repo.snapshot(data=table(1), name="Café 東京", url=publisher.publish("d.csv", table(2)))
    assert "proposed" in repo.cli("run", "--push", env={"PYTHONIOENCODING": "ascii"}).stdout
    before = repo.refs()["auto-café-東京"]
    assert repo.nightly().outcome == "pending" and repo.refs()["auto-café-東京"] == before


def test_a_sha256_repository(tmp_path, publisher):
    repo = Repo(tmp_path / "sha1")
    repo.root, repo.origin = tmp_path, (tmp_path / "origin.git").as_uri()
    repo.git("init", "--quiet", "--bare", "--object-format=sha256", "--initial-branch=main", "origin.git")
    repo.git("init", "--quiet", "--object-format=sha256", "--initial-branch=main", "work")
    repo.root = tmp_path / "work"
    repo.git("remote", "add", "origin", repo.origin)
    repo.set_remote(url=repo.store)
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.snapshot("e.csv", name="E", command="printf 'a\\n1\\n' > e.csv")
    assert set(repo.nightly().outcomes.values()) == {"proposed"}
    publisher.publish("d.csv", table(3))
    assert repo.nightly().outcomes == {"D": "proposed", "E": "pending"} and repo.pointer("auto-d") == md5(table(3))


@pytest.mark.parametrize("thing", ["HEAD:README.md", "HEAD^{tree}"])
def test_a_state_ref_that_is_no_commit_is_replaced(repo, publisher, thing):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.git("push", "--quiet", "origin", f"{repo.git('rev-parse', thing)}:refs/autoupdate/state")
    assert repo.nightly().outcome == "proposed" and repo.state()["waiting"]


@pytest.mark.parametrize("has_proposal", [False, True])
def test_a_member_that_can_no_longer_be_parsed_stops_its_group(repo, publisher, has_proposal):
    for name in "ab":
        url = publisher.publish(f"{name}.csv", table(2 if has_proposal else 1))
        repo.snapshot(f"{name}.csv", table(1), name="Women's health", url=url)
    repo.nightly()
    repo.write("b.csv.dvc", "meta: {autoupdate: [\n")
    repo.push()
    publisher.publish("a.csv", table(3))
    before = repo.git("ls-remote", "--heads", "origin")
    for _ in range(2):
        assert repo.nightly(status=1)["Women's health"]["outcome"] == "failed"
    assert repo.git("ls-remote", "--heads", "origin") == before
