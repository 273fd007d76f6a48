"""Sameness never trusts a lossy reading, and `ignore` hides only what it names."""

import io
import json
import zipfile
from datetime import datetime

import pytest

from autoupdate.tables.rules import Reading
from tests.compare.samples import FORMATS, HEADER, ROWS, as_csv, as_geojson, as_ods, revised, workbook, zipped
from tests.tables.samples import as_keyed_json, as_sqlite, as_tgz, as_xml, tarred


def cell(value, number_format="General"):
    def edit(book):
        book["Data"]["C2"].value, book["Data"]["C2"].number_format = value, number_format

    return workbook({"Data": [HEADER, *ROWS]}, edit)


def priced(currency):
    with zipfile.ZipFile(io.BytesIO(as_ods())) as book:
        price = f'"currency" office:currency="{currency}"'.encode()
        return zipped({part: book.read(part).replace(b'"float"', price, 1) for part in book.namelist()})


DAY = "yyyy-mm-dd"
CHANGES = {
    "early dates": ("a.xlsx", cell(datetime(1815, 4, 10), DAY), cell(datetime(1883, 8, 27), DAY), {}),
    "serial 59 and 60": ("a.xlsx", cell(59, DAY), cell(60, DAY), {}),
    "a currency sign": ("a.xlsx", cell(5, '"$"0'), cell(5, '"€"0'), {}),
    "a percentage": ("a.xlsx", cell(5, "0"), cell(5, "0%"), {}),
    "an ods currency": ("a.ods", priced("USD"), priced("EUR"), {}),
    "a line in a quoted cell": ("a.csv", 'a,b\n1,"x\n# y\nz"\n', 'a,b\n1,"x\n# Y\nz"\n', {"ignore_lines": ("^#",)}),
    "a footnote": ("a.csv", as_csv() + "Source: us\n", as_csv() + "Source: them\n", {"ignore_columns": ("country",)}),
    "a note between rows": ("a.csv", "t,v\n1,2\nin kg,\n3,4\n", "t,v\n1,2\nin g,\n3,4\n", {"ignore_columns": ("t",)}),
    "a sheet's footnote": (
        "a.xlsx",
        *(workbook({"Data": [HEADER, *ROWS, [note]]}) for note in ("Final", "Provisional")),
        {"ignore_columns": ("country",)},
    ),
    "a binary file": ("a.bin", b"\x89x\n#\x01\xff\n", b"\x89x\n#\x02\xfe\n", {"ignore_lines": ("^#",)}),
    "a PDF": ("a.pdf", b"%PDF-1.7\n#a\n%%EOF", b"%PDF-1.7\n#b\n%%EOF", {"ignore_lines": ("^#",)}),
    "a year": ("a.csv", "year,v\n2024,1\n", "year,v\n2025,1\n", {"tolerance": 0.01}),
    "a key": ("a.csv", "id,v\n90000,1\n", "id,v\n90001,1\n", {"tolerance": 0.01, "key": ("id",)}),
    "a leading zero": ("a.csv", "id,v\n01,1\n", "id,v\n1,1\n", {"tolerance": 0.01}),
    "a number from zero": ("a.json", '[{"v": 0}]', '[{"v": 1e-12}]', {"tolerance": 0.01}),
    "a SQLite type": ("a.db", as_sqlite([["a", 1, 2]]), as_sqlite([["a", 1, "2"]]), {}),
    "a SQLite view": ("a.db", as_sqlite(), as_sqlite(more="create view v as select 1"), {}),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change(diff, case):
    name, old, new, settings = CHANGES[case]
    assert not diff(old, new, name, **settings).same
    assert not diff(old, new, name, **settings, ignore_row_order=True).same


def test_packaging_is_no_change(diff):
    assert diff(tarred({"a.csv": as_csv()}), tarred({"./a.csv": as_csv()}, moment=5), "a.tar").same
    assert diff(as_sqlite(), as_sqlite(more="create table gone (a); drop table gone"), "a.sqlite").same


WRITERS = {name: FORMATS[name] for name in FORMATS if name not in ("data.feather", "folder", "data.tsv")}
WRITERS |= {"data.xml": as_xml, "data.db": as_sqlite, "keyed.json": as_keyed_json, "data.tgz": as_tgz}
NOISY = [[*row[:2], row[2] * (1 + 1e-13)] for row in ROWS]


@pytest.mark.parametrize("name", WRITERS)
def test_the_tolerance_is_suggested_and_hides_only_noise(diff, name):
    write = WRITERS[name]
    assert diff(write(ROWS), write(NOISY), name).ignore == "ignore: {tolerance: 1e-9}"
    assert diff(write(ROWS), write(NOISY[::-1]), name, tolerance=1e-9, ignore_row_order=True).same
    assert not diff(
        write(ROWS), write(revised(NOISY, value=23.501)[::-1]), name, tolerance=1e-9, ignore_row_order=True
    ).same


@pytest.mark.parametrize("width", [1, 70])
def test_noise_beside_a_real_change_is_not_counted(diff, width):
    header = [*HEADER[:2], *(f"v{number}" for number in range(width))]
    old, new = ([[*row[:2], *[row[2]] * width] for row in rows] for rows in (ROWS, NOISY))
    new[3][-1] = 24
    (table,) = diff(as_csv(old, header), as_csv(new, header), tolerance=1e-9).tables
    assert (table.rows.changed, table.cells_changed) == (1, 1)


def test_noise_in_coordinates_is_not_counted(diff):
    new = as_geojson().replace("[1, 2]", "[1.5, 2]", 1).replace("[1, 2]", "[1.0000000000001, 2]")
    assert diff(as_geojson(), new, "a.geojson", tolerance=1e-9).tables[0].rows.changed == 1


def test_the_tolerance_covers_the_coordinates_of_a_map(diff, tmp_path):
    raw = pytest.importorskip("pyogrio.raw")

    def layer(x):
        about, _, geometry, columns = raw.read(as_geojson().replace("[1, 2]", f"[{x}, 2]").encode())
        raw.write(
            path := tmp_path / f"{x}.gpkg",
            geometry,
            columns,
            about["fields"],
            layer="a",
            geometry_type="Point",
            crs="EPSG:4326",
        )
        return path.read_bytes()

    old = layer(1)
    assert diff(old, layer(1.0000000000001), "a.gpkg", tolerance=1e-9).same
    assert not diff(old, layer(1.001), "a.gpkg", tolerance=1e-9).same


def two_lists(name, value=1, note="a", title="t"):
    data, notes = [("1", value), ("2", 5), ("3", 7)], [("1", note), ("2", "z")]
    lists = {"data": data, "notes": notes}
    if name.endswith(".json"):
        return json.dumps({"title": title} | {key: [{"id": a, "v": b} for a, b in rows] for key, rows in lists.items()})
    elements = "".join(f'<{key} id="{a}" v="{b}"/>' for key, rows in lists.items() for a, b in rows)
    return f'<root title="{title}">{elements}</root>'


@pytest.mark.parametrize("name", ["a.json", "a.xml"])
@pytest.mark.parametrize("sheet", ["data", 1])
def test_only_the_chosen_list_of_records_matters(diff, name, sheet):
    old, read = two_lists(name), Reading(sheet=sheet)
    assert not diff(old, two_lists(name, note="b"), name).same
    assert diff(old, two_lists(name, note="b"), name, read=read).same
    assert not diff(old, two_lists(name, title="other"), name, read=read).same
    (table,) = diff(old, two_lists(name, value=2, note="b"), name, read=read).tables
    assert table.rows.changed == 1


@pytest.mark.parametrize("sheet", ["data", "data.days"])
def test_a_list_within_or_around_the_chosen_one_still_matters(diff, sheet):
    def document(first):
        days = [{"day": day, "v": day + first} for day in range(30)]
        return json.dumps({"data": [{"id": id, "days": days} for id in "ab"], "*": [{"id": 1}, {"id": 2}]})

    assert not diff(document(0), document(1), "a.json", read=Reading(sheet=sheet)).same


def test_only_the_chosen_layer_of_a_map_matters(diff, tmp_path):
    raw = pytest.importorskip("pyogrio.raw")

    def layers(**places):
        path = tmp_path / f"{places['a']}-{places['b']}.gpkg"
        for layer, x in places.items():
            about, _, geometry, columns = raw.read(as_geojson().replace("[1, 2]", f"[{x}, 2]").encode())
            raw.write(path, geometry, columns, about["fields"], layer=layer, geometry_type="Point", crs="EPSG:4326")
        return path.read_bytes()

    old, read = layers(a=1, b=1), Reading(sheet="a")
    assert diff(old, layers(a=1, b=3), "a.gpkg", read=read).same
    assert not diff(old, layers(a=3, b=1), "a.gpkg", read=read).same


@pytest.mark.parametrize(
    "settings", [{"ignore_tables": ("No*",)}, {"ignore_members": ("Notes",)}, {"read": Reading(sheet="Data")}], ids=str
)
def test_a_sheet_can_be_left_out(diff, settings):
    def book(rows, note):
        return workbook({"Notes": [["about"], [note]], "Data": [HEADER, *rows]})

    assert diff(book(ROWS, "Monday"), book(ROWS, "Tuesday"), "a.xlsx", **settings).same
    (table,) = diff(book(ROWS, "Monday"), book(revised(), "Tuesday"), "a.xlsx", **settings).tables
    assert (table.name, table.rows.changed) == ("Data", 1)


def test_other_tables_can_be_left_out(diff):
    old, new = (json.dumps({"log": [{"at": day}], "data": [{"id": 1}]}) for day in (1, 2))
    assert diff(old, new, "a.json", ignore_tables=("log",)).same
    old, new = (as_sqlite(more=f"create table log as select {day}") for day in (1, 2))
    assert diff(old, new, "a.db", ignore_tables=("log",)).same
    assert not diff(old, new, "a.db", ignore_tables=("data",)).same


def test_a_glob_for_members_hides_nothing_inside_other_members(diff):
    old, new = (zipped({"a.json": json.dumps({"log": [{"at": day}], "data": [{"id": 1}]})}) for day in (1, 2))
    assert not diff(old, new, "a.zip", ignore_members=("log*",)).same


def test_a_database_is_the_same_while_its_chosen_table_is(diff):
    old, new = (as_sqlite(more=f"create table log (line); insert into log values ({line})") for line in (1, 2))
    assert diff(old, new, "data.sqlite", read=Reading(sheet="data")).same
    assert not diff(old, new, "data.sqlite", read=Reading(sheet="log")).same


@pytest.mark.parametrize("settings", [{"ignore_tables": ("data.readings",)}, {"read": Reading(sheet="data")}], ids=str)
def test_leaving_out_a_nested_table_revises_no_row_of_its_parent(diff, settings):
    def stations(third):
        readings = [{"hour": hour, "level": hour * 2} for hour in range(30)]
        records = [{"id": id, "height": third if id == 3 else 100 + id, "readings": readings} for id in range(30)]
        return json.dumps({"data": records})

    (table,) = diff(stations(103), stations(104), "a.json", **settings).tables
    assert table.rows.changed == 1 and [column.name for column in table.moved] == ["height"]
