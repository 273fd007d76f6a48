"""Automerge against the GitHub stand-in: what it takes, what it waits for, and what it confirms first."""

import shutil

import pytest

from tests.support.github import JOB_TOKEN
from tests.support.repo import md5, table
from tests.support.web import Reply

ACCEPT = "autoupdate:accept"
DENIED = Reply({"message": "Resource not accessible by personal access token"}, 403)
REVIEW = "on: pull_request\njobs: {review: {steps: [{with: {command: review}}]}}\n"


@pytest.fixture
def hub(hub):
    hub.write("autoupdate.toml", "dashboard = false\n")
    return hub


@pytest.fixture
def waiting(hub, publisher):
    """A clean proposal, in pull request 1, that the next run may merge."""
    hub.write(".github/workflows/review.yml", REVIEW)
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)), automerge=True)
    assert "the next run" in hub.nightly().waits_for
    return hub


def second_wake(hub, **options):
    return hub.nightly("--due", hours=1, **options)


def text(hub, number=1):
    return hub.github.items[number]["body"]


def status(hub, branch="auto-d"):
    return hub.github.statuses.get(hub.refs()[branch], {}).get("autoupdate/checks", {}).get("state")


def test_a_source_that_changes_daily_is_merged_before_its_next_version_is_proposed(waiting, publisher):
    for version in (3, 4):
        publisher.publish("d.csv", table(version))
        run = waiting.nightly()
        assert (run.outcome, run.merged, run.pull_request) == ("proposed", version - 2, version - 1)
        assert run.snapshots[0]["old"]["md5"] == waiting.pointer("main") == md5(table(version - 1))
    assert second_wake(waiting).merged == 3 and waiting.pointer("main") == md5(table(4))
    state = waiting.state()
    assert state["last_automerge"]["versions"] == {"d.csv.dvc": md5(table(4))} and not state["waiting"]


@pytest.mark.slow
def test_twelve_merges_in_a_row_all_go_through(hub, publisher):
    for number in range(12):
        url = publisher.publish("d.csv", table(2))
        hub.snapshot(f"{number}.csv", table(1), name=f"U{number}", url=url, automerge=True, push=False)
    hub.push()
    hub.nightly()
    assert all(update["merged"] for update in second_wake(hub).values())
    assert [request.status for request in hub.github.requests].count(405) == 11


@pytest.mark.parametrize("may_read", ["everything", "checks", "actions"])
def test_our_review_awaiting_approval_and_superseded_runs_block_nothing(waiting, may_read):
    github, hidden = waiting.github, {"everything": "nothing", "checks": "/actions/", "actions": "/check-"}[may_read]
    github.fault = lambda request, _: hidden in request.path and DENIED
    github.run_workflow("lint.yml", "failure", job="lint")
    run = second_wake(waiting)
    assert "lint" in run.waits_for and "lint" in text(waiting) and "lint" in waiting.state()["waits_for"]
    github.run_workflow("lint.yml", "cancelled")
    github.run_workflow("lint.yml", "success", job="lint")
    github.run_workflow("review.yml", "action_required")
    assert second_wake(waiting).merged == 1


@pytest.mark.parametrize("sees_workflows", [True, False])
def test_another_workflow_awaiting_approval_blocks(waiting, sees_workflows):
    waiting.write(".github/workflows/ci.yml", "on: pull_request\n")
    waiting.push()
    waiting.github.fault = lambda request, _: not sees_workflows and "/actions/" in request.path and DENIED
    waiting.github.run_workflow("ci.yml", "action_required")
    assert "checks have not passed" in second_wake(waiting).waits_for


def test_a_job_of_the_same_name_in_another_workflow_hides_no_failure(waiting):
    waiting.github.run_workflow("one.yml", "failure", job="test")
    waiting.github.run_workflow("two.yml", "success", job="test")
    assert "one.yml" in second_wake(waiting).waits_for


def test_checks_are_read_with_the_jobs_own_token_where_there_is_one(waiting):
    def fault(request, _):
        return "/actions/" in request.path and JOB_TOKEN not in request.headers["Authorization"] and DENIED

    waiting.github.fault = fault
    waiting.env["GITHUB_TOKEN"] = "github_pat_fine0grained"
    assert "`actions: read`" in second_wake(waiting).waits_for
    assert second_wake(waiting, env={"AUTOUPDATE_CHECKS_TOKEN": JOB_TOKEN}).merged == 1


def test_a_base_that_requires_signed_commits_takes_our_squash_and_else_the_reason_is_given(waiting):
    waiting.github.requires_signed_commits = True
    waiting.github.settings["allow_squash_merge"] = False
    assert "verified signatures" in second_wake(waiting).waits_for and "verified signatures" in text(waiting)
    waiting.github.settings["allow_squash_merge"] = True
    assert second_wake(waiting).merged == 1


def test_an_accepted_hold_says_who_accepted_and_is_merged(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)), automerge=True)
    assert "accept its holds" in hub.nightly().waits_for and "accept its holds" in text(hub)
    assert "row_loss" in hub.state()["holds"]
    hub.github.label(1, ACCEPT, by="mona")
    assert second_wake(hub).merged == 1 and hub.state()["last_automerge"]["accepted"]
    assert "Accepted by `mona`" in text(hub) and "**Held" not in text(hub) and status(hub) == "success"


