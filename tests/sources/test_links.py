"""Files that move: behind a link, at a dated address, or inside an archive."""

import io
import tarfile

import pytest

from autoupdate.sources.files.latest import latest, matching
from autoupdate.sources.files.site import Link
from autoupdate.sources.files.suggest import glob_for, patterns_for
from autoupdate.sources.url.links import links_in
from tests.compare.samples import zipped
from tests.sources.outputs import add, failure, leftovers, run, stored
from tests.support.repo import md5, table
from tests.support.web import Publisher, Reply


def page(*links):
    anchors = "".join(f'<li><a href="{link}">Download</a></li>' for link in links)
    return Reply(f'<!doctype html><html><body><a href="/about">About</a><ul>{anchors}</ul></body></html>')


def links_of(entries):
    return [Link(f"https://example.org/{entry.partition('|')[0]}", entry.partition("|")[2]) for entry in entries]


@pytest.mark.parametrize(
    "entries",
    [
        ("d-2024-10.csv", "d-2024-9.csv", "d-2023-12.csv"),
        ("d_20250101.csv", "d_20241231.csv"),
        ("d-January-2025.csv", "d-December-2024.csv", "d-Sept-2024.csv"),
        ("d%20April%202024.csv", "d%20March%202024.csv"),
        ("djan2025.csv", "ddec2024.csv"),
        ("d-Jan-25.csv", "d-Dec-24.csv"),
        ("d-2-February-2024.csv", "d-31st-January-2024.csv"),
        ("d-01-02-2024.csv", "d-31-01-2024.csv"),
        ("d-02-01-2024.csv", "d-01-31-2024.csv"),
        ("d01022025.csv", "d31122024.csv"),
        ("d-Jan-00.csv", "d-Dec-99.csv"),
        ("d-240201.csv", "d-240131.csv"),
        ("d-01-2025.csv", "d-12-2024.csv"),
        ("d-Q1-2025.csv", "d-Q4-2024.csv"),
        ("d-2012-13.csv", "d-2011-12.csv", "d-2010-11.csv"),
        ("d-1990-2024.csv", "d-2000-2023.csv"),
        ("d-2024-04.csv", "d-2024-03.csv", "d-2023.csv"),
        ("d-2024-03-v2.csv", "d-2024-03-v1.csv", "d-2024-02-v9.csv"),
        ("2024/01/d-2023-12.csv", "2024/06/d-2023-11.csv"),
        ("2025/01/d.csv", "2024/12/d.csv"),
        ("d-v1.10.csv", "d-v1.9.3.csv"),
        ("release-10/d.csv", "release-9/d.csv"),
        ("a1f/d.csv|Prices, March 5, 2024", "9c2/d.csv|Prices, February 28, 2024"),
        ("get?id=3|Release 10 (csv)", "get?id=8|Release 9 (csv)"),
        ("d.csv|", "d.csv|Download"),
    ],
)
def test_the_latest_link_is_taken(entries, monkeypatch):
    monkeypatch.setenv("AUTOUPDATE_NOW", "2025-06-01T00:00:00+00:00")
    links = links_of(entries)
    for order in (links, links[::-1]):
        assert latest(matching(order, "csv"), "csv").url == links[0].url


@pytest.mark.parametrize(
    "entries",
    [
        ("prices.csv", "wages.csv"),
        ("prices-2024.csv", "wages-2024.csv"),
        ("d-2024-03.csv", "d-2024-03.csv.zip"),
        ("d-latest.csv", "d-2024.csv"),
        ("d-2024.csv", "d-2024-03.csv"),
        ("d-01-02-2024.csv", "d-02-01-2024.csv"),
        ("d-Mai-2024.csv", "d-Juni-2024.csv"),
        ("a1f9/d.csv", "9c2e/d.csv"),
    ],
)
def test_in_doubt_no_link_is_the_latest(entries):
    assert latest(links_of(entries), "csv") is None


