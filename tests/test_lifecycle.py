"""The decision table against Gitea. Each day starts from a new shallow clone."""

import pytest

from tests.support.repo import md5, table
from tests.support.web import Reply

ORIGIN = {"origin": {"title": "Fires", "date_accessed": "2020-01-01", "producer": "Agency"}}


@pytest.fixture
def proposed(hosted, publisher):
    """Version 1 is on the base, and version 2 is in pull request 1."""
    hosted.write("autoupdate.toml", "dashboard = false\n")
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)), meta=ORIGIN)
    assert hosted.nightly().pull_request == 1
    return hosted


def test_a_reviewers_commit_an_amendment_and_a_base_edit_all_survive(proposed, publisher):
    with proposed.on_branch("auto-d"):
        proposed.write("amended.txt", "kept")
        proposed.git("add", "amended.txt")
        proposed.git("commit", "--quiet", "--amend", "--no-edit")
        proposed.replace("d.csv.dvc", "title: Fires", "title: Wildfires")
        fix = proposed.commit("Fix the title")
        proposed.git("push", "--quiet", "--force", "origin", "HEAD")
    publisher.publish("d.csv", table(3))
    assert proposed.nightly().outcome == "proposed"
    assert not proposed.contains("auto-d", proposed.push("Unrelated"))

    proposed.replace("d.csv.dvc", "producer: Agency", "producer: Forest Agency")  # The line after our date.
    proposed.push()
    assert proposed.nightly().outcome == "pending"

    assert proposed.contains("auto-d", fix) and proposed.contains("auto-d", "main")
    proposed.merge(1)
    for text in ("title: Wildfires", "producer: Forest Agency", md5(table(3))):
        assert text in proposed.read("d.csv.dvc")
    assert proposed.read("amended.txt") == "kept"


def test_an_amendment_that_drops_our_trailers_is_still_that_proposal(proposed):
    with proposed.on_branch("auto-d"):
        proposed.git("commit", "--quiet", "--amend", "--message", "My own words")
        proposed.git("push", "--quiet", "--force", "origin", "HEAD")
    proposed.close(1)
    assert proposed.nightly().outcome == "declined"


def test_a_reviewers_own_pointer_stays_until_there_is_newer_data(proposed):
    with proposed.on_branch("auto-d"):
        proposed.replace("d.csv.dvc", md5(table(2)), proposed.put_object(table(8))["md5"])
        fix = proposed.push()
    assert proposed.nightly().outcome == "pending"
    assert proposed.refs()["auto-d"] == fix


def test_a_conflict_between_people_is_left_and_said_and_the_data_still_comes(proposed, publisher):
    with proposed.on_branch("auto-d"):
        proposed.write("README.md", "The branch's words\n")
        proposed.push()
    proposed.write("README.md", "The base's words\n")
    proposed.push()
    publisher.publish("d.csv", table(3))

    assert "README.md conflicts" in proposed.nightly().reason
    assert proposed.pointer("auto-d") == md5(table(3)) and proposed.show("auto-d", "README.md") == "The branch's words"
    assert "conflicts with the base in `README.md`" in proposed.pull()["body"]

    proposed.write("README.md", "The branch's words\n")
    proposed.push()
    assert proposed.nightly().outcome == "pending" and "conflicts" not in proposed.pull()["body"]


def test_when_the_base_gets_another_version_the_proposal_is_checked_against_it(proposed):
    proposed.snapshot(data=table(1, rows=40), url=proposed.read("d.csv.dvc").split("url: ")[1].split()[0], meta=ORIGIN)
    run = proposed.nightly()
    assert (run.outcome, run.held) == ("pending", True)
    proposed.merge(1)
    assert proposed.pointer("main") == md5(table(2))


def test_a_member_that_moved_on_the_base_is_followed(proposed):
    proposed.write("moved/d.csv.dvc", proposed.read("d.csv.dvc"))
    proposed.git("rm", "--quiet", "d.csv.dvc")
    proposed.push()
    proposed.nightly()
    proposed.merge(1)
    assert md5(table(2)) in proposed.read("moved/d.csv.dvc") and not (proposed.root / "d.csv.dvc").exists()


