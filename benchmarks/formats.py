"""`diff` on each of the rarer formats at two sizes, and on large JSON beside a script that loads both versions."""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DIFF, Row, Timing, in_turns, measure
from tests.compare.samples import as_csv
from tests.tables import samples

SIZES = (30_000, 300_000)
JSON_RECORDS = 600_000
WRITERS = {
    "data.csv": as_csv,
    "data.txt": as_csv,
    "shift-jis.csv": lambda rows: as_csv(rows).replace("Land", "東京都").encode("cp932"),
    "data.csv.zst": samples.as_zstd,
    "data.tgz": lambda rows: gzip.compress(samples.tarred({"data.csv": as_csv(rows)}), 1),
    "deflate64.zip": samples.as_deflate64,
    "data.xml": samples.as_xml,
    "data.sqlite": samples.as_sqlite,
    "data.dta": samples.statistical("write_dta"),
    "data.sav": samples.statistical("write_sav"),
    "data.xpt": samples.statistical("write_xport"),
}
# Each shape of JSON, and how the script finds its records by id.
SHAPES = {
    "nested records": (lambda records: {"data": records}, "{r['id']: r for r in d['data']}"),
    "GeoJSON features": (
        lambda records: {"type": "FeatureCollection", "features": list(map(feature, records))},
        "{r['properties']['id']: r for r in d['features']}",
    ),
    "records keyed by id": (lambda records: dict(map(keyed, records)), "d"),
}
SCRIPT = """
import json, sys
old, new = ({by_id} for d in (json.load(open(path)) for path in sys.argv[1:]))
print(sum(old[key] != record for key, record in new.items() if key in old))
"""


def score(number: int, is_new: bool) -> float:
    """One in a hundred is revised."""
    return 100 + number % 977 / 4 + (0.5 if is_new and number % 100 == 0 else 0)


def record(number: int, is_new: bool) -> dict:
    place = {"city": f"City {number % 900}", "geo": {"lat": number % 9001 / 100, "lon": number % 17_003 / 100}}
    tags = ["a", "b"][: number % 3]
    return {"id": number, "name": f"Name {number}", "place": place, "tags": tags, "score": score(number, is_new)}


def feature(record: dict) -> dict:
    properties = {name: record[name] for name in ("id", "name", "score")}
    geometry = {"type": "Point", "coordinates": list(record["place"]["geo"].values())}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def keyed(record: dict) -> tuple[str, dict]:
    return f"k{record['id']}", {"name": record["name"], "city": record["place"]["city"], "score": record["score"]}


def rows(count: int, is_new: bool) -> list[list]:
    return [[f"Land {number // 30}", 1990 + number % 30, score(number, is_new)] for number in range(count)]


def saved(folder: Path, name: str, contents: Iterator[str | bytes]) -> list[Path]:
    paths = [folder / f"{side}-{name}" for side in ("old", "new")]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return paths


def checked(timing: Timing, count: int) -> Timing:
    (table,) = json.loads(timing.stdout)["tables"]
    assert table["rows"]["changed"] == count // 100, f"{table['name']}: we found {table['rows']}"
    return timing


def cases(folder: Path) -> Iterator[Row]:
    for name, write in WRITERS.items():
        for count in SIZES:
            versions = (rows(count, is_new) for is_new in (False, True))
            ours = measure([*DIFF, *saved(folder, name, map(write, versions))])
            yield Row(f"diff, {count:,} rows of {name}", checked(ours, count))


def targets(folder: Path) -> Iterator[Row]:
    for shape, (wrap, by_id) in SHAPES.items():
        versions = (wrap([record(number, is_new) for number in range(JSON_RECORDS)]) for is_new in (False, True))
        paths = saved(folder, "data.json", map(json.dumps, versions))
        ours, peer = in_turns([*DIFF, *paths], [sys.executable, "-c", SCRIPT.format(by_id=by_id), *paths], 3)
        checked(ours, JSON_RECORDS)
        assert int(peer.stdout) == JSON_RECORDS // 100
        yield Row(f"diff, {JSON_RECORDS:,} {shape}", ours, "json.load and compare", peer, "2x faster")
