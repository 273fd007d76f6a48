"""`review`: the check on any pull request that changes a .dvc file."""

import json

import pytest

from tests.support.github import GitHubRepo
from tests.support.repo import Repo, md5, table
from tests.support.servers import wait_for
from tests.support.web import Reply

ACCEPT = {"name": "autoupdate:accept"}
PUSHED = {"action": "synchronize"}
LABELLED = {"action": "labeled", "label": ACCEPT}


@pytest.fixture
def change(repo):
    """Opens a person's branch on which d.csv.dvc points at new data."""

    def point_at(data):
        repo.git("checkout", "--quiet", "-B", "change", "main")
        repo.snapshot(data=data, command=f"touch {repo.folder}/ran", meta={"is_public": True})

    repo.snapshot(data=table(1), command="true")
    return point_at


def event(repo, happened=None, **pull_request):
    path = repo.folder / "event.json"
    path.write_text(json.dumps({"pull_request": pull_request, **(happened or {})}))
    return {"GITHUB_EVENT_PATH": str(path), "GITHUB_STEP_SUMMARY": str(repo.folder / "summary.md")}


def test_a_good_change_passes_from_a_shallow_clone_with_a_summary_and_a_report(repo, change):
    change(table(1).replace("row 3", "Zanzibar"))
    repo.push("Another commit")
    runner = repo.clone("--depth=1", "--branch=change")
    done = runner.cli("review", "--base", repo.git("rev-parse", "main"), "--html", "report.html", env=event(repo))
    for text in (done.stdout, runner.read("report.html"), (repo.folder / "summary.md").read_text()):
        assert "Zanzibar" in text
    assert not (repo.folder / "ran").exists()


def test_a_hold_is_red_until_accepted_and_a_fail_stays_red(repo, change):
    accepted = event(repo, labels=[{"name": "autoupdate:accept"}])
    change(table(rows=3))
    assert json.loads(repo.cli("review", "--base", "main", "--json", status=1).stdout)["verdict"] == "hold"
    repo.cli("review", "--base", "main", env=accepted)
    repo.git("push", "--quiet", "origin", ":change")
    change("<html><body>Log in</body></html>")
    assert "Verdict: fail" in repo.cli("review", "--base", "main", env=accepted, status=1).stdout


@pytest.mark.parametrize("flaw", ["missing", "damaged", "other layout", "size"])
def test_an_object_that_dvc_pull_would_not_get_is_red(repo, change, flaw):
    change(table(2))
    repo.write("d.csv", table(2))  # A local copy proves nothing.
    stored = repo.store / "files/md5" / md5(table(2))[:2] / md5(table(2))[2:]
    if flaw == "size":
        repo.replace("d.csv.dvc", f"size: {len(table(2))}", "size: 7")
        repo.commit()
    else:
        stored.write_text(table(3)) if flaw == "damaged" else stored.unlink()
        repo.put_object(table(2), prefix="" if flaw == "other layout" else "elsewhere/")
    assert ("`size` says 7" if flaw == "size" else "dvc push") in repo.cli("review", "--base", "main", status=1).stdout


def test_a_file_that_is_not_opted_in_is_checked_without_showing_values(repo):
    for branch, data in (("main", table(1)), ("change", table(rows=3).replace("row 2", "Zanzibar"))):
        repo.git("checkout", "--quiet", "-B", branch)
        repo.write("plain.csv", data)
        repo.dvc("add", "plain.csv")
        repo.dvc("push")
        repo.commit()
    done = repo.cli("review", "--base", "main", "--html", repo.folder / "report.html", status=1)
    assert "Verdict: hold" in done.stdout and "Zanzibar" not in done.output + (repo.folder / "report.html").read_text()


def test_a_dated_version_is_compared_with_the_one_before(repo, publisher):
    repo.snapshot("2020-01-01/d.csv", table(), url=publisher.publish("d.csv", table(rows=3)), versioning="dated")
    repo.nightly()
    assert "Verdict: hold" in repo.clone("--branch=auto-d").cli("review", "--base", "main", status=1).stdout