def test_members_join_and_leave_an_open_proposal(proposed, publisher):
    proposed.snapshot("e.csv", table(4), url=publisher.publish("e.csv", table(5)))
    assert proposed.nightly().outcome == "proposed"
    proposed.cli("remove", "d.csv.dvc")
    proposed.push()
    assert proposed.nightly().outcome == "proposed"
    proposed.merge(1)
    assert (proposed.pointer("main"), proposed.pointer("main", "e.csv.dvc")) == (md5(table(1)), md5(table(5)))


@pytest.mark.parametrize("delete_branch", [False, True])
def test_closed_content_stays_declined_even_without_state(proposed, publisher, delete_branch):
    proposed.close(1)
    if delete_branch:
        proposed.git("push", "--quiet", "origin", ":auto-d")
    assert proposed.nightly().outcome == "declined"
    proposed.lose_state()
    assert proposed.nightly().outcome == "declined"
    publisher.publish("d.csv", table(3))
    assert proposed.nightly().pull_request == 2
    proposed.merge(2)
    publisher.publish("d.csv", table(2))
    assert proposed.nightly().outcome == "declined"
    assert proposed.nightly("--repropose").pull_request == 3
    assert proposed.nightly().outcome == "pending"


@pytest.mark.parametrize(("method", "delete"), [("merge", False), ("squash", True), ("rebase", False)])
def test_merged_and_then_reverted_content_is_declined(proposed, publisher, method, delete):
    before = proposed.read("d.csv.dvc")
    proposed.merge(1, method, delete)
    assert proposed.nightly().outcome == "unchanged"
    proposed.write("d.csv.dvc", before)
    proposed.push("Revert")
    proposed.lose_state()
    assert proposed.nightly().outcome == "declined"
    publisher.publish("d.csv", table(3))
    assert proposed.nightly().outcome == "proposed"
    proposed.fetch()
    assert proposed.git("rev-list", "--count", "main..origin/auto-d") == "1"
    assert not any("saved" in ref for ref in proposed.refs())


def test_a_group_with_a_refused_member_is_held(proposed, publisher):
    proposed.close(1)
    proposed.snapshot("e.csv", table(4), url=publisher.publish("e.csv", table(5)))
    run = proposed.nightly()
    assert (run.outcome, run.held) == ("proposed", True) and "turned this content down" in proposed.pull()["body"]
    assert proposed.nightly().held


def test_a_source_that_goes_back_withdraws_and_that_is_no_refusal(proposed, publisher):
    publisher.publish("d.csv", table(1))
    assert proposed.nightly().outcome == "withdrawn"
    assert not proposed.pulls() and "Withdrawn" in proposed.comments(1)[0]
    assert proposed.show("auto-d") == proposed.show("main")
    assert proposed.nightly().outcome == "unchanged"
    publisher.publish("d.csv", table(2))
    assert proposed.nightly().pull_request == 2


def test_a_withdrawal_leaves_a_branch_that_people_changed_open(proposed, publisher):
    with proposed.on_branch("auto-d"):
        proposed.replace("d.csv.dvc", "title: Fires", "title: Wildfires")
        proposed.push()
    publisher.publish("d.csv", table(1))
    assert proposed.nightly().outcome == "withdrawn"
    assert proposed.show("auto-d") == proposed.show("main").replace("title: Fires", "title: Wildfires")
    tip = proposed.refs()["auto-d"]
    proposed.nightly()
    assert proposed.refs()["auto-d"] == tip and proposed.comments(1) == []
    publisher.publish("d.csv", table(3))
    assert proposed.nightly().pull_request == 1


def test_peoples_commits_on_a_closed_branch_are_saved_first(proposed, publisher):
    with proposed.on_branch("auto-d"):
        proposed.write("notes.txt", "mine")
        mine = proposed.push()
    proposed.close(1)
    publisher.publish("d.csv", table(3))
    proposed.nightly()
    assert proposed.refs()[f"autoupdate-saved/d-{mine[:12]}"] == mine and not proposed.contains("auto-d", mine)


def test_a_renamed_update_moves_to_a_new_pull_request_and_keeps_its_refusals(proposed):
    proposed.replace("d.csv.dvc", "name: D", "name: New")
    proposed.push()
    assert proposed.nightly("New").outcomes == {"New": "proposed"}
    assert proposed.nightly().outcomes == {"New": "pending", "D": "withdrawn"}
    proposed.close(proposed.pull()["number"])
    proposed.replace("d.csv.dvc", "name: New", "name: Newer")
    proposed.push()
    assert proposed.nightly().outcomes == {"Newer": "declined"}


