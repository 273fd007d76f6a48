"""Downloads: whole, honest, conditional, and never an error page."""

import gzip
import threading
import time

import pytest

from tests.compare.samples import zipped
from tests.support.repo import Updates, md5, table
from tests.support.web import Publisher, Reply

CSV = {"Content-Type": "text/csv"}
LOGIN = '<html><body><form action="/login"><input type="password"></form></body></html>'


def in_turn(*replies):
    """The last one repeats."""
    queue = list(replies)
    return lambda _: queue.pop(0) if len(queue) > 1 else queue[0]


def test_one_digit_at_the_same_size_is_a_change(repo, publisher):
    assert len(table(1)) == len(table(2))
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    assert repo.nightly().outcome == "proposed" and repo.pointer("auto-d") == md5(table(2))


def test_bad_responses_fail_and_nothing_is_stored(repo, publisher):
    packed = gzip.compress(table(2).encode())
    pages = {
        "login": (Reply(LOGIN, headers=CSV), "login.csv"),
        "redirected": (Reply("", 302, {"Location": publisher.publish("sso", Reply(LOGIN))}), publisher.url("sso")),
        "words": (Reply("Service temporarily unavailable\n", headers=CSV), "error message"),
        "empty": (Reply(""), "empty"),
        "short": (Reply(table(2), headers={"Content-Length": 9999}), "cut off"),
        "chunked": (
            Reply(b"ff\r\nid,name", headers={"Transfer-Encoding": "chunked", "Content-Length": None}),
            "cut off",
        ),
        "gzip": (Reply(packed[:-12], headers={"Content-Encoding": "gzip", "Content-Length": None}), "cut off"),
        "partial": (Reply(table(2), 206), "206"),
        "preparing": (Reply(table(2), 202), "202"),
        "unasked": (Reply("", 304), "304"),
        "loop": (Reply("", 302, {"Location": "loop.csv"}), "MAX_REDIRECTS"),
        "local": (Reply("", 302, {"Location": "file:///etc/hostname"}), "not an http(s) address"),
        "patient": (Reply("", 429, {"Retry-After": 86400}), "MAX_WAIT_SECONDS"),
    }
    for name, (reply, _) in pages.items():
        repo.snapshot(f"{name}.csv", table(1), name=name, url=publisher.publish(f"{name}.csv", reply), push=False)
    repo.push()

    run = repo.nightly(status=1)

    for name, (_, words) in pages.items():
        assert run[name]["outcome"] == "failed" and words in run[name]["reasons"][0], run[name]
    assert repo.objects() == {md5(table(1))} and not [ref for ref in repo.refs() if ref.startswith("auto-")]
    assert sum(request.path == "/short.csv" for request in publisher.requests) == 4


def test_a_replaced_row_is_held_as_a_duplicate(repo, publisher):
    repo.snapshot(data=table(), url=publisher.publish("d.csv", table().replace("4,row 4,104", "3,row 3,103")))
    run = repo.nightly()
    assert run.held and "duplicate" in run.reason


@pytest.mark.slow
def test_passing_faults_are_waited_for_and_retried(repo, publisher):
    cut = Reply(table(2), headers={"Content-Length": 9999})
    page = in_turn(Reply("", 429, {"Retry-After": 2}), Reply("", 503), cut, Reply(table(2)))
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", page))
    assert repo.nightly(env={"AUTOUPDATE_NO_WAITS": None}).snapshots[0]["new"]["md5"] == md5(table(2))
    assert publisher.requests[1].time - publisher.requests[0].time >= 2


def test_transport_gzip_is_removed_and_a_gzip_file_stays_one(repo, publisher):
    packed = gzip.compress(table().encode(), mtime=0)
    for path, body in (("d.csv", packed), ("d.csv.gz", packed), ("twice.csv.gz", gzip.compress(packed))):
        repo.snapshot(path, url=publisher.publish(path, Reply(body, headers={"Content-Encoding": "gzip"})))
    new = {snapshot["output"]: snapshot["new"]["md5"] for snapshot in repo.nightly().snapshots}
    assert new == {"d.csv": md5(table()), "d.csv.gz": md5(packed), "twice.csv.gz": md5(packed)}


def test_the_user_agent_is_honest_and_can_be_set(repo, publisher):
    repo.snapshot("a.csv", url=publisher.publish("a.csv", table()))
    repo.snapshot("b.csv", url=publisher.publish("b.csv", table()), headers={"user-agent": "Our lab"})
    repo.run()
    agents = {request.path: request.headers.get_all("User-Agent") for request in publisher.requests}
    assert agents["/a.csv"][0].startswith("snapshot-autoupdate/") and agents["/b.csv"] == ["Our lab"]


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"headers": {"X-Api-Key": "${KEY}"}}, "X-Api-Key", "p@ss/word"),
        ({"auth": {"bearer": "${KEY}"}}, "Authorization", "Bearer p@ss/word"),
        ({"auth": {"username": "me", "password": "${KEY}"}}, "Authorization", "Basic bWU6cEBzcy93b3Jk"),
        ({}, "Authorization", "Basic bWU6cEBzcy93b3Jk"),
    ],
)
def test_credentials_come_from_the_environment_and_stay_on_their_origin(repo, publisher, settings, header, value):
    with Publisher() as other:
        publisher.publish("moved", Reply("", 302, {"Location": other.publish("d.csv", table())}))
        url = publisher.publish("d.csv", Reply("", 301, {"Location": "/moved"}))
        repo.snapshot(url=url if settings else url.replace("://", "://me:${KEY}@"), **settings)
        assert "KEY is unset" in repo.run(status=1).reason
        assert repo.run(env={"KEY": "p@ss/word"}).outcome == "proposed"
        assert [request.headers[header] for request in publisher.requests + other.requests] == [value, value, None]


