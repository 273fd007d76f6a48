"""ArcGIS feature layers."""

import json

from tests.sources.outputs import add, csv_rows, failure, run, stored
from tests.sources.services import ArcGis


def layer(repo, path, url, **api):
    add(repo, path, api={"url": url, "paging": "arcgis", **api})


def test_every_feature_comes_once_and_in_order(repo, publisher):
    trees, old = ArcGis(publisher, 25), ArcGis(publisher, 25, "Old", pages=False)
    layer(repo, "all.csv", trees.url)
    layer(repo, "old.csv", old.url)
    layer(repo, "single.csv", trees.url, page_size=1)
    layer(repo, "some.csv", f"{trees.url}/query?where=FID%3E20&outFields=*&f=pjson&resultRecordCount=5")
    layer(repo, "map.geojson", trees.url)
    updates = run(repo)
    rows = {name: csv_rows(stored(repo, update)) for name, update in updates.items() if name.endswith(".csv")}
    assert rows["all.csv"] == rows["old.csv"] == rows["single.csv"] and rows["some.csv"] == rows["all.csv"][10:]
    assert [int(row["FID"]) for row in rows["all.csv"]] == trees.ids
    assert rows["all.csv"][0] == {"FID": "1", "height": "1.5", "geometry": '{"x":1,"y":50}'}
    collection = json.loads(stored(repo, updates["map.geojson"]))
    assert collection["type"] == "FeatureCollection" and [each["id"] for each in collection["features"]] == trees.ids


def test_whatever_suggests_a_missed_feature_fails(repo, publisher):
    short, edited = ArcGis(publisher, 25, "Short"), ArcGis(publisher, 25, "Edited")
    short.miscount = 1

    def replace_the_first(offset):  # The count stays the same, and offsets alone would skip a feature.
        if offset:
            edited.ids = [*edited.ids[1:], edited.ids[-1] + 2]

    edited.before_page = replace_the_first
    layer(repo, "short.csv", short.url)
    layer(repo, "edited.csv", edited.url)
    layer(repo, "service.csv", short.url.removesuffix("/0"))
    layer(repo, "limit.csv", short.url, max_records=20)
    updates = run(repo, status=1)
    assert "has 26 features but gave 25" in failure(updates["short.csv"])
    assert "don't fit together" in failure(updates["edited.csv"])
    assert "/0 (Street trees)" in failure(updates["service.csv"])
    assert "`max_records` (20)" in failure(updates["limit.csv"]) and not repo.objects()
