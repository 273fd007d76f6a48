"""Broken data fails, and suspicious data is held."""

import gzip
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from autoupdate.compare.comparison import compare
from autoupdate.tables.rules import Rules
from tests.compare.samples import (
    FORMATS,
    HEADER,
    ROWS,
    as_csv,
    as_geojson,
    as_json,
    as_parquet,
    as_xlsx,
    counts,
    parquet_of,
    reasons,
    revised,
    workbook,
    zipped,
)

CSV = as_csv()
PAGES = [
    "<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "\ufeff\n<!-- cached -->\n<HTML lang=en>",
    '<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml">',
    '<form action="/login">\n<input name="user">\n</form>',
    "<h1>502 Bad Gateway</h1>\n<hr>nginx",
    "<html>Sign in".encode("utf-16"),
]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("name", ["data.csv", "data.zip", "data.csv.gz", "data.pdf", "data"])
def test_a_web_page_fails(diff, page, name):
    assert reasons(diff(None, page, name)) == [("fail", "html")]


def test_a_server_scripts_name_allows_a_page_only_after_a_page(diff):
    assert reasons(diff(None, PAGES[0], "get.php")) == reasons(diff(CSV, PAGES[0], "get.php")) == [("fail", "html")]
    assert diff("<html>1</html>", "<html>2</html>", "get.php").verdict == "pass"


def test_settings_that_name_no_column_are_pointed_out(diff):
    old, new = "a,b,stamp\n1,2,x\n", "a,b,stamp\n1,3,y\n"
    assert reasons(diff(old, new, ignore_columns=("stamp",))) == []
    [finding] = diff(old, new, ignore_columns=("stamp", "Stamp")).findings
    assert finding.verdict == "note" and "Stamp" in finding.message
    assert "[a, b]" in diff(old, new, key=("a,b",)).findings[0].message


@pytest.mark.parametrize("ignored", ["generated", "about"])
def test_json_may_ignore_fields_that_are_no_column(diff, ignored):
    old = '{"generated": 1, "data": [{"id": 1, "v": 5, "about": {"t": 1}}, {"id": 2, "v": 6, "about": {"t": 1}}]}'
    assert reasons(diff(old, old.replace("6", "7"), "d.json", ignore_columns=(ignored,))) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.html", PAGES[0]),
        ("data.xml", "<?xml version='1.0'?>\n<table><row>1</row></table>"),
        ("map.svg", "<!-- drawn -->\n<svg><title>Map</title></svg>"),
        ("data.csv", "<b>name</b>,text\na,<html>\n"),
    ],
)
def test_markup_that_is_data_passes(diff, name, content):
    assert diff(None, content, name).verdict == "pass"


@pytest.mark.parametrize(
    ("name", "old", "new", "check"),
    [
        ("data.csv", CSV, "", "empty"),
        ("data.bin", "x", "\ufeff\n", "empty"),
        ("data.csv.gz", gzip.compress(CSV.encode()), gzip.compress(b""), "empty"),
        ("data.zip", zipped({"a.csv": CSV}), zipped({}), "empty"),
        ("data.csv", CSV, as_csv([]), "no_rows"),
        ("data.json", as_json(), as_json([]), "no_rows"),
        ("data.xlsx", FORMATS["data.xlsx"](ROWS), workbook({"Data": []}), "no_rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_no_data_fails_unless_allowed(diff, name, old, new, check):
    assert reasons(diff(old, new, name))[0] == reasons(diff(None, new, name))[0] == ("fail", check)
    assert diff(old, new, name, allow_empty=True).verdict != "fail"


def test_no_rows_pass_after_no_rows(diff):
    assert diff(as_csv([]), as_csv([]) + "\n\n").verdict == "pass"


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"data.csv", "data.tsv", "folder"}))
def test_a_cut_off_file_fails(diff, name):
    whole = FORMATS[name](ROWS)
    assert reasons(diff(whole, whole[:-30], name)) == reasons(diff(None, whole[:-30], name)) == [("fail", "unreadable")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv", CSV + 'Land F,2020,"secret'),
        ("data.csv", '{\n"error": "secret"\n}'),
        ("data.csv", '<?xml version="1.0"?>\n<Error>secret</Error>'),
        ("data.csv", zipped({"secret.csv": CSV})),
        ("data.json", '{"error": {"code": 429, "message": "secret"}}'),
        ("data.json", '{"errors": [{"message": "secret"}], "data": null}'),
        ("data.json", '{"message": "secret"}'),
        ("data.json", "secret"),
        ("data.json", "[" * 100_000),
        ("data.jsonl", '{"error": "secret"}\n'),
        ("data.parquet", "secret"),
        ("data.xlsx", "secret"),
    ],
    ids=range(12),
)
def test_unreadable_content_fails_and_is_not_quoted(diff, name, content, any_size):
    for old in (None, FORMATS[name](ROWS)):
        comparison = diff(old, content, name)
        assert reasons(comparison) == [("fail", "unreadable")]
        assert "secret" not in repr(comparison)