def test_links_are_read_as_a_browser_reads_them():
    html = """<base href="/files/"><link rel="stylesheet" href="a.css"><!-- <a href="old.csv">x</a> -->
        <A HREF=" d.csv?a=1&amp;b=2#top "><b>Données</b>\n de l'été</A> after <a href="mailto:a@b.c">Mail</a>
        <a href="http://[broken">?</a><a href='//cdn.example.org/e.csv'><img alt="Table"></a>"""
    assert links_in(html.encode(), "https://example.org/a/page") == [
        Link("https://example.org/files/d.csv?a=1&b=2", "Données de l'été"),
        Link("https://cdn.example.org/e.csv", "Table"),
    ]


def test_suggestions_outlast_a_release():
    links = links_of(["about", "p-2024-09.csv", "p-2024-10.csv", "table1.csv", "table2.csv", "w_May_2024.xlsx"])
    assert {pattern: link.name for pattern, link in patterns_for(links).items()} == {
        r"/p-\d+-\d+\.csv$": "p-2024-10.csv",
        r"/table1\.csv$": "table1.csv",
        r"/table2\.csv$": "table2.csv",
        r"/w_[A-Za-z]+_\d+\.xlsx$": "w_May_2024.xlsx",
    }
    assert list(patterns_for(links_of(["t-1-2024-05.csv", "t-2-2024-05.csv", "u-31-May-24.csv", "v-Q1-2024.csv"]))) == [
        r"/t-1-\d+-\d+\.csv$",
        r"/t-2-\d+-\d+\.csv$",
        r"/u-\d+-[A-Za-z]+-\d+\.csv$",
        r"/v-Q\d+-\d+\.csv$",
    ]
    members = ["r-2024/stops_2024-05.txt", "r-2024/a/x.csv", "r-2024/b/x.csv"]
    assert [glob_for(member, members) for member in members[:2]] == ["stops_*.txt", "r-2024/a/x.csv"]


def test_a_link_is_followed_from_month_to_month_and_asked_for_conditionally(repo, publisher):
    def same_tag(data):  # As servers do that make the tag of the size alone.
        return lambda r: (
            Reply("", 304) if r.headers["If-None-Match"] else Reply(data[r.query["m"]], 200, {"ETag": '"1"'})
        )

    publisher.publish("files/get", same_tag({"2030-01": table(1), "2030-02": table(2)}))
    repo.snapshot(data=table(1), url=publisher.publish("files/", page("get?m=2030-01")), link="get")
    assert [repo.nightly().outcome for _ in range(2)] == ["unchanged"] * 2
    assert publisher.statuses() == [200, 200, 200, 304]
    publisher.publish("files/", page("get?m=2030-01", "get?m=2030-02"))
    update = repo.nightly()
    assert repo.pointer("auto-d") == md5(table(2)) and publisher.url("files/get?m=2030-02") in update.output


def test_links_that_cannot_be_followed_fail_and_credentials_stay_home(repo, publisher):
    with Publisher() as other:
        cases = {
            "none": (page("a.xlsx"), f"Found: {publisher.url('a.xlsx')}"),
            "two": (page("a.csv", "b.csv"), f"the latest. Narrow it. Found: {publisher.url('a.csv')}"),
            "local": (page("file:///d.csv"), "not an http(s) address"),
            "ftp": (page("ftp://127.0.0.1:9/d.csv"), "not an http(s) address"),
            "broken": (page("gone.csv"), "the link is broken"),
            "script": (Reply("<html><script>load()</script></html>"), "JavaScript"),
        }
        for name, (reply, _) in cases.items():
            add(repo, f"{name}.csv", url=publisher.publish(name, reply), link=r"\.csv$")
        login = {"headers": {"X-Key": "${KEY}"}, "auth": {"bearer": "${KEY}"}, "link": r"\.csv$"}
        add(repo, "away.csv", url=publisher.publish("away", page(other.publish("d.csv", table()))), **login)
        add(repo, "private.csv", url=publisher.publish("private", page("patient-names.xlsx")), **login)
        add(repo, "pattern.csv", url=publisher.url("x"), link="*.csv")
        add(repo, "command.csv", command="true", link="csv")
        updates = run(repo, status=1, env={"KEY": "open-sesame-4711"})
    for name, (_, words) in cases.items():
        assert words in failure(updates[f"{name}.csv"])
    assert stored(repo, updates["away.csv"]) == table().encode()
    assert not {"X-Key", "Authorization"} & set(other.requests[0].headers)
    assert "no link" in failure(updates["private.csv"]) and "patient" not in updates.output
    assert "not a regular expression" in failure(updates["pattern.csv"])
    assert "a command source has no `link`" in failure(updates["command.csv"])


