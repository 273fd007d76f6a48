"""`review`: the check on any pull request that changes a .dvc file."""

import json

import pytest

from tests.support.repo import md5, table


@pytest.fixture
def change(repo):
    """Opens a person's branch on which d.csv.dvc points at new data."""

    def point_at(data):
        repo.git("checkout", "--quiet", "-B", "change", "main")
        repo.snapshot(data=data, command=f"touch {repo.folder}/ran", meta={"is_public": True})

    repo.snapshot(data=table(1), command="true")
    return point_at


def event(repo, **pull_request):
    path = repo.folder / "event.json"
    path.write_text(json.dumps({"pull_request": pull_request}))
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