def test_a_fork_is_told_that_it_has_no_store(repo, minio, change):
    repo.use_minio(minio)
    repo.push()
    change(table(2))
    env = event(repo, head={"repo": {"full_name": "fork/data"}}, base={"repo": {"full_name": "octo/data"}})
    done = repo.cli(
        "review", "--base", "main", env=env | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, status=1
    )
    assert "comes from a fork" in done.stdout and "comes from a fork" in (repo.folder / "summary.md").read_text()


@pytest.mark.parametrize("start", ["", "2024-01-01-"])
def test_a_new_file_is_not_compared_with_a_namesake_in_another_folder(repo, start):
    repo.snapshot(f"{start}prices/raw.csv", table(1), name="Prices", command="true")
    repo.git("checkout", "--quiet", "-b", "change")
    repo.snapshot(f"{start}prices/raw.csv", table(2), name="Prices", command="true")
    repo.snapshot(f"{start}weather/raw.csv", "day,rain\n1,0\n2,4\n", name="Weather", command="true")
    assert "Verdict: pass" in repo.cli("review", "--base", "main").stdout


def test_the_first_dated_version_is_compared_with_the_folder_that_it_replaces(repo, publisher):
    repo.snapshot("latest/d.csv", table(), url=publisher.publish("d.csv", table(rows=3)), versioning="dated")
    repo.nightly()
    shown = repo.clone("--branch=auto-d").cli("review", "--base", "main", "--json", status=1).stdout
    assert json.loads(shown)["reasons"] and "The run that proposed" not in shown


def test_a_hold_that_reached_the_base_since_the_event_is_not_this_pull_request_s(repo, change):
    repo.snapshot("a.csv", table(), name="A", command="true")
    older_base = repo.git("rev-parse", "main")
    change(table(2))
    head = repo.git("rev-parse", "change")
    repo.git("checkout", "--quiet", "main")
    repo.snapshot("a.csv", table(rows=3), name="A", command="true")
    repo.git("checkout", "--quiet", "-b", "trial-merge")
    repo.merge_branch("change")
    runner = repo.clone("--depth=1", "--branch=trial-merge")
    env = event(repo, head={"sha": head}, base={"sha": older_base, "ref": "main"})
    for arguments in ([], ["--base", older_base]):
        done = runner.cli("review", *arguments, env=env)
        assert "d.csv" in done.stdout and "a.csv" not in done.stdout


def test_on_github_a_merged_hold_is_not_blamed_on_the_next_pull_request(hub, publisher):
    hub.snapshot("a.csv", table(), name="A", url=publisher.publish("a.csv", table(rows=3)), automerge=True)
    hub.snapshot("b.csv", table(), name="B", url=publisher.publish("b.csv", table(2)))
    numbers = {name: update["pull_request"] for name, update in hub.nightly().items()}
    hub.github.label(numbers["A"], ACCEPT["name"])
    assert hub.nightly("--due", hours=1)["A"]["merged"]
    assert hub.github.event(numbers["B"])["pull_request"]["base"]["sha"] != hub.refs()["main"]
    shown = hub.review(numbers["B"]).stdout
    assert "b.csv" in shown and "a.csv" not in shown


def test_a_person_s_own_merge_of_the_base_hides_none_of_their_changes(repo, change):
    older_base = repo.git("rev-parse", "main")
    change(table(rows=3))
    repo.git("checkout", "--quiet", "main")
    repo.push("The base moves on")
    repo.git("checkout", "--quiet", "change")
    head = repo.merge_branch("main")
    env = event(repo, head={"sha": head}, base={"sha": older_base, "ref": "main"})
    assert "Verdict: hold" in repo.cli("review", env=env, status=1).stdout