def test_a_dated_address_goes_back_to_the_newest_file_but_never_behind_the_last(repo, publisher):
    def night(**options):
        update = repo.nightly(**options)
        paths, publisher.requests = [request.path for request in publisher.requests], []
        return update, paths

    publisher.publish("2029/d-10.csv", table(1))
    publisher.publish("2029/d-11.csv", table(2))
    repo.snapshot(data=table(2), url=publisher.url("{year}/d-{month}.csv"))
    update, paths = night()
    assert update.outcome == "unchanged" and paths == ["/2030/d-01.csv", "/2029/d-12.csv", "/2029/d-11.csv"]
    repo.nightly()
    assert publisher.statuses() == [404, 404, 304]

    publisher.publish("2029/d-11.csv", Reply("", 404))
    update, paths = night(hours=10 * 24, status=1)  # The validator is too old to send by now.
    assert "Nothing older is taken" in update.reason and paths[-1] == "/2029/d-11.csv"

    publisher.publish("2030/d-01.csv", Reply("", 403))
    update, paths = night(status=1)
    assert "403" in update.reason and paths == ["/2030/d-01.csv"]

    publisher.publish("2030/d-01.csv", table(3))
    update, _ = night()
    assert repo.pointer("auto-d") == md5(table(3)) and publisher.url("2030/d-01.csv") in update.output


def test_the_search_for_a_date_is_bounded(repo, publisher):
    repo.snapshot(url=publisher.url("d.csv?on={year}-{month}-{day}"))
    assert "any of the 60 addresses" in repo.nightly(status=1).reason
    assert [publisher.requests[at].query["on"] for at in (0, -1)] == ["2030-01-08", "2029-11-10"]


def test_one_member_of_an_archive_is_the_snapshot(repo, publisher):
    members = {"r-2030/prices.csv": table(2), "r-2030/wages.csv": table(3), "__MACOSX/r-2030/._prices.csv": "x"}
    archive, packed = publisher.publish("all", zipped(members)), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(repo.write("tmp.csv", table(4)), "v2/d.csv")
    add(repo, "zip.csv", table(1), url=archive, extract="*prices.csv")
    add(
        repo,
        "tar.csv",
        url=publisher.publish("index", page(publisher.publish("d-2.tgz", packed.getvalue()))),
        link="tgz",
        extract="d.csv",
    )
    add(repo, "none.csv", url=archive, extract="rents.csv")
    add(repo, "two.csv", url=archive, extract="*.csv")
    add(repo, "hidden.csv", url=archive, extract="*.txt", show_values=False)
    add(repo, "cut.csv", url=publisher.publish("cut", zipped(members)[:200]), extract="prices.csv")
    add(repo, "page.csv", url=publisher.url("index"), extract="prices.csv")
    updates = run(repo, status=1)
    assert [stored(repo, updates[name]).decode() for name in ("zip.csv", "tar.csv")] == [table(2), table(4)]
    assert all("r-2030/wages.csv" in failure(updates[name]) for name in ("none.csv", "two.csv"))
    assert "wages" not in failure(updates["hidden.csv"]) and "no zip or tar" in failure(updates["page.csv"])
    assert publisher.url("cut") in failure(updates["cut.csv"]) and not leftovers(repo)
    publisher.statuses()
    assert repo.run("--push", "zip.csv").outcome == "pending" and publisher.statuses() == [304]


def test_the_pull_request_names_the_address_that_was_fetched(hosted, publisher):
    file = publisher.publish("d-2030-01.csv", table(2))
    hosted.snapshot(data=table(1), url=publisher.publish("list", page(file)), link="csv$")
    hosted.nightly()
    assert file in hosted.pull()["body"]
