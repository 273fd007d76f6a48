"""Each feature through the command line, at a usual size and at ten times that."""

import json
import shutil
from dataclasses import replace

from benchmarks.measure import Row, measure
from benchmarks.runs import nightly
from benchmarks.weather import DAYS, readings
from tests.compare.samples import zipped
from tests.sources.services import ArcGis
from tests.support.ftp import serve_ftp
from tests.support.github import GitHubRepo
from tests.support.repo import Repo, table
from tests.support.web import Publisher, Reply

ROWS = 50_000
EXPECT = {
    "columns": {"temperature": {"minimum": -60, "maximum": 60}, "station": {"pattern": r"S\d{5}", "required": True}},
    "rows": {"minimum": 100},
}


def cli(repo, *arguments):
    return measure(["autoupdate", *arguments], repo.root, repo.env)


def proposing(repo, outcome="proposed"):
    timing, (update,) = nightly(repo)
    assert update["outcome"] == outcome and not update["held"], update["reasons"]
    return timing


def two_files(folder, scale):
    rows, repo = ROWS * scale, Repo(folder)
    files = [repo.write(f"{version}.csv", readings(rows, version)) for version in (0, 1)]
    plain = cli(repo, "diff", *files, "--json")
    assert json.loads(plain.stdout)["tables"][0]["rows"]["added"] == rows // DAYS
    yield Row(f"`diff` with every check, {rows:,} rows", plain)
    for flag, name in (("--html", "report.html"), ("--changes", "changes.parquet")):
        yield Row(f"`diff {flag}`, {rows:,} rows", cli(repo, "diff", *files, flag, name))
        assert (repo.root / name).stat().st_size
    spoilt = repo.write("spoilt.csv", readings(rows, 1).replace(".", ""))
    held = cli(repo, "diff", files[0], spoilt, "--json")
    assert json.loads(held.stdout)["verdict"] == "hold"
    yield Row(f"`diff` that holds every value, {rows:,} rows", held)


def settings(folder, scale):
    rows = ROWS * scale
    old, new = readings(rows), readings(rows, 1)
    noisy = old.replace(".5,", ".5000000000001,")
    cases = {
        "no setting": (new, {}),
        "`expect.columns`": (new, {"expect": EXPECT}),
        "`expect.command`": (new, {"expect": {"command": 'test -s "$AUTOUPDATE_NEW"'}}),
        "`ignore.tolerance`, all noise": (noisy, {"ignore": {"tolerance": 1e-9}}),
        "`mode: append`": (readings(rows, 1, since=DAYS - 10), {"mode": "append", "key": ["station", "date"]}),
        "`extract`": (zipped({"readme.txt": "Readings", "d.csv": new}), {"extract": "*.csv"}),
    }
    with Publisher() as publisher:
        for number, (name, (served, block)) in enumerate(cases.items()):
            repo = Repo(folder / str(number))
            repo.snapshot(data=old, url=publisher.publish(str(number), served), **block)
            yield Row(
                f"`run` with {name}, {rows:,} rows", proposing(repo, "unchanged" if served is noisy else "proposed")
            )
    with serve_ftp(folder / "ftp") as ftp:
        repo = Repo(folder / "by-ftp")
        repo.snapshot(data=old, url=ftp.put("d.csv", new))
        yield Row(f"`run` from FTP, {rows:,} rows", proposing(repo))


def finding_files(folder, scale):
    links, features = 500 * scale, 9000 * scale
    with Publisher() as publisher:
        repo = Repo(folder / "link")
        items = "".join(f'<li><a href="report-{number}.csv">Report {number}</a></li>' for number in range(links))
        publisher.publish(f"report-{links - 1}.csv", table(2))
        page = publisher.publish("page", Reply(f"<html><ul>{items}</ul></html>", headers={"Content-Type": "text/html"}))
        repo.snapshot(data=table(1), url=page, link=r"report-\d+\.csv")
        yield Row(f"`link`, a page of {links:,} links", proposing(repo))

        repo = Repo(folder / "arcgis")
        repo.snapshot(api={"url": ArcGis(publisher, features, page_size=2000).url, "paging": "arcgis"})
        yield Row(f"ArcGIS, {features:,} features", proposing(repo))

        repo = Repo(folder / "many", dvc=False)
        repo.cli("init")
        urls = [publisher.publish(f"{number}.csv", table(number)) for number in range(10 * scale)]
        yield Row(f"`add --fetch`, {len(urls)} addresses", cli(repo, "add", *urls, "--fetch"))
        assert len(list(repo.root.glob("snapshots/*.csv"))) == len(urls)


def kept_in_git(folder, scale):
    rows, versions, repo = ROWS * scale // 2, 10, Repo(folder)
    for version in range(versions):
        repo.write("d.csv", readings(rows, version))
        repo.commit()
    with Publisher() as publisher:
        url = publisher.publish("d.csv", readings(rows, versions))
        yield Row(f"`add` of a file in git, {rows:,} rows", cli(repo, "add", "d.csv", "--url", url, "--name", "D"))
        repo.push()
        repo.at_origin("gc", "--quiet")  # As a forge keeps it.
        yield Row(f"`run` on data in git, {rows:,} rows", proposing(repo))
    size = f"{versions} versions of {rows:,} rows"
    yield Row(f"`log`, {size}", cli(repo, "log", "d.csv"))
    yield Row(f"`log --row`, {size}", cli(repo, "log", "d.csv", "--row", "station=S00001,date=2025-05-14"))
    yield Row(f"`backtest`, {size}", cli(repo, "backtest", "d.csv"))
    yield Row(f"`move --to store`, {rows:,} rows", cli(repo, "move", "d.csv", "--to", "store"))
    assert len(repo.objects()) == 1


def many_updates(folder, scale):
    """Against the stand-in for GitHub, without the second that a run waits between two writes."""
    count, repo = 10 * scale, GitHubRepo(folder)
    repo.env["AUTOUPDATE_NO_WAITS"] = "1"
    with Publisher() as publisher, repo.github:
        for number in range(count):
            url = publisher.publish(f"{number}.csv", readings(2000, 1))
            repo.snapshot(f"{number}.csv", readings(2000), name=f"U{number}", url=url, automerge=True, push=False)
        repo.push()
        yield Row(f"Proposing {count} updates, with the dashboard", nightly(repo)[0])
        waiting, updates = nightly(repo, "--dry-run")
        assert {update["outcome"] for update in updates} == {"pending"}
        yield Row(f"A dry run over {count} open pull requests", waiting)
        repo.fetch()
        repo.git("checkout", "--quiet", "-b", "together")
        repo.git("merge", "--quiet", "--no-ff", *(f"origin/{update['branch']}" for update in updates))
        yield Row(f"`review` of {count} changed snapshots", cli(repo, "review", "--base", "main"))
        merging, updates = nightly(repo)
        assert all(update["merged"] for update in updates)
        yield Row(f"Automerging {count} pull requests", merging)
        yield Row(f"`list`, {count} updates with their state", cli(repo, "list"))


def cases(folder):
    for part in (two_files, settings, finding_files, kept_in_git, many_updates):
        usual, larger = (list(part(folder / f"{part.__name__}-{scale}", scale)) for scale in (1, 10))
        for small, large in zip(usual, larger, strict=True):
            yield replace(large, peer_name="a tenth of that", peer=small.ours)
        for used in folder.iterdir():
            shutil.rmtree(used)