def test_a_pull_request_without_data_passes_with_no_store_and_even_from_a_fork(repo):
    repo.set_remote(url="s3://unreachable", endpointurl="http://127.0.0.1:1")
    repo.snapshot(data=table(), command="true")
    repo.git("checkout", "--quiet", "-b", "change")
    repo.write("README.md", "More words\n")
    repo.commit()
    env = event(repo, head={"repo": {"full_name": "fork/data"}}, base={"repo": {"full_name": "octo/data"}})
    assert repo.cli("review", "--base", "main", env=env).stdout == "No pointer changed.\n"
    assert "--base origin/main" in repo.cli("review", status=2).stderr


def test_the_label_covers_only_the_data_that_was_there_when_it_was_added(hosted):
    hosted.snapshot(data=table(), command="true")
    hosted.git("checkout", "--quiet", "-b", "change")
    hosted.snapshot(data=table(rows=3), command="true")
    hosted.api("POST", "/labels", {**ACCEPT, "color": "0e8a16"})
    wait_for(lambda: not hosted.api("GET", "")["empty"])
    number = hosted.api("POST", "/pulls", {"title": "Fewer rows", "head": "change", "base": "main"})["number"]

    def review(status):
        head = hosted.git("rev-parse", "HEAD")
        wait_for(lambda: head in json.dumps(hosted.api("GET", f"/issues/{number}/timeline")))
        env = event(hosted, PUSHED, number=number, labels=[ACCEPT], head={"sha": head, "ref": "change"})
        return hosted.clone("--depth=1", "--branch=change").cli("review", "--base=main", env=env, status=status).stdout

    assert "may be older than this data" in review(1)
    hosted.label(number, ACCEPT["name"])
    hosted.push("No data changes")
    assert "accepted" in review(0)
    hosted.snapshot(data=table(rows=2), command="true")
    hosted.push("Nor does a later push make the label count")
    assert "was added before d.csv got this data" in review(1)
    assert "remove the label and add it again" in (hosted.folder / "summary.md").read_text()
    hosted.api("DELETE", f"/issues/{number}/labels")
    hosted.label(number, ACCEPT["name"])
    assert "accepted" in review(0)


@pytest.fixture
def hub(tmp_path):
    repo = GitHubRepo(tmp_path)
    with repo.github:
        yield repo


def test_on_github_the_time_of_the_push_decides_what_the_label_covers(hub):
    hub.snapshot(data=table(), command="true")
    hub.git("checkout", "--quiet", "-b", "change")
    pushes = []
    for hour, rows in ((1, 3), (3, 2)):
        hub.snapshot(data=table(rows=rows), command="true")
        pushes.insert(0, {"timestamp": f"2030-01-07T0{hour}:00:00Z", "after": hub.git("rev-parse", "HEAD")})

    def review(labelled_at, happened=PUSHED):
        events = Reply([{"event": "labeled", "label": ACCEPT, "created_at": f"2030-01-07T{labelled_at}:00Z"}])
        answers = {"events": events if labelled_at else Reply({"message": "No access"}, 403), "activity": Reply(pushes)}
        hub.github.fault = lambda request, _: answers.get(request.path.rpartition("/")[2])
        env = event(hub, happened, number=7, labels=[ACCEPT], head={"sha": pushes[0]["after"], "ref": "change"})
        return json.loads(hub.cli("review", "--base=main", "--json", env=env, status=None).stdout)["accepted"]

    assert [review("02:00"), review("03:00"), review("04:00"), review(None)] == [False, False, True, False]
    assert review(None, LABELLED) and not review("02:00", {"action": "labeled", "label": {"name": "bug"}})


