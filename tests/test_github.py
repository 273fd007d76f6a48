"""What only GitHub does: rate limits, 502s, permissions, check runs. Every request is held to its schema."""

from itertools import pairwise

import pytest

from autoupdate.forge import Address, Forge
from tests.support.repo import md5, table
from tests.support.servers import wait_for
from tests.support.web import Reply


@pytest.mark.slow
def test_fifty_updates_survive_a_rate_limit_and_502s_with_no_duplicate(hub, publisher):
    for number in range(50):
        hub.snapshot(f"{number}.csv", table(1), name=f"U{number}", url=publisher.publish("d.csv", table(2)), push=False)
    hub.snapshot("broken.csv", name="Broken", cron="never")
    github, failed = hub.github, set()

    def fault(request, forward):
        request.time = github.clock.now()
        if request.method == "POST" and len(github.writes) == 11:
            return Reply({"message": "You have exceeded a secondary rate limit"}, 403, {"Retry-After": "3"})
        kind = request.path.rpartition("/")[2]
        if request.method == "POST" and kind in ("pulls", "issues", "comments") and kind not in failed:
            failed.add(kind)
            forward()
            return Reply("Bad gateway", 502)
        return None

    github.fault = fault
    run = hub.nightly_on_the_clock(status=1)

    assert list(run.outcomes.values()).count("proposed") == 50
    assert len(github.pulls) == len({pull["head"]["ref"] for pull in github.pulls}) == 50
    [dashboard] = github.issues
    assert len(dashboard["comments"]) == 1 and failed == {"pulls", "issues", "comments"}
    gaps = [later.time - earlier.time for earlier, later in pairwise(github.writes)]
    assert min(gaps) >= 0.99 and gaps[10] >= 3


def test_a_502_before_the_pull_request_exists_is_sent_again(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.github.fault = lambda request, _: (
        request is hub.github.writes[0] and Reply("", 502) if hub.github.writes else None
    )
    assert hub.nightly().outcome == "proposed" and len(hub.github.pulls) == 1


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (
            Reply({"message": "GitHub Actions is not permitted to create or approve pull requests."}, 403),
            "Settings > Actions",
        ),
        (Reply({"message": "Resource not accessible by integration"}, 403), "`pull-requests: write`"),
        (
            Reply(
                {"message": "API rate limit exceeded"}, 403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32}
            ),
            "next run",
        ),
    ],
)
def test_a_refusal_names_the_way_out_and_the_next_run_finishes(hub, publisher, reply, advice):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.github.fault = lambda request, _: request.method == "POST" and request.path.endswith("/pulls") and reply
    assert advice in hub.nightly(status=1).reason
    assert advice in hub.cli("validate", "--online", status=1).stdout
    hub.github.fault, tip = None, hub.refs()["auto-d"]
    assert hub.nightly().outcome == "proposed" and len(hub.github.pulls) == 1
    assert hub.refs()["auto-d"] == tip


def test_an_edit_that_collides_with_another_is_sent_again(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    refusals = [Reply({"message": "the issue is already changed"}, 400)]
    hub.github.fault = lambda request, _: request.method == "PATCH" and refusals and refusals.pop()
    publisher.publish("d.csv", table(3))
    assert hub.nightly().outcome == "proposed" and not refusals


def test_a_bad_token_stops_the_run_before_any_fetch(hub, publisher):
    hub.snapshot(url=publisher.publish("d.csv", table(2)))
    hub.github.fault = lambda *_: Reply({"message": "Bad credentials"}, 401)
    assert "GITHUB_TOKEN" in hub.cli("run", "--create-pr", status=2).stderr and publisher.requests == []


def test_labels_and_statuses_that_are_refused_do_not_lose_the_pull_request(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)), reviewers=["stranger", "octo/data-team"])
    denied = Reply({"message": "Resource not accessible by integration"}, 403)
    hub.github.fault = lambda request, _: ("labels" in request.path or "statuses" in request.path) and denied
    run = hub.nightly()
    assert (run.outcome, run.held) == ("proposed", True)
    assert "`issues: write`" in run.reason and "`statuses: write`" in run.reason and "stranger" in run.reason
    assert hub.github.pulls[0]["requested_reviewers"] == ["data-team"]
    hub.github.fault = None
    hub.nightly()
    assert hub.github.pulls[0]["labels"] == [{"name": "autoupdate:held"}]


