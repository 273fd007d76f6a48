"""The dashboard, alerts, notifications, the heartbeat, and shards."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.github import JOB_TOKEN, TOKEN_OWNER, GitHubRepo
from tests.support.repo import table
from tests.support.web import Proxy, Publisher, Reply


def test_the_dashboard_is_edited_only_when_its_content_changes(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    hosted.nightly()
    assert "| `D` | 🟢 unchanged |" in hosted.dashboard()["body"]
    with Proxy(hosted.gitea.address) as forge:
        hosted.nightly(env={"GITHUB_API_URL": f"{forge.address}/api/v1"})
        hosted.lose_state()
        hosted.nightly(env={"GITHUB_API_URL": f"{forge.address}/api/v1"})
    assert {request.method for request in forge.requests} == {"GET"}
    publisher.publish("d.csv", table(2))
    url = hosted.nightly().pull_request_url
    assert "waiting for review" in hosted.dashboard()["body"] and url in hosted.dashboard()["body"]


def test_reviewers_hear_once_each_of_failing_disabled_and_recovered(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", Reply("", 404)), reviewers="reviewer", max_failures=5)
    counts = []
    for _ in range(6):
        hosted.nightly(status=1)
        counts.append(len(hosted.comments(1)))
    publisher.publish("d.csv", table())
    hosted.nightly()
    hosted.nightly()
    assert counts == [0, 0, 1, 1, 2, 2]
    assert [comment.split()[:4] for comment in hosted.comments(1)] == [
        ["@reviewer", "`D`", "keeps", "failing."],
        ["@reviewer", "`D`", "is", "disabled"],
        ["@reviewer", "`D`", "works", "again."],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("token", "reached"), [(JOB_TOKEN, [TOKEN_OWNER, "hubot"]), ("ghp_personal0", ["hubot", "octo/stewards"])]
)
def test_on_github_the_token_decides_whom_an_alert_reaches_and_data_reaches_nobody(hub, publisher, token, reached):
    hub.env["GITHUB_TOKEN"] = token
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table().replace("row 3", "` @everyone")))
    hub.snapshot("e.csv", name="E", url="@everyone", reviewers=[TOKEN_OWNER, "@hubot", "octo/stewards"])
    hub.nightly(status=1)
    assert "@everyone" in hub.github.pulls[0]["body"] and hub.github.notified == reached


@pytest.mark.slow
def test_invalid_timing_fails_alone_and_its_owner_hears_once_even_after_a_kill(hosted, publisher):
    hosted.snapshot("e.csv", table(), name="E", url=publisher.publish("d.csv", table()), push=False)
    hosted.snapshot(url=publisher.url("d.csv"), reviewers="reviewer", cron="61 * * * *")
    step = 1
    while hosted.killed_nightly(step, "--due") and not (hosted.listing("/issues") and hosted.comments(1)):
        step += 1
    assert hosted.nightly("--due", status=1).outcomes == {"D": "failed", "E": "unchanged"}
    [comment] = hosted.comments(hosted.dashboard()["number"])
    assert comment.startswith("@reviewer") and "d.csv.dvc:" in comment and "cron" in comment


def test_a_repository_without_issues_still_works(hosted, publisher):
    hosted.api("PATCH", "", {"has_issues": False})
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=3)))
    assert hosted.nightly().held and hosted.status() == "failure"


def test_notifications_reach_the_right_recipients_once(hosted, publisher):
    with Publisher() as chat:
        for room in ("all", "team"):
            chat.publish(room, Reply("ok"))
        hosted.env["CHAT"] = chat.address.replace("http", "json")
        hosted.write("autoupdate.toml", 'notify_urls = "${CHAT}/all"\n')
        hosted.snapshot(
            "a.csv", table(), name="A", url=publisher.publish("a", table(2)), notify="@ana", notify_urls="${CHAT}/team"
        )
        hosted.snapshot("b.csv", table(), name="B", url=publisher.publish("b", table(rows=3)), notify_urls="${UNSET}")
        hosted.snapshot("c.csv", table(), name="C", url=publisher.url("gone"), max_failures=1)
        hosted.nightly("--dry-run", status=1)
        run = hosted.nightly(status=1)
        hosted.nightly(status=1)
    heard = [(request.path, request.json["title"]) for request in chat.requests]
    # Updates are announced in the order in which they finish.
    assert sorted(heard) == [
        ("/all", "A: proposed"),
        ("/all", "B: held"),
        ("/all", "C: disabled"),
        ("/team", "A: proposed"),
    ]
    message = chat.requests[heard.index(("/all", "A: proposed"))].json["message"]
    assert message.startswith("@ana") and run["A"]["pull_request_url"] in message
    assert not any("@ana" in item["body"] for item in hosted.listing("/issues"))


def test_the_heartbeat_is_silent_when_every_fetch_fails(repo, publisher):
    repo.write("autoupdate.toml", f'heartbeat = "{publisher.publish("beat", "ok")}"\n')
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table()), max_failures=1)

    def beats(*arguments, **options):
        publisher.requests.clear()
        repo.nightly(*arguments, **options)
        return sum(request.path == "/beat" for request in publisher.requests)

    assert [beats("--due"), beats("--due", hours=1), beats("--dry-run"), beats("D")] == [1, 1, 0, 0]
    publisher.publish("d.csv", Reply("", 404))
    assert [beats("--due", status=1), beats("--due", hours=1, status=1)] == [0, 0]  # Failing, and then disabled.


@pytest.mark.slow
def test_four_shards_at_once_lose_no_state_and_give_one_dashboard(hosted, publisher):
    all_started = threading.Event()
    publisher.publish("d.csv", lambda _: (all_started.wait(60), Reply(table(2)))[1])
    names = [f"U{number}" for number in range(8)]
    for name in names:
        hosted.snapshot(f"{name}.csv", table(), name=name, url=publisher.url("d.csv"), push=False)
    hosted.push()
    runners = [hosted.runner(0) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(runner.run, "--create-pr", "--shard", f"{n}/4") for n, runner in enumerate(runners, 1)]
        while len(publisher.requests) < 8 and not any(job.done() for job in jobs):
            all_started.wait(0.05)
        all_started.set()
    runs = [job.result() for job in jobs]
    assert all(runs) and sorted(name for run in runs for name in run) == names
    assert all(len(hosted.state(name.lower())["history"]) == 1 for name in names)
    assert len(hosted.pulls()) == 8 and hosted.dashboard()["body"].count("waiting for review") == 8


@pytest.fixture
def hub(tmp_path):
    repo = GitHubRepo(tmp_path)
    with repo.github:
        yield repo


@pytest.fixture
def chat():
    with Publisher() as server:
        server.url_for_apprise = server.address.replace("http", "json")
        yield server


def comments(issue):
    return [comment["body"] for comment in issue["comments"]]


@pytest.mark.parametrize("number_there", [1, 2])
def test_a_transferred_dashboard_is_replaced_and_nobody_s_issue_is_touched(hub, publisher, number_there):
    hub.github.settings["html_url"] = f"{hub.github.address}/octo/data"
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    hub.nightly()
    old = hub.github.items[1]
    moved = old | {"number": number_there, "html_url": f"{hub.github.address}/octo/other/issues/{number_there}"}
    old["state"] = "closed"  # Gone from the listing.
    theirs = hub.github.add_item(body="A person's bug report", user={"type": "User"}, author_association="MEMBER")
    hub.github.fault = lambda request, _: request.path.endswith("/issues/1") and Reply(moved)
    hub.github.requests.clear()
    publisher.publish("d.csv", Reply("", 404))
    hub.nightly(status=1)
    assert theirs["body"] == "A person's bug report" and "can't fetch" in hub.github.items[3]["body"]
    assert not [request for request in hub.github.writes if request.path.endswith(("/issues/1", "/issues/2"))]


def test_an_issue_that_only_quotes_the_dashboard_is_left_alone(hub, publisher):
    text = "Why does it start with <!-- autoupdate:dashboard -->?"
    theirs = hub.github.add_item(body=text, user={"type": "User"}, author_association="MEMBER")
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table()))
    hub.nightly()
    assert theirs["body"] == text and len(hub.github.issues) == 2


def test_a_closed_dashboard_stays_closed_until_there_is_an_alert(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table()), max_failures=2)
    hosted.nightly()
    hosted.api("PATCH", "/issues/1", {"state": "closed"})
    publisher.publish("d.csv", Reply("", 404))
    hosted.nightly(status=1)
    assert hosted.dashboard()["state"] == "closed"
    hosted.nightly(status=1)
    assert hosted.dashboard()["state"] == "open" and "is disabled" in hosted.comments(1)[0]


def test_a_message_that_could_not_be_sent_is_sent_by_the_next_run_once(repo, publisher, chat):
    chat.publish("up", Reply("ok"))
    chat.publish("down-7Qx2LmPz", Reply("", 500))
    repo.env["DOWN"] = f"{chat.url_for_apprise}/down-7Qx2LmPz"
    urls = [f"{chat.url_for_apprise}/up", "${DOWN}"]
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=3)), notify_urls=urls, frequency="monthly")
    assert "recipient 2" in repo.nightly("--due").output and "7Qx2LmPz" not in json.dumps(repo.state())
    chat.publish("down-7Qx2LmPz", Reply("ok"))
    chat.requests.clear()
    assert repo.nightly("--due").outcome == "skipped"
    repo.nightly("--due")
    assert [(request.path, request.json["title"]) for request in chat.requests] == [("/down-7Qx2LmPz", "D: held")]


def test_an_alert_outlasts_a_forge_that_refuses_issues_and_chat_hears_it_once(hub, publisher, chat):
    chat.publish("room", Reply("ok"))
    hub.snapshot(url=publisher.url("gone"), max_failures=1, notify_urls=f"{chat.url_for_apprise}/room")
    hub.github.fault = lambda request, _: "/issues" in request.path and Reply({"message": "No"}, 403)
    hub.nightly(status=1)
    assert len(chat.requests) == 1
    hub.github.fault = None
    hub.nightly(status=1)
    hub.nightly(status=1)
    [comment] = comments(hub.github.issues[0])
    assert "is disabled" in comment and len(chat.requests) == 1


def test_an_outage_of_many_sources_is_one_comment_and_a_dead_chat_service_is_soon_left_alone(hub, publisher, chat):
    hub.write("autoupdate.toml", f'notify_urls = "{chat.url_for_apprise}/gone"\n')
    for number in range(8):
        hub.snapshot(f"{number}.csv", name=f"U{number}", url=publisher.url("gone"), max_failures=1, push=False)
    hub.push()
    hub.nightly(status=1)
    [comment] = comments(hub.github.issues[0])
    assert comment.count("is disabled") == 8 and len(chat.requests) == 3
    assert len(hub.state("u7")["unsent"]) == 1


def test_a_stale_source_is_listed_shown_and_announced_once_for_each_silence(hub, publisher, chat):
    chat.publish("room", Reply("ok"))
    url = publisher.publish("d.csv", table())
    hub.snapshot(data=table(), url=url, stale_after="10d", reviewers="ana", notify_urls=f"{chat.url_for_apprise}/room")

    def after(days):
        hub.nightly(hours=24 * days)
        [listed] = json.loads(hub.cli("list", "--json").stdout)["updates"]
        [issue] = hub.github.issues
        return listed["status"], "🟡 stale" in issue["body"], len(issue["comments"])

    assert [after(1), after(9), after(1)] == [("unchanged", False, 0), ("unchanged", False, 0), ("stale", True, 1)]
    hub.github.requests.clear()
    assert after(30) == ("stale", True, 1) and not hub.github.writes
    assert comments(hub.github.issues[0])[0].startswith(
        "@ana `D` is stale. Its source has not changed since 2030-01-08"
    )
    publisher.publish("d.csv", table(2))
    assert [after(1), after(10)] == [("waiting for review", False, 1), ("stale", True, 2)]
    assert [request.json["title"] for request in chat.requests] == ["D: stale", "D: proposed", "D: stale"]


def test_a_message_tells_what_changed_and_hides_what_the_pull_request_hides(repo, publisher, chat):
    chat.publish("room", Reply("ok"))
    repo.write("autoupdate.toml", f'notify_urls = "{chat.url_for_apprise}/room"\n')
    rows = [f"{country},{year},{year % 7}\n" for country in ("Chad", "Peru", "Zanzibar") for year in range(2010, 2020)]
    old, new = ("country,year,value\n" + "".join(rows[:count]) for count in (30, 20))
    for name, shown in (("A", True), ("B", False)):
        repo.snapshot(f"{name}.csv", old, name=name, url=publisher.publish("d.csv", new), show_values=shown)
    repo.nightly()
    heard = {request.json["title"]: request.json["message"] for request in chat.requests}
    assert "Zanzibar" in heard["A: held"] and "Zanzibar" not in heard["B: held"] and "\n" in heard["B: held"]


def test_the_dashboard_says_why_an_update_is_held_for_as_long_as_it_is(hub, publisher):
    hub.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=3)))
    hub.nightly()
    hub.github.requests.clear()
    hub.nightly()
    assert "17 rows" in hub.github.issues[0]["body"] and not hub.github.writes


def test_chat_hears_of_a_proposal_while_a_slow_source_goes_on(repo, publisher, chat):
    heard = threading.Event()
    chat.publish("room", lambda _: (heard.set(), Reply("ok"))[1])
    slow = publisher.publish("slow.csv", lambda _: Reply(table()) if heard.wait(60) else Reply("", 404))
    repo.snapshot("slow.csv", table(), name="Slow", url=slow, push=False)
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table(2)), notify_urls=f"{chat.url_for_apprise}/room")
    assert repo.nightly().outcomes == {"D": "proposed", "Slow": "unchanged"} and len(chat.requests) == 1