def test_accepting_our_own_pull_request_lets_it_be_merged_before_the_next_run(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=3)))
    hosted.nightly()
    pull, runner = hosted.pull(), hosted.clone("--branch=auto-d")
    runner.cli("review", env=event(hosted, {"action": "opened"}, **pull), status=1)
    runner.cli("review", env=event(hosted, LABELLED, **pull | {"labels": [ACCEPT], "body": "Of other data"}))
    assert hosted.status() == "failure"
    runner.cli("review", env=event(hosted, LABELLED, **pull | {"labels": [ACCEPT]}))
    assert hosted.status() == "success"
    runner.cli("review", env=event(hosted, {"action": "unlabeled", "label": ACCEPT}, **pull), status=1)
    assert hosted.status() == "failure"


def test_a_hold_that_only_the_run_could_know_of_stays(repo, publisher):
    repo.snapshot("2020-01-01/d.csv", table(), url=publisher.publish("d.csv", table(2)), push=False)
    repo.write("2021-01-01/d.csv.dvc", "outs:\n- path: d.csv\n")
    repo.push()
    assert repo.nightly().held
    assert "newer_version" in repo.clone("--branch=auto-d").cli("review", "--base", "main", status=1).stdout


def test_data_kept_in_git_is_reviewed_as_committed_even_from_a_fork(tmp_path, publisher):
    repo = Repo(tmp_path, dvc=False)
    repo.write("d.csv", table())
    repo.cli("init")
    repo.push()
    env = event(repo, head={"repo": {"full_name": "fork/data"}}, base={"repo": {"full_name": "octo/data"}})
    repo.git("checkout", "--quiet", "-b", "adopt")
    repo.cli("add", "d.csv", "--url", publisher.publish("d.csv", table()))
    repo.commit()
    assert repo.cli("review", "--base=main", env=env).stdout == "No pointer changed.\n"

    def review_after(edit):
        repo.git("checkout", "--quiet", "-B", "change", "adopt")
        edit()
        repo.commit()
        return repo.cli("review", "--base=adopt", env=env, status=1).stdout

    assert "Verdict: hold" in review_after(lambda: repo.write("d.csv", table(rows=3)))
    assert "Commit d.csv too" in review_after((repo.root / "d.csv").unlink)
    assert "Commit d.csv too" in review_after(lambda: repo.replace("d.csv.dvc", md5(table()), md5(table(2))))


def test_a_habit_that_the_run_has_learned_is_no_hold_in_review_either(repo, publisher):
    repo.snapshot(data=table(rows=400), url=publisher.url("d.csv"))
    verdicts = []
    for rows in (320, 256, 205, 164):
        publisher.publish("d.csv", table(rows=rows))
        held = repo.nightly().held
        shown = repo.clone("--depth=1", "--branch=auto-d").cli("review", "--base=main", "--json", status=None)
        verdicts.append((held, json.loads(shown.stdout)["verdict"]))
        repo.merge_branch()
    assert verdicts == [(True, "hold")] * 3 + [(False, "pass")]


def test_a_person_s_return_to_an_old_version_is_held(repo, change):
    repo.snapshot(data=table(2), command="true")
    change(table(1))
    runner = repo.clone("--depth=1", "--branch=change")
    assert "This is the version of" in runner.cli("review", "--base=main", status=1).stdout


def test_the_user_s_rules_apply_but_their_command_is_not_run(repo):
    expect = {"columns": {"value": {"maximum": 200}}, "command": f"touch {repo.folder}/ran"}
    repo.snapshot(data=table(1), command="true", expect=expect)
    repo.git("checkout", "--quiet", "-b", "change")
    repo.snapshot(data=table(101), command="true", expect=expect)
    shown = repo.cli("review", "--base=main", status=1).stdout
    assert "200" in shown and "does not run `expect.command`" in shown and not (repo.folder / "ran").exists()


def test_content_that_can_only_be_compared_by_bytes_is_not_called_a_pass(repo):
    repo.snapshot("d.bin", bytes(range(256)), command="true")
    repo.git("checkout", "--quiet", "-b", "change")
    repo.snapshot("d.bin", bytes(range(256)) + b"more", command="true")
    assert "Verdict: Not checked" in repo.cli("review", "--base=main").stdout