def test_ours_is_found_among_many_pages_and_forks(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.github.add_pull("auto-d", repository=2)
    number = hub.nightly().pull_request
    for count in range(320):
        hub.github.add_pull(f"open-{count}")
        hub.github.add_pull(f"closed-{count}", state="closed", closed_at="2030-02-01T00:00:00Z")
    assert hub.nightly().pull_request == number != 1
    hub.github.close(number)
    assert hub.nightly().outcome == "declined"


def test_a_quiet_day_costs_the_same_few_reads_however_many_updates(hub, publisher):
    for number in range(12):
        hub.snapshot(f"{number}.csv", table(1), name=f"U{number}", url=publisher.publish("d.csv", table(1)), push=False)
    hub.push()
    hub.nightly()
    hub.github.requests.clear()
    hub.nightly()
    assert [request.method for request in hub.github.requests] == ["GET"] * 3


def test_automerge_heeds_check_runs_and_workflows_awaiting_approval(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)), automerge=True)
    hub.nightly()
    idle = {"conclusion": None, "app": {"slug": "some-app"}}
    for runs, suites in (([{"conclusion": None}], []), ([], [{"conclusion": "action_required", "app": None}])):
        hub.github.checks = {"check-runs": runs, "check-suites": [idle, *suites]}
        assert "checks have not passed" in hub.nightly().reason
    hub.github.checks = {"check-runs": [{"conclusion": "success"}], "check-suites": [idle]}
    assert "Merged" in hub.nightly().reason and hub.pointer("main") == md5(table(2))


def test_a_whole_life_fits_the_schema(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)), labels=["data"], reviewers="octocat")
    hub.nightly()
    [pull] = hub.github.pulls
    pull["labels"].append({"name": "autoupdate:accept"})
    publisher.publish("d.csv", table(3))
    hub.nightly()
    assert pull["labels"] == [{"name": "data"}]
    publisher.publish("d.csv", table())
    assert hub.nightly().outcome == "withdrawn" and pull["state"] == "closed"


def test_a_strangers_issue_is_not_taken_for_the_dashboard(hub, publisher):
    fake = hub.github.add_item(body="<!-- autoupdate:dashboard -->", user={"type": "User"})
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    hub.nightly()
    assert len(hub.github.issues) == 2 and "unchanged" not in fake["body"]


@pytest.mark.parametrize(
    ("origin", "api"),
    [
        ("https://github.com/octo/data", "https://api.github.com"),
        ("https://x:secret@github.com/octo/data.git/", "https://api.github.com"),
        ("git@github.com:octo/data.git", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/octo/data.git", "https://api.github.com"),
        ("https://acme.ghe.com/octo/data.git", "https://api.acme.ghe.com"),
    ],
)
def test_the_forge_is_found_from_origin(monkeypatch, origin, api):
    for name in ("GITHUB_API_URL", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)
    assert Address.find(origin) == Address(api, "octo/data")


def test_gitea_is_found_from_origin_and_a_persisted_credential_gives_way(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    runner = hosted.runner()
    runner.git("config", f"http.{hosted.gitea.address}/.extraheader", "Authorization: basic c3RhbGU6c3RhbGU=")
    env = {"GITHUB_API_URL": None, "GITHUB_TOKEN": None, "GH_TOKEN": hosted.gitea.tokens["bot"]}
    assert runner.run("--create-pr", env=env).pull_request == 1


def test_the_token_is_not_sent_to_an_origin_that_it_is_not_for(repo, publisher):
    repo.git("remote", "set-url", "origin", publisher.url("elsewhere.git"))
    repo.cli("run", "--push", status=2, env={"GITHUB_TOKEN": "ghs_standin0token"})
    assert publisher.requests and not any(request.headers["Authorization"] for request in publisher.requests)


def test_on_gitea_old_pull_requests_are_found_without_listing_them_all(hosted, publisher):
    for name in ("D", "Other"):
        hosted.snapshot(f"{name}.csv", table(1), name=name, url=publisher.publish("d.csv", table(2)))
    numbers = {name: update["pull_request"] for name, update in hosted.nightly().items()}
    forge = Forge(Address(hosted.env["GITHUB_API_URL"], hosted.name), hosted.env["GITHUB_TOKEN"])
    since = max(pull.updated for pull in forge.open_pulls())
    for number in numbers.values():
        hosted.close(number)
    assert {pull.number for pull in forge.pulls_changed_since(since) if pull.ended} == set(numbers.values())
    latest, is_all = forge.recently_ended(1)
    assert len(latest) == 1 and not is_all
    [found] = wait_for(lambda: forge.ended_on("auto-d", "🤖 Autoupdate: D", 20))  # Its index lags a moment.
    assert found.number == numbers["D"]
