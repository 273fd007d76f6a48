"""When updates run, what `list` says of them, and the commands that change that."""

import json
from datetime import datetime

import pytest

from autoupdate.base.timetable import Schedule
from tests.support.repo import table
from tests.support.web import Reply


def listed(repo, *arguments, **options):
    return {
        update["name"]: update
        for update in json.loads(repo.cli("list", "--json", *arguments, **options).stdout)["updates"]
    }


@pytest.mark.parametrize(
    ("timing", "zone", "times"),
    [
        # Skipped times move forward by the change.
        ("30 2 * * *", "Europe/Berlin", ["2027-03-27T02:30+01:00", "2027-03-28T03:30+02:00", "2027-03-29T02:30+02:00"]),
        (
            "30 2 * * *",
            "America/New_York",
            ["2027-03-13T02:30-05:00", "2027-03-14T03:30-04:00", "2027-03-15T02:30-04:00"],
        ),
        (
            "15 2 * * *",
            "Australia/Lord_Howe",
            ["2027-10-02T02:15+10:30", "2027-10-03T02:45+11:00", "2027-10-04T02:15+11:00"],
        ),
        ("daily", "America/Havana", ["2027-03-13T00:00-05:00", "2027-03-14T01:00-04:00", "2027-03-15T00:00-04:00"]),
        (
            "15,40 2 * * *",
            "Australia/Lord_Howe",
            ["2027-10-02T02:40+10:30", "2027-10-03T02:40+11:00", "2027-10-03T02:45+11:00"],
        ),
        # Repeated times run once.
        ("30 2 * * *", "Europe/Berlin", ["2027-10-30T02:30+02:00", "2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"]),
        (
            "30 1 * * *",
            "America/New_York",
            ["2027-11-06T01:30-04:00", "2027-11-07T01:30-04:00", "2027-11-08T01:30-05:00"],
        ),
        (
            "45 1 * * *",
            "Australia/Lord_Howe",
            ["2027-04-03T01:45+11:00", "2027-04-04T01:45+11:00", "2027-04-05T01:45+10:30"],
        ),
        ("hourly", "Europe/Berlin", ["2027-10-31T01:00+02:00", "2027-10-31T02:00+02:00", "2027-10-31T03:00+01:00"]),
        ("hourly", "Asia/Kolkata", ["2027-01-01T00:10+00:00", "2027-01-01T00:30+00:00", "2027-01-01T01:30+00:00"]),
        ("weekly", "UTC", ["2027-01-02T12:00Z", "2027-01-04T00:00Z", "2027-01-11T00:00Z"]),
        ("monthly", "Pacific/Auckland", ["2027-03-15T00:00Z", "2027-04-01T00:00+13:00", "2027-05-01T00:00+12:00"]),
        ("yearly", "UTC", ["2027-01-01T00:00Z", "2028-01-01T00:00Z", "2029-01-01T00:00Z"]),
    ],
)
def test_next_times(timing, zone, times):
    moments = list(map(datetime.fromisoformat, times))
    assert [Schedule(timing, zone).next_after(moment) for moment in moments[:-1]] == moments[1:]


def test_a_late_or_dropped_job_catches_up_once(repo, publisher):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table()), frequency="weekly")
    days = (
        24,
        24,
        5 * 24 + 3,
        1,
        23 * 24,
        24,
    )  # Tuesday, Wednesday, Monday late, again, three weeks dropped, next day.
    assert [repo.nightly("--due", hours=hours).outcome for hours in days] == ["unchanged", "skipped"] * 3
    assert repo.nightly(hours=1).outcome == "unchanged"