def test_a_removed_update_is_withdrawn_but_a_broken_file_is_not(proposed):
    proposed.write("d.csv.dvc", "meta: {autoupdate: [\n")
    proposed.push()
    assert proposed.nightly(status=1).outcomes == {"d.csv.dvc": "failed"}
    assert proposed.pull()
    proposed.git("rm", "--quiet", "d.csv.dvc")
    proposed.push()
    assert proposed.nightly().outcome == "withdrawn" and not proposed.pulls()


def test_a_failing_source_leaves_the_pull_request_untouched(proposed, publisher):
    before = proposed.refs()["auto-d"], proposed.pull()["body"]
    publisher.publish("d.csv", Reply("down", 503, {"Retry-After": "0"}))
    assert proposed.nightly(status=1).outcome == "failed"
    assert (proposed.refs()["auto-d"], proposed.pull()["body"]) == before


@pytest.mark.parametrize("ahead", [5, 40])
def test_a_depth_1_clone_with_the_base_ahead(proposed, publisher, ahead):
    for number in range(ahead):
        proposed.commit(f"Commit {number}")
    proposed.push()
    publisher.publish("d.csv", table(3))
    assert proposed.nightly().outcome == "proposed"
    assert proposed.pointer("auto-d") == md5(table(3))
    publisher.publish("d.csv", table(1))
    assert proposed.nightly().outcome == "withdrawn" and not proposed.pulls()  # No old commit passed for a person's.


def test_what_people_wrote_around_our_text_stays(proposed, publisher):
    text = f"Above\n\n{proposed.pull()['body']}\n\nBelow".replace("\n", "\r\n")
    proposed.api("PATCH", "/pulls/1", {"body": text})
    publisher.publish("d.csv", table(3))
    proposed.nightly()
    body = proposed.pull()["body"]
    assert body.startswith("Above") and body.endswith("Below") and md5(table(3)) in body and md5(table(2)) not in body


def test_someone_elses_pull_request_on_our_branch_name_is_left_alone(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hosted.git("checkout", "--quiet", "-b", "auto-d")
    hosted.write("notes.txt", "mine")
    mine = hosted.push()
    hosted.runner()
    hosted.api("POST", "/pulls", {"title": "Mine", "head": "auto-d", "base": "main"})
    assert "someone else's" in hosted.nightly(status=1).reason
    assert hosted.refs()["auto-d"] == mine


def test_reviewers_labels_and_the_note(hosted, publisher):
    settings = {"reviewers": ["nobody", "@reviewer"], "labels": "data", "pr_note": "See https://{branch}.example.org"}
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)), **settings)
    assert "Could not ask nobody" in hosted.nightly().reason
    pull = hosted.pull()
    assert [user["login"] for user in pull["requested_reviewers"]] == ["reviewer"]
    assert hosted.labels(1) == {"data"} and "https://auto-d.example.org" in pull["body"]
    hosted.api("DELETE", "/issues/1/labels")
    hosted.nightly()
    assert hosted.labels(1) == set()


def test_a_base_that_moves_during_the_fetch_is_built_on_unless_it_touched_the_update(repo, publisher):
    def slow_source(request):
        repo.replace("e.csv.dvc", "name: E", "name: E\n    paused: true")
        repo.push()
        return Reply(table(2))

    repo.snapshot("e.csv", table(1), name="E", url=publisher.publish("e.csv", table(2)))
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", slow_source))
    assert repo.nightly().outcomes == {"D": "proposed", "E": "skipped"}
    assert repo.contains("auto-d", "main")


@pytest.mark.parametrize("method", ["--no-ff", "--squash"])
def test_without_a_forge_a_branch_is_open_until_the_base_has_held_it(repo, publisher, method):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    before = repo.read("d.csv.dvc")
    assert [repo.nightly().outcome for _ in range(2)] == ["proposed", "pending"]
    repo.merge_branch("auto-d", method)
    assert repo.nightly().outcome == "unchanged"
    repo.write("d.csv.dvc", before)
    repo.push("Revert")
    assert repo.nightly().outcome == "declined"
    publisher.publish("d.csv", table(3))
    assert repo.nightly().outcome == "proposed" and repo.contains("auto-d", "main")
    publisher.publish("d.csv", table(1))
    assert [repo.nightly().outcome for _ in range(2)] == ["withdrawn", "unchanged"]
