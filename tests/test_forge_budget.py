"""What a run asks of the forge, and what it does when the forge says no."""

import pytest

from tests.support.crowd import Crowd
from tests.support.github import Limits
from tests.support.repo import md5, table
from tests.support.web import Reply

LIMITED = Reply({"message": "API rate limit exceeded"}, 403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32})


@pytest.fixture
def hub(hub):
    hub.write("autoupdate.toml", "dashboard = false\n")
    return hub


def add_updates(repo, publisher, count, **settings):
    for number in range(count):
        url = publisher.publish("d.csv", table(2))
        repo.snapshot(f"{number}.csv", table(1), name=f"U{number}", url=url, push=False, **settings)
    repo.push()


def requests_about_pulls(hub, *arguments):
    """All but the listings and the repository, of which a run makes the same few whatever happens."""
    hub.github.requests.clear()
    hub.nightly(*arguments)
    fixed = [r for r in hub.github.requests if r.method == "GET" and r.path.endswith(("/data", "/pulls"))]
    assert len(fixed) <= 7
    return len(hub.github.requests) - len(fixed)


def test_the_price_of_new_open_and_waiting_pull_requests(hub, publisher):
    add_updates(hub, publisher, 6, labels=["data", "bot"], reviewers=["mona", "octocat"])
    assert requests_about_pulls(hub) == 6 * 4
    assert requests_about_pulls(hub) == requests_about_pulls(hub, "--due") == 0
    publisher.publish("d.csv", table(3))
    assert requests_about_pulls(hub) == 6 * 2


def test_a_long_past_is_asked_about_once_and_still_refuses(hub, publisher):
    add_updates(hub, publisher, 2)
    hub.nightly()
    hub.github.close(1)
    for count in range(320):
        hub.github.add_pull(f"closed-{count}", state="closed", closed_at="2030-02-01T00:00:00Z")
    assert hub.nightly().outcomes == {"U0": "declined", "U1": "pending"}
    hub.github.requests.clear()
    assert hub.nightly().outcomes == {"U0": "declined", "U1": "pending"}
    assert not any("head" in request.query for request in hub.github.requests)


@pytest.mark.parametrize("refused", ["PATCH", "/statuses/"])
@pytest.mark.parametrize("new", [table(rows=5), table(3)], ids=["held", "clean"])
def test_a_limit_never_leaves_a_green_text_over_another_head(hub, publisher, new, refused):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    publisher.publish("d.csv", new)
    hub.github.fault = lambda request, _: refused in f"{request.method} {request.path}" and LIMITED
    hub.nightly(status=1)
    assert hub.pointer("auto-d") in hub.github.pulls[0]["body"]
    hub.github.fault = None
    hub.nightly()
    assert hub.pointer("auto-d") == md5(new) and hub.refs()["auto-d"] in hub.github.statuses


def test_a_refused_push_puts_the_text_back(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    before = hub.github.pulls[0]["body"]
    hub.github.hook("update", 'test "$1" != refs/heads/auto-d')
    publisher.publish("d.csv", table(3))
    assert hub.nightly(status=1).outcome == "failed" and hub.github.pulls[0]["body"] == before


def test_a_label_added_at_the_last_moment_does_not_cover_the_new_data(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)))
    hub.nightly()
    hub.github.fault = lambda request, _: request.method == "PATCH" and hub.github.label(1, "autoupdate:accept")
    publisher.publish("d.csv", table(rows=4))
    assert hub.nightly().held and hub.github.pulls[0]["labels"] == [{"name": "autoupdate:held"}]


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Bad gateway", 502),
        Reply({"message": "You have exceeded a secondary rate limit"}, 403),
        Reply({"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}, 422),
    ],
)
def test_lasting_trouble_stops_the_run_once_and_is_reported(hub, publisher, reply):
    add_updates(hub, publisher, 6)
    hub.github.fault = lambda request, _: request.method == "POST" and "/statuses/" in request.path and reply
    run = hub.nightly(status=1)
    assert sum(request.status == reply.status for request in hub.github.requests) <= 4
    assert all(str(reply.status) in " ".join(update["reasons"]) for update in run.values())
    assert hub.state("u5")["failures"] == 0
    hub.github.fault = None
    hub.nightly("--due", hours=1)
    assert len(hub.github.pulls) == len(hub.github.statuses) == 6


@pytest.mark.slow
def test_a_small_budget_goes_to_holds_first_and_starves_nobody(hub, publisher):
    add_updates(hub, publisher, 12)
    hub.snapshot("z.csv", table(), name="Z", url=publisher.publish("z.csv", table(rows=5)))
    limits = hub.github.limits = Limits(hub.github.clock, an_hour=24)
    served = set()
    for version in range(3, 7):
        publisher.publish("d.csv", table(version))
        hub.github.clock.advance(86400)
        run = hub.nightly()
        served |= {name for name, outcome in run.outcomes.items() if outcome == "proposed"}
        assert "Z" in served and "skipped" in run.outcomes.values()
        assert sum(ref.startswith("auto-") for ref in hub.refs()) == len(hub.github.pulls)
    assert len(served) == 13 and limits.refusals == 0


@pytest.mark.slow
def test_a_crowd_of_changed_updates_gets_through_githubs_limits(tmp_path):
    """`python -m tests.support.crowd` runs it at full size."""
    with Crowd(tmp_path, updates=60) as crowd:
        assert len(crowd.until_done(version=2)) > 1
        assert len(crowd.until_done(version=3)) > 1


def test_a_cap_on_the_refs_in_one_push(hub, publisher):
    add_updates(hub, publisher, 12)
    hub.github.cap_refs_per_push(5)
    assert set(hub.nightly().outcomes.values()) == {"proposed"}


def test_where_merging_the_base_is_refused_for_its_workflows_the_data_still_comes(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    hub.write(".github/workflows/ci.yml", "on: push\n")
    hub.snapshot(data=table(5), url=publisher.publish("d.csv", table(3)))
    hub.github.refuse_pushed_workflows()
    assert hub.nightly().outcome == "proposed" and hub.pointer("auto-d") == md5(table(3))
    assert "conflicts with the base" in hub.github.pulls[0]["body"]


@pytest.mark.parametrize("when", ["before the run", "during the run"])
def test_a_renamed_repository_is_followed(hub, publisher, when):
    def source(_request):
        hub.github.rename("octo/renamed")
        return Reply(table(2))

    hub.snapshot(data=table(1), url=publisher.publish("d.csv", source))
    if when == "before the run":
        hub.github.rename("octo/renamed")
    assert hub.nightly().pull_request == 1 and len(hub.github.statuses) == 1