def test_failures_back_off_then_disable_until_resumed(repo, publisher):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", Reply("", 404)), frequency="hourly", max_failures=3)

    def tick(hours):
        return repo.nightly("--due", hours=hours, status=None).outcome, len(publisher.statuses())

    assert [tick(1), tick(0.2), tick(0.5), tick(0.8), tick(0.3)] == [("failed", 1), ("skipped", 0)] * 2 + [
        ("failed", 1)
    ]
    assert [tick(24), tick(6 * 24), tick(24)] == [("failed", 0), ("failed", 1), ("failed", 0)]
    assert listed(repo)["D"]["status"] == "disabled"
    repo.cli("resume", "D")
    repo.push()
    assert tick(0.1) == ("failed", 1) and listed(repo)["D"]["status"] == "can't fetch"
    publisher.publish("d.csv", table())
    assert tick(20) == ("unchanged", 1)


def test_list_tells_the_states_apart(hosted, publisher):
    pages = {"unchanged": table(), "can't fetch": Reply("", 404), "waiting for review": table(2), "held": table(rows=3)}
    for number, (name, page) in enumerate(pages.items()):
        hosted.snapshot(f"{number}.csv", table(), name=name, url=publisher.publish(f"{number}.csv", page), push=False)
    hosted.snapshot("p.csv", name="paused", url=publisher.url("0.csv"), paused=True, push=False)
    hosted.snapshot("x.csv", name="disabled", url=publisher.url("1.csv"), max_failures=1)
    run = hosted.nightly(status=1)

    updates = listed(hosted.runner(1))

    assert all(update["status"] == name for name, update in updates.items()) and len(updates) == 6
    waiting = updates["waiting for review"]
    assert waiting["last_run"] == waiting["last_change"] == "2030-01-08T05:17:00+00:00"
    assert (waiting["next_run"], updates["paused"]["next_run"]) == ("2030-01-09T00:00:00+00:00", None)
    assert run["held"]["pull_request_url"] in hosted.cli("list").stdout
    hosted.close(waiting["pull_request"])
    assert listed(hosted.runner(1))["waiting for review"]["pull_request"] is None


def test_pause_and_resume_edit_the_working_tree(repo, publisher):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    before = repo.read("d.csv.dvc")
    repo.cli("pause", "d")
    assert repo.git("status", "--porcelain") == "M d.csv.dvc"
    assert (repo.run("--dry-run").outcome, repo.run("--dry-run", "D").outcome) == ("skipped", "unchanged")
    repo.cli("resume", "D")
    assert repo.read("d.csv.dvc") == before


def test_schedule_in_plain_words(repo):
    repo.snapshot("a.csv", command="true")
    before = repo.read("a.csv.dvc")
    repo.snapshot("b.csv", command="true", frequency="daily")
    for words, schedule in {
        "--weekly mon --at 14:00 --timezone Pacific/Auckland": "0 14 * * mon (Pacific/Auckland)",
        "--clear": "daily",
        "--monthly last": "0 0 L * *",
        "--hourly --at :20": "20 * * * *",
        "--yearly 03-31 --at 6:05": "5 6 31 3 *",
        "--weekly": "weekly",
    }.items():
        repo.cli("schedule", "D", *words.split())
        assert listed(repo)["D"]["schedule"] == schedule
        assert words != "--clear" or repo.read("a.csv.dvc") == before
    assert "February, April, June, September, November" in repo.cli("schedule", "D", "--monthly", "31").stderr
    edited = repo.git("diff")
    for words in (
        "--weekly someday",
        "--daily --at 25:00",
        "--daily --hourly",
        "--timezone Mars",
        "--yearly 02-30",
        "--at 9:00",
    ):
        repo.cli("schedule", "D", *words.split(), status=2)
    assert repo.git("diff") == edited


@pytest.mark.parametrize("content", ["{not json", '{"version": 99, "history": "of a later release"}'])
def test_state_that_cannot_be_read_costs_only_a_download(repo, publisher, content):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table(2)))
    repo.git("checkout", "--quiet", "--orphan", "state")
    repo.write("d.json", content)
    repo.git("push", "--quiet", "origin", f"{repo.commit()}:refs/autoupdate/state")
    assert repo.nightly("--due").outcome == "proposed"
    assert repo.state()["version"] == (99 if "99" in content else 1)