def test_fetches_run_side_by_side_with_at_most_8_to_a_host(repo, publisher):
    eight, active, most = threading.Barrier(8), [], []

    def page(_):
        active.append(1)
        eight.wait(20)
        time.sleep(0.2)
        most.append(len(active))
        active.pop()
        return Reply(table())

    for number in range(16):
        repo.snapshot(f"{number}.csv", table(), url=publisher.publish("d.csv", page), push=False)
    assert repo.run("--dry-run").outcome == "unchanged" and max(most) == 8


@pytest.mark.slow
def test_time_size_redirects_and_members_meet_their_limits_under_a_memory_cap(repo, publisher):
    def forever(chunk, pause):
        for _ in range(2000):
            time.sleep(pause)
            yield chunk

    repo.snapshot("a.csv", name="Slow", timeout=1, url=publisher.publish("a", lambda _: Reply(forever(b"1\n", 0.05))))
    repo.snapshot("b.csv", name="Big", url=publisher.publish("b", lambda _: Reply(forever(b"1\n" * 500_000, 0))))
    repo.snapshot("c.csv", name="Loop", url=publisher.publish("c", Reply("", 302, {"Location": "c"})))
    repo.snapshot("d.zip", name="Many", url=publisher.publish("d", zipped(dict.fromkeys(map(str, range(100_001)), ""))))
    capped = "ulimit -d 300000; AUTOUPDATE_MAX_DOWNLOAD_BYTES=400000000 exec autoupdate run --json"
    run = Updates(repo.call("bash", "-c", capped, status=1))
    causes = {"Slow": "timed out", "Big": "MAX_DOWNLOAD_BYTES", "Loop": "MAX_REDIRECTS", "Many": "MAX_ARCHIVE_MEMBERS"}
    for name, cause in causes.items():
        assert cause in run[name]["reasons"][0]


def test_an_unchanged_source_costs_one_304_from_a_new_clone(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(1).replace("\n", "\r\n")))

    def day(*arguments, **options):
        return repo.nightly(*arguments, **options).outcome, publisher.statuses()

    assert [day(), day()] == [("unchanged", [200]), ("unchanged", [304])]
    assert day("--no-cache") == ("unchanged", [200])
    assert [day(hours=6 * 24), day()] == [("unchanged", [304]), ("unchanged", [200])]
    repo.replace("d.csv.dvc", "name: D", "name: D\n    key: id")
    repo.push()
    assert day() == ("unchanged", [200])
    publisher.publish("d.csv", table(2))
    assert [day(), day()] == [("proposed", [200]), ("pending", [304])]


def test_one_connection_serves_request_after_request(repo, publisher):
    for number in range(3):
        repo.snapshot(f"{number}.csv", table(), url=publisher.publish("d.csv", table()), push=False)
    repo.push()
    for status in (200, 304):
        repo.nightly("--jobs", "1")
        assert len({request.port for request in publisher.requests}) == 1 and publisher.statuses() == [status] * 3


def test_a_304_never_hides_content_that_is_not_proposed(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.nightly()
    repo.git("push", "--quiet", "origin", ":auto-d")
    assert repo.nightly().outcome == "proposed" and repo.pointer("auto-d") == md5(table(2))


def test_last_modified_counts_only_for_its_own_address_and_once_its_second_has_passed(repo, publisher):
    def dated(data, modified):
        return lambda request: (
            Reply("", 304) if request.headers["If-Modified-Since"] else Reply(data, 200, {"Last-Modified": modified})
        )

    def latest(path):
        return publisher.publish("latest", Reply("", 302, {"Location": path}))

    publisher.publish("a.csv", dated(table(1), "Wed, 01 Jan 2020 00:00:00 GMT"))
    publisher.publish("b.csv", dated(table(2), "Fri, 01 Jan 2100 00:00:00 GMT"))
    repo.snapshot(data=table(1), url=latest("a.csv"))
    repo.nightly()
    repo.nightly()
    latest("b.csv")
    assert [repo.nightly().outcome for _ in range(2)] == ["proposed", "pending"]
    assert [status for status in publisher.statuses() if status != 302] == [200, 304, 200, 200]


def test_cache_control_spares_a_due_request_for_an_hour_at_most(repo, publisher):
    page = Reply(table(), headers={"ETag": '"1"', "Cache-Control": "max-age=999999"})
    repo.snapshot(data=table(), url=publisher.publish("d.csv", page), cron="*/10 * * * *")
    counts = []
    for hours, flags in ((24, ["--due"]), (0.5, ["--due"]), (0.6, ["--due"]), (0.1, [])):
        repo.nightly(*flags, hours=hours)
        counts.append(len(publisher.statuses()))
    assert counts == [1, 0, 1, 1]


def test_an_import_url_file_stays_clean_for_dvc(repo, publisher):
    repo.dvc("import-url", publisher.publish("d.csv", table(1)), "d.csv")
    repo.dvc("push")
    repo.cli("add", "d.csv.dvc")
    repo.push()
    publisher.publish("d.csv", table(2, rows=21))
    repo.nightly()
    reader = repo.clone("--branch", "auto-d")
    reader.dvc("pull")
    assert reader.read("d.csv") == table(2, rows=21) and reader.dvc("status", "--json").strip() == "{}"
    reader.dvc("update", "d.csv.dvc")
    assert reader.git("status", "--porcelain") == ""
