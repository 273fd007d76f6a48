"""From a .dvc file to a pull request, and the four modes of `run`."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.repo import Repo, md5, table
from tests.support.web import Reply


def test_a_change_becomes_one_pull_request_that_dvc_can_pull(hosted, minio, publisher):
    hosted.use_minio(minio)
    origin = {"url_download": publisher.publish("a.csv", table(2)), "date_accessed": "2020-01-01"}
    hosted.snapshot("data/a.csv", table(1), name="Wild fires", meta={"origin": origin}, push=False)
    same = {"url_download": publisher.publish("b.csv", table(5)), "date_accessed": "2020-01-01"}
    hosted.snapshot("data/b.csv", table(5), name="Wild fires", meta={"origin": same}, push=False)
    hosted.write("data/c.py", f"open('data/c.csv', 'w').write({table(7)!r})")
    hosted.snapshot("data/c.csv", name="Prices")

    run = hosted.nightly()

    assert run.outcomes == {"Prices": "proposed", "Wild fires": "proposed"}
    pulls = {pull["head"]["ref"]: pull for pull in hosted.pulls()}
    assert {branch: pull["title"] for branch, pull in pulls.items()} == {
        "auto-prices": "🤖 Autoupdate: Prices",
        "auto-wild-fires": "🤖 Autoupdate: Wild fires",
    }
    assert run["Wild fires"]["pull_request"] == pulls["auto-wild-fires"]["number"]
    for fact in (md5(table(1)), md5(table(2)), publisher.url("a.csv"), str(len(table(1))), "All checks passed"):
        assert fact in pulls["auto-wild-fires"]["body"]
    hosted.fetch()
    assert hosted.git("diff", "--name-only", "main", "origin/auto-wild-fires") == "data/a.csv.dvc"
    assert "date_accessed: '2030-01-08'" in hosted.show("auto-wild-fires", "data/a.csv.dvc")
    for branch, path, data in (("auto-wild-fires", "data/a.csv", table(2)), ("auto-prices", "data/c.csv", table(7))):
        reader = hosted.clone("--branch", branch)
        reader.dvc("pull")
        assert reader.read(path) == data


def test_a_repeat_writes_nothing_and_newer_data_adds_a_commit(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hosted.nightly()
    first, pull, objects = hosted.refs()["auto-d"], hosted.pull(), hosted.objects()

    assert hosted.nightly().outcome == "pending"
    assert (hosted.refs()["auto-d"], hosted.objects(), hosted.pull()["body"]) == (first, objects, pull["body"])

    publisher.publish("d.csv", table(3))
    assert hosted.nightly().outcome == "proposed"
    assert hosted.pointer("auto-d") == md5(table(3))
    assert hosted.at_origin("rev-parse", "auto-d^") == first
    assert hosted.pull()["number"] == pull["number"] and md5(table(3)) in hosted.pull()["body"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("flags", [[], ["--push"], ["--create-pr"]])
def test_a_dry_run_reads_the_working_tree_and_writes_nothing(repo, flags):
    repo.push()
    repo.write("d.py", f"open('d.csv', 'w').write({table(2)!r})")
    repo.snapshot(data=table(1), push=False)
    before = files_in(repo.folder)

    run = repo.run("--dry-run", *flags)

    assert run.outcome == "proposed"
    assert run.snapshots[0]["new"] == {"md5": md5(table(2)), "size": len(table(2))}
    assert run.snapshots[0]["diff"]["tables"][0]["rows"]["changed"] == 1
    assert files_in(repo.folder) == before


def test_a_dry_run_reports_what_the_same_call_would(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    number = hosted.nightly().pull_request
    assert hosted.nightly("--dry-run", env={"GITHUB_TOKEN": None}).outcome == "pending"
    hosted.close(number)
    refs = hosted.refs()
    assert hosted.nightly("--dry-run").outcome == "declined"
    assert hosted.nightly("--dry-run", "--repropose").outcome == "proposed"
    assert hosted.refs() == refs and not hosted.pulls()


def test_a_local_run_reads_head_and_leaves_the_checkout_and_origin_alone(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.replace("d.csv.dvc", "name: D", "name: Renamed")
    repo.write("staged.txt", "x")
    repo.git("add", "staged.txt")

    def checkout():
        index = (repo.root / ".git/index").read_bytes()
        return (
            index,
            repo.read("d.csv.dvc"),
            repo.read(".git/HEAD"),
            repo.git("rev-parse", "HEAD"),
            repo.refs(),
            repo.objects(),
        )

    before = checkout()
    run = repo.run()

    assert run.outcomes == {"D": "proposed"} and "uncommitted" in run.output
    assert checkout() == before
    assert repo.run().outcome == "pending"
    repo.git("stash", "--quiet")
    repo.git("checkout", "--quiet", "auto-d")
    repo.dvc("checkout")
    assert repo.read("d.csv") == table(2)


def test_a_push_reads_the_fresh_base_and_keeps_a_full_clone_full(repo, publisher):
    repo.push()
    stale = repo.clone()
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    assert stale.run("--push").outcome == "proposed"
    assert stale.run("--push").outcome == "pending"
    assert repo.contains("auto-d", "main")
    assert stale.git("rev-parse", "--is-shallow-repository") == "false"


def test_another_base(repo, publisher):
    repo.push()
    repo.git("checkout", "--quiet", "-b", "staging")
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    assert repo.nightly() == {}
    assert repo.nightly("--base", "staging").outcome == "proposed"
    assert "no branch nowhere" in repo.cli("run", "--push", "--base", "nowhere", status=2).stderr


def test_a_checked_out_branch_fails_its_update(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.run()
    repo.git("worktree", "add", "--quiet", repo.folder / "other", "auto-d")
    tip = repo.git("rev-parse", "auto-d")
    publisher.publish("d.csv", table(3))
    assert "checked out" in repo.run(status=1).reason
    assert repo.git("rev-parse", "auto-d") == tip


def test_a_group_moves_whole_and_its_failure_stops_no_other(repo, publisher):
    repo.snapshot("a.csv", table(1), name="Pair", url=publisher.publish("a.csv", table(2)), push=False)
    repo.snapshot("b.csv", table(1), name="Pair", url=publisher.publish("b.csv", Reply("gone", 404)), push=False)
    repo.snapshot("c.csv", table(1), name="Other", url=publisher.publish("c.csv", table(3)))

    run = repo.nightly(status=1)

    assert run.outcomes == {"Pair": "failed", "Other": "proposed"}
    assert "b.csv.dvc" in run["Pair"]["reasons"][0] and "404" in run["Pair"]["reasons"][0]
    assert "auto-pair" not in repo.refs() and md5(table(2)) not in repo.objects()


def test_names_and_filters_select_whole_groups(repo, publisher):
    url = publisher.publish("d.csv", table(1))
    for path, name in (("who/a.csv", "Health"), ("un/b.csv", "Health"), ("un/c.csv", "Trade")):
        repo.snapshot(path, table(1), name=name, url=url, push=False)
    repo.push()
    assert list(repo.run("trade")) == ["Trade"]
    assert len(repo.run("--filter", "who/").snapshots) == 2
    assert list(repo.run("--filter", "TRA")) == ["Trade"]
    assert "Did you mean 'Health'" in repo.cli("run", "Helth", status=2).stderr


def test_a_call_that_cannot_run_exits_with_2(tmp_path, publisher):
    repo = Repo(tmp_path, dvc=False)
    repo.snapshot(url=publisher.publish("d.csv", table(1)))
    assert "no store" in repo.cli("run", "--push", status=2).stderr
    assert "GITHUB_TOKEN" in repo.cli("run", "--create-pr", status=2).stderr
    assert "git init" in repo.cli("run", status=2, cwd=repo.store).stderr
    repo.cli("run", "--shard", "5/4", status=2)
    assert publisher.requests == []
    assert repo.run().outcome == "proposed" and not (repo.root / ".dvc").exists()


def test_in_actions_there_are_plain_lines_and_a_job_summary(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    summary = repo.folder / "summary.md"
    done = repo.cli("run", "--push", env={"CI": "true", "GITHUB_STEP_SUMMARY": str(summary)})
    assert "[info] fetched snapshot=d.csv.dvc" in done.stderr and "\x1b" not in done.output
    assert "| `D` | proposed |" in summary.read_text() and "`102`" in summary.read_text()


def in_terminal(repo, *arguments):
    screen, terminal = pty.openpty()
    env = repo.env | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(["autoupdate", *arguments], cwd=repo.root, env=env, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    try:
        while chunk := os.read(screen, 65536):
            shown += chunk
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(screen)
    process.wait()
    return shown.decode()


def test_a_terminal_gets_progress_colour_and_even_private_values(repo, publisher):
    publisher.latency = 0.3
    repo.snapshot(
        data=table(1), url=publisher.publish("d.csv", table(1).replace("row 3", "Zanzibar")), show_values=False
    )
    shown = in_terminal(repo, "run", "--dry-run")
    for text in ("Fetching", "\x1b[", "Outcome", "proposed", "Zanzibar"):
        assert text in shown
    assert "Zanzibar" not in repo.cli("run", "--dry-run").output


def test_list_reads_the_working_tree_and_runs_no_source(repo, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(1)), frequency="Weekly", push=False)
    [update] = json.loads(repo.cli("list", "--json", "--at", "2030-01-08T00:00Z").stdout)["updates"]
    assert update["snapshots"] == ["d.csv.dvc"] and update["schedule"] == "weekly"
    assert (update["last_run"], update["next_run"]) == (None, "2030-01-14T00:00:00+00:00")
    assert publisher.requests == []


def test_a_local_run_says_where_its_data_is_and_a_push_shares_it(repo, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table()), push=False)
    repo.git("push", "origin", "main")
    assert "commit it and push" in repo.cli("run", "--push").stdout
    repo.push()
    assert "only in this clone's cache" in repo.cli("run").stdout and repo.objects() == set()
    assert "cache" not in repo.cli("run", "--push").stdout and repo.objects() == {md5(table())}


def test_list_sees_a_merge_by_hand_and_log_keeps_local_runs(repo, publisher):
    def listed():
        return json.loads(repo.cli("list", "--json").stdout)["updates"][0]

    repo.snapshot(url=publisher.publish("d.csv", table()))
    repo.run()
    assert listed()["status"] == "waiting for review"
    repo.git("merge", "auto-d")
    assert listed()["status"] == "unchanged"
    repo.push()
    repo.nightly()
    runs = json.loads(repo.cli("log", "D", "--json").stdout)["runs"]
    assert listed()["last_change"] and [run["outcome"] for run in runs] == ["unchanged", "proposed"]


def test_a_sparse_checkout_says_what_it_hides(repo, publisher):
    repo.snapshot("data/d.csv", url=publisher.publish("d.csv", table()))
    sparse = repo.clone("--sparse")
    assert "data/d.csv.dvc" in sparse.cli("list").stderr
    sparse.git("sparse-checkout", "add", "data")
    assert sparse.cli("list").stderr == ""


def test_an_origin_without_a_default_branch_lists_those_it_has(repo):
    repo.git("push", "origin", "main:trunk")
    said = repo.cli("run", "--push", status=2).stderr
    assert "no default branch" in said and "--base: trunk" in said
