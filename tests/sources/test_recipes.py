"""Every recipe of the manual, against a server that behaves as the service's own manual says."""

import json
import random
import re
from datetime import datetime

from tests.compare.samples import zipped
from tests.sources.outputs import DOCS, csv_rows, failure, run, stored
from tests.sources.services import ArcGis
from tests.support.repo import table
from tests.support.web import Publisher, Reply

RECIPES = {
    name: text for text, name in re.findall(r"(?s)```yaml\n(# (\S+)\n.*?)```", (DOCS / "recipes.md").read_text())
}
ROWS = [{"code": f"c{number}", "size": number} for number in range(2100)]
STOPS = "stop_id,stop_name,stop_lat,stop_lon\r\nS1,Harbour,50.1,4.2\r\nS2,Market,50.2,4.3\r\n"


def page_of(request, order, offset, limit, default):
    """With no order, each request sees the rows in another one."""
    rows = ROWS if order in request.query else random.Random(request.target).sample(ROWS, len(ROWS))
    return rows[int(request.query.get(offset, 0)) :][: min(int(request.query.get(limit, default)), 1000)]


def socrata(request):
    if request.headers["X-App-Token"] not in (None, "app-token-0815"):
        return Reply({"code": "permission_denied", "error": True, "message": "Invalid app_token specified"}, 403)
    return Reply([{**row, "size": str(row["size"])} for row in page_of(request, "$order", "$offset", "$limit", 1000)])


def datastore(request):
    records, fields = page_of(request, "sort", "offset", "limit", 100), [{"id": "code"}, {"id": "size"}]
    links = {"start": request.path, "next": f"{request.path}?offset=1000"}  # There is a next even at the end.
    return Reply(
        {"success": True, "result": {"fields": fields, "records": records, "_links": links, "total": len(ROWS)}}
    )


def wfs(request):
    rows = page_of(request, "sortBy", "startIndex", "count", 1000)
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [4, 50]}, "properties": row} for row in rows
    ]
    counts = {"numberMatched": len(ROWS), "numberReturned": len(rows), "timeStamp": datetime.now().isoformat()}
    return Reply({"type": "FeatureCollection", "features": features, **counts})


def serve(site, files):
    ArcGis(site, 25)
    site.publish("resource/abcd-1234.json", socrata)
    site.publish("api/3/action/datastore_search", datastore)
    site.publish("wfs", wfs)
    site.publish("gtfs.zip", zipped({"agency.txt": "agency_name\r\nBuses\r\n", "stops.txt": STOPS}))

    def moved(data, status=302):
        return Reply("", status, {"Location": files.publish(f"signed/{len(data)}", data) + "?signature=abc"})

    months = {"9f1c": "December 2029", "03ab": "January 2030"}
    resources = [
        {
            "name": month,
            "url": site.publish(f"dataset/d/resource/{id}/download/spending.csv", moved(table(rows=len(month)))),
        }
        for id, month in months.items()
    ]
    site.publish(
        "api/3/action/package_show", Reply({"success": True, "result": {"name": "spending", "resources": resources}})
    )
    site.publish("spreadsheets/d/SPREADSHEET/export", moved(table(1), 307))
    assets = [
        {"name": name, "url": site.url(f"repos/OWNER/REPOSITORY/releases/assets/{number}"), "browser_download_url": site.publish(f"OWNER/REPOSITORY/releases/download/v2.1/{name}", moved(table(rows=30 + number)))}
        for number, name in enumerate(["cities-2.1.csv", "cities-2.1.csv.sha256"])
    ]  # fmt: skip
    site.publish("repos/OWNER/REPOSITORY/releases/latest", Reply({"tag_name": "v2.1", "assets": assets}))


def test_every_recipe_fetches_all_of_its_data(repo, publisher):
    repo.env["SOCRATA_TOKEN"] = "app-token-0815"
    for name, text in RECIPES.items():
        repo.write(name, re.sub(r"https://[^/]+(/ORGANISATION)?", publisher.address, text))
    with Publisher() as files:
        serve(publisher, files)
        data = {name: stored(repo, update) for name, update in run(repo).items()}
        publisher.publish("spreadsheets/d/SPREADSHEET/export", Reply("<!doctype html><title>Sign in</title>"))
        second = run(repo, status=1)

    assert len(data) == len(RECIPES) == 8 and len(csv_rows(data["Trees"])) == 25
    codes = [row["code"] for row in ROWS]
    assert all([row["code"] for row in csv_rows(data[name])] == codes for name in ("Permits", "Schools"))
    assert [feature["properties"] for feature in json.loads(data["Rivers"])["features"]] == ROWS
    expected = {"Spending": table(rows=12), "Budget": table(1), "Cities": table(rows=30), "Stops": STOPS}
    assert {name: data[name].decode() for name in expected} == expected
    assert "page" in failure(second.pop("Budget")) and set(second.outcomes.values()) == {"pending"}


def test_the_examples_of_sources_and_scripts_run(repo, publisher):
    manual = (DOCS / "sources.md").read_text() + (DOCS / "scripts.md").read_text()
    for number, example in enumerate(re.findall(r"(?s)```yaml\n(.*?)```", manual)):
        repo.write(f"{number}.csv.dvc", example.replace("https://example.org", publisher.address))
    for path in ("fires.csv", "statistics/prices-2030-01.csv", "rain/2029/rain-2029-12.csv"):
        publisher.publish(path, table())
    publisher.publish("statistics/prices", '<a href="prices-2029-12.csv">Old</a><a href="prices-2030-01.csv">New</a>')
    publisher.publish("network.zip", zipped({"v3/stations-2030.csv": table(), "v3/lines.csv": table(1)}))
    updates = repo.run("--dry-run", env={"FIRES_KEY": "a-long-key", "AUTOUPDATE_NOW": "2030-01-07T05:00:00+00:00"})
    fetched = ("Wildfires", "Prices", "Rainfall", "Stations", "Codes")
    assert updates.outcomes == dict.fromkeys(fetched, "proposed") | {"Survey": "skipped"}
    assert repo.run("Survey", repo.write("new.csv", table()), "--dry-run", command="put").outcome == "proposed"