def test_an_acceptance_that_is_taken_back_restores_the_hold(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)))
    hub.nightly()
    held = text(hub)
    hub.github.label(1, ACCEPT)
    assert not second_wake(hub).held and text(hub) != held
    hub.github.items[1]["labels"].clear()
    hub.github.statuses.clear()  # Or the stand-in would blame us for the moment before we set it.
    assert second_wake(hub).held and text(hub) == held and status(hub) == "failure"


def test_update_branch_is_no_edit_but_a_merge_with_an_edit_in_it_is(waiting):
    waiting.write("other.txt", "1")
    waiting.push()
    with waiting.on_branch("auto-d"):
        waiting.git("merge", "--quiet", "--no-commit", "--no-ff", "main")
        waiting.write("other.txt", "smuggled")
        waiting.push()
    assert "someone changed the branch" in second_wake(waiting).waits_for
    waiting.git("push", "--quiet", "--force", "origin", "auto-d^:refs/heads/auto-d")
    waiting.github.update_branch(1)
    assert second_wake(waiting).merged == 1 and status(waiting) == "success"


@pytest.mark.parametrize("when", ["before the run", "during the run"])
@pytest.mark.parametrize(
    ("setting", "reason"),
    [("paused: true", "resumed"), ("checks: {max_row_loss: 0.01}", "accept its holds"), ("automerge: false", None)],
)
def test_the_bases_present_settings_decide(hub, publisher, setting, reason, when):
    def edit():
        hub.replace("d.csv.dvc", "    name: D\n", f"    name: D\n    {setting}\n")
        hub.push()

    hub.write("autoupdate.toml", "dashboard = false\n[defaults]\nautomerge = true\n")
    hub.snapshot(
        data=table(rows=100), url=publisher.publish("d.csv", table(rows=100).replace("\n7,row 7,107\n8,row 8,108", ""))
    )
    assert not hub.nightly().held
    publisher.statuses()
    if when == "before the run":
        edit()
    else:
        hub.github.fault = lambda request, _: request.path.endswith("/check-suites") and edit()
    run = second_wake(hub)
    assert run.merged is None and hub.pointer("main") == md5(table(rows=100)) and publisher.statuses() == []
    assert (reason in run.waits_for) if reason else (run.waits_for is None and "Automerge" not in text(hub))
    assert status(hub) == ("failure" if run.held else "success") and run.held == ("checks" in setting)


def test_data_that_fails_the_tightened_checks_loses_its_green(waiting):
    waiting.replace(
        "d.csv.dvc", "    name: D\n", "    name: D\n    expect: {rows: {minimum: 99}}\n    checks: {expect: fail}\n"
    )
    waiting.push()
    assert second_wake(waiting, status=1).merged is None
    assert "All checks passed" not in text(waiting) and "Not checked" in text(waiting) and status(waiting) == "failure"
    waiting.git("revert", "--no-edit", "HEAD")
    waiting.push()
    second_wake(waiting)
    assert "All checks passed" in text(waiting) and status(waiting) == "success"


@pytest.mark.parametrize("hours", [1, 24])
def test_a_lost_object_is_uploaded_again_before_the_merge(waiting, hours):
    [lost] = waiting.store.rglob(md5(table(2))[2:])
    lost.unlink()
    run = waiting.nightly("--due", hours=hours)
    assert (run.outcome, run.merged) == ("pending", None) and md5(table(2)) in waiting.objects()
    assert second_wake(waiting).merged == 1


def test_a_branch_pushed_by_hand_gets_its_object(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.run()
    repo.git("push", "--quiet", "origin", "auto-d")
    shutil.rmtree(repo.root / ".dvc/cache")
    assert repo.run("--push").outcome == "pending" and md5(table(2)) in repo.objects()


def test_content_that_was_not_checked_waits_for_a_person(hub, publisher):
    old, new = (bytes(range(256)) * 4 + ending for ending in (b"1", b"2"))
    hub.snapshot("d.bin", old, url=publisher.publish("d.bin", new), automerge=True)
    hub.nightly()
    assert "could not be checked" in second_wake(hub).waits_for
    assert "**Not checked.**" in text(hub) and "All checks passed" not in text(hub)
    hub.replace("d.bin.dvc", "    name: D\n", "    name: D\n    checks: {unchecked: allow}\n")
    hub.push()
    assert [second_wake(hub).merged for _ in range(2)] == [None, 1]


def test_an_unchecked_hold_from_a_passing_fault_is_checked_again(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    next(hub.store.rglob(md5(table(1))[2:])).unlink()
    assert hub.nightly().held
    hub.put_object(table(1))
    assert not hub.nightly().held and "All checks passed" in text(hub) and hub.github.items[1]["labels"] == []


def test_a_persons_own_pointer_gets_no_green_from_us(waiting):
    with waiting.on_branch("auto-d"):
        waiting.replace("d.csv.dvc", md5(table(2)), waiting.put_object(table(rows=2))["md5"])
        waiting.push()
    assert second_wake(waiting).merged is None
    assert status(waiting) is None and "a person changed a pointer" in text(waiting)
    waiting.github.requests.clear()
    waiting.nightly()
    assert waiting.github.writes == []


def test_a_dry_run_merges_nothing(waiting):
    waiting.github.requests.clear()
    assert "dry run" in waiting.nightly("--dry-run").waits_for and waiting.github.writes == []