def test_json_that_lost_its_records_fails(diff):
    assert reasons(diff(as_json(), '{"retry_in": 30}', "data.json")) == [("fail", "unreadable")]


@pytest.mark.parametrize("name", ["data.json", "data.zip", "data.csv.gz", "data.parquet"])
def test_after_an_unreadable_version_nothing_is_checked(diff, name):
    good = FORMATS[name](ROWS)
    assert reasons(diff(good[:-30], good, name)) == [("hold", "unchecked")]
    assert diff(good[:-30], good, name).tables[0].rows.new == len(ROWS)


def test_a_table_that_we_never_could_read_is_an_unchecked_change(diff):
    assert reasons(diff("{a: 1}", "{a: 2}", "data.json")) == [("hold", "unchecked")]
    assert diff(None, "{a: 2}", "data.json", allowed=frozenset({"unchecked"})).verdict == "pass"


def test_a_lost_version_is_held(save):
    assert reasons(compare(None, save(CSV), "data.csv", Rules(), old_lost=True)) == [("hold", "unchecked")]


def with_values(value):
    return [[*row[:2], value(row[2])] for row in ROWS]


def test_a_column_that_is_left_with_mostly_text_is_held_though_none_of_its_cells_was_revised(diff):
    old = [[f"k{n}", "low" if n >= 92 else n + 0.5, n] for n in range(100)]
    new = [[key, x, y + (key == "k95")] for key, x, y in old[88:]]
    comparison = diff(*(as_csv(rows, ["id", "x", "y"]) for rows in (old, new)), key=("id",))
    assert "column_type" in [finding.check for finding in comparison.findings]


MERCATOR = {"type": "name", "properties": {"name": "EPSG:3857"}}
HOLDS = {
    "a renamed column": ("schema", "data.csv", CSV, as_csv(header=["country", "year", "amount"])),
    "one text among numbers": ("column_type", "data.csv", CSV, as_csv(revised(value="withheld"))),
    "numbers with a unit": ("column_type", "data.csv", CSV, as_csv(with_values("{} kg".format))),
    "quoted JSON numbers": ("column_type", "data.json", as_json(), as_json(with_values(str))),
    "a Parquet type": ("column_type", "data.parquet", parquet_of("select 1 as a"), parquet_of("select '1' as a")),
    "numbers stored as text": ("column_type", "data.xlsx", as_xlsx(), as_xlsx(with_values(str))),
    "blank cells": ("emptied_column", "data.csv", CSV, as_csv(with_values(lambda _: ""))),
    "NA in every cell": ("emptied_column", "data.csv", CSV, as_csv(with_values(lambda _: "NA"))),
    "a geometry type": ("geometry", "data.geojson", as_geojson(), as_geojson(shape="LineString")),
    "a projection": ("geometry", "data.geojson", as_geojson(), as_geojson(crs=MERCATOR)),
    "lost rows": ("row_loss", "data.csv", CSV, as_csv(ROWS[3:])),
    "lost keys": ("row_loss", "data.csv", CSV, CSV.replace("2020,", "2019,", 3)),
    "a row replaced by a copy": ("duplicates", "data.csv", CSV, as_csv([ROWS[1], *ROWS[1:]])),
    "overlapping pages": ("duplicates", "data.parquet", as_parquet(), as_parquet(ROWS + ROWS[-2:])),
    "a key with two values": ("duplicates", "data.csv", CSV, as_csv([*ROWS, [*ROWS[0][:2], 7.5]])),
    "joined files": ("repeated_header", "data.csv", CSV, CSV + as_csv([["Land F", 2020, 1]])),
    "a lost member": ("members", "data.zip", zipped({"a.csv": CSV, "b": "x"}), zipped({"a.csv": CSV})),
    "a lost sheet": (
        "members",
        "data.xlsx",
        *(workbook(dict.fromkeys(titles, (HEADER, *ROWS))) for titles in ("AB", "A")),
    ),
    "a smaller file": ("shrink", "data.bin", b"\0" * 100, b"\0" * 89),
}


@pytest.mark.parametrize("case", HOLDS)
def test_holds(diff, case, any_size):
    check, name, old, new = HOLDS[case]
    assert reasons(diff(old, new, name)) == [("hold", check)]
    assert diff(old, new, name, allowed=frozenset({check})).verdict == "pass"
    assert diff(old, new, name, fatal=frozenset({check})).verdict == "fail"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CSV, as_csv(ROWS[2:])),
        (CSV, as_csv(revised(value="NA"))),
        (CSV, as_csv(revised(value="-1.5e3"))),
        (as_csv(revised(value="<5")), as_csv(revised(revised(value="<5"), 5, "<5"))),
        (as_csv(ROWS + ROWS[:1]), as_csv(revised() + ROWS[:1])),
        (as_csv(ROWS + ROWS[:5]), as_csv(ROWS + ROWS[:3])),
    ],
    ids=["loss at the limit", "one NA", "an exponent", "more of the old text", "old duplicates", "fewer duplicates"],
)
def test_ordinary_changes_pass(diff, old, new, any_size):
    assert reasons(diff(old, new)) == []


def test_a_nested_object_that_turns_null_is_no_new_column(diff):
    old = [{"id": name, "place": {"x": 1}} for name in "abc"]
    assert reasons(diff(json.dumps(old), json.dumps([*old, {"id": "d", "place": None}]), "data.json")) == []


def test_rows_after_none(diff):
    comparison = diff(as_json([]), as_json(), "data.json")
    assert (counts(comparison), reasons(comparison)) == ((len(ROWS), 0, 0), [])


def test_the_limits_can_be_set(diff):
    assert diff(CSV, as_csv(ROWS[1:]), max_row_loss=0).verdict == "hold"
    assert diff(b"\0" * 100, b"\0" * 60, "data.bin", max_shrink=0.5).verdict == "pass"


def test_a_schema_change_leads_and_lost_keys_are_named_only_with_values(diff):
    schema, loss = diff(CSV, as_csv(ROWS[3:], ["country", "year", "amount"])).findings
    assert (schema.check, loss.check) == ("schema", "row_loss")
    assert "Land A, 2020" in loss.text(show_values=True)
    assert "Land A" not in loss.text(show_values=False)


def test_a_renamed_member_is_held_and_still_compared(diff):
    comparison = diff(zipped({"jan.csv": CSV}), zipped({"feb.csv": as_csv(revised())}), "data.zip")
    assert (reasons(comparison), counts(comparison)) == ([("hold", "members")], (0, 0, 1))


def layer(ending, geojson, crs):
    """A GeoPackage, or a zipped shapefile."""
    raw = pytest.importorskip("pyogrio.raw")
    about, _, geometry, columns = raw.read(geojson.encode())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"layer{ending}")
        raw.write(path, geometry, columns, about["fields"], geometry_type=about["geometry_type"], crs=crs)
        files = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    return zipped(files) if ending == ".shp" else files[path.name]


@pytest.mark.parametrize(("name", "ending"), [("data.gpkg", ".gpkg"), ("data.zip", ".shp")])
def test_map_layers(diff, name, ending):
    old = layer(ending, as_geojson(), "EPSG:4326")
    comparison = diff(old, layer(ending, as_geojson(revised()), "EPSG:4326"), name)
    assert (counts(comparison), reasons(comparison)) == ((0, 0, 1), [])
    assert reasons(diff(old, layer(ending, as_geojson(), "EPSG:3857"), name)) == [("hold", "geometry")]
    assert reasons(diff(old, layer(ending, as_geojson(shape="LineString"), "EPSG:4326"), name)) == [
        ("hold", "geometry")
    ]


def test_threads_do_not_mix_their_tables(save, any_size):
    old = save(CSV)
    versions = [save(as_csv(ROWS[lost:])) for lost in range(1, 17)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda new: compare(old, new, "data.csv", Rules()), versions))
    assert [counts(result) for result in results] == [(0, lost, 0) for lost in range(1, 17)]
    assert json.dumps([result.to_json(True) for result in results])
