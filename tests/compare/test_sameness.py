"""Packaging is no change. Anything else is, however small."""

import gzip
import io
import json
import zipfile

import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font

from tests.compare.samples import (
    HEADER,
    ROWS,
    as_csv,
    as_feather,
    as_geojson,
    as_json,
    as_ods,
    as_parquet,
    as_records,
    as_xlsx,
    parquet_of,
    revised,
    workbook,
    zipped,
)

CSV = as_csv()


def edited(cell, **attributes):
    def edit(book):
        for name, value in attributes.items():
            setattr(book["Data"][cell], name, value)

    return workbook({"Data": [HEADER, *ROWS]}, edit)


def with_integer(number):
    """openpyxl would round it."""
    with zipfile.ZipFile(io.BytesIO(as_xlsx())) as book:
        return zipped({part: book.read(part).replace(b">20.5<", b">%d<" % number) for part in book.namelist()})


def stamped(day, rows=ROWS):
    return [[*row, f"2026-01-0{day}T10:00:00Z"] for row in rows], [*HEADER, "fetched"]


SAME = {
    "line ends": ("data.csv", CSV, CSV.replace("\n", "\r\n")),
    "line ends, in cells too": ("data.csv", 'a,b\n1,"x\ny"\n', 'a,b\r\n1,"x\r\ny"\r\n'),
    "line ends, but not in cells": ("data.csv", 'a,b\n1,"x\ny"\n', 'a,b\r\n1,"x\ny"\r\n'),
    "last line end": ("data.csv", CSV, CSV[:-1]),
    "byte order mark": ("data.csv", CSV, "\ufeff" + CSV),
    "line ends of text": ("notes.txt", "a\nb\n", "a\r\nb\r\n"),
    "gzip time": ("data.csv.gz", gzip.compress(CSV.encode(), mtime=1), gzip.compress(CSV.encode(), 1, mtime=2)),
    "zip order and time": ("data.zip", zipped({"a.csv": CSV, "b": "x"}), zipped({"b": "x", "a.csv": CSV}, day=2)),
    "zip in a folder": ("data", {"a.zip": zipped({"a.csv": CSV})}, {"a.zip": zipped({"a.csv": CSV}, day=2)}),
    "JSON spacing and key order": ("data.json", as_json(), json.dumps(json.loads(as_json()), indent=2, sort_keys=True)),
    "JSON escapes": ("data.json", '[{"a": "é"}]', '[{"a": "\\u00e9"}]'),
    "JSON Lines": ("data.jsonl", '{"a":1,"b":2}\n', '{"b": 2, "a": 1}\r\n'),
    "workbook styling": ("data.xlsx", as_xlsx(), edited("A1", font=Font(bold=True))),
    "ods saved again": ("data.ods", as_ods(), as_ods(saved="tomorrow")),
    "Parquet compression": ("data.parquet", as_parquet(), as_parquet(options=", compression zstd")),
    "Feather compression": ("data.feather", as_feather(), as_feather(compression="zstd")),
}

DIFFERENT = {
    "one digit": ("data.csv", CSV, CSV.replace("20.5", "20.6", 1)),
    "row order": ("data.csv", CSV, as_csv(ROWS[::-1])),
    "title": ("data.csv", "Provisional\n\n" + CSV, "Final\n\n" + CSV),
    "line end in a cell": ("data.csv", 'a,b\n1,"x\ny"\n', 'a,b\n1,"x\r\ny"\n'),
    "a space": ("data.csv", "a,b\n1,x\n", "a,b\n1,x \n"),
    "undecodable bytes": ("data.csv", b"a,b\n1,\x81\n", b"a,b\n1,\x8d\n"),
    "encoding": ("data.csv", "a,b\n1,é\n".encode(), "a,b\n1,é\n".encode("cp1252")),
    "UTF-16 that looks like a line end": ("data.txt", "a\n\u010d".encode("utf-16"), "a\n\u010a".encode("utf-16")),
    "line ends of unknown files": ("data.bin", b"a\nb", b"a\r\nb"),
    "large integers": ("data.json", '[{"a": 9007199254740992}]', '[{"a": 9007199254740993}]'),
    "long fractions": ("data.json", '[{"a": 0.10000000000000000001}]', '[{"a": 0.10000000000000000002}]'),
    "number and text": ("data.json", '[{"a": 1}]', '[{"a": "1"}]'),
    "true and 1": ("data.json", '[{"a": true}]', '[{"a": 1}]'),
    "null and absent": ("data.json", '[{"a": 1, "b": null}]', '[{"a": 1}]'),
    "null and empty": ("data.json", '[{"a": 1, "b": null}]', '[{"a": 1, "b": ""}]'),
    "empty object and array": ("data.json", '{"a": {}}', '{"a": []}'),
    "a repeated key": ("data.json", '[{"a": 1, "a": 3}]', '[{"a": 2, "a": 3}]'),
    "repeated keys swapped": ("data.json", '{"x": 0, "a": 1, "a": 2}', '{"a": 2, "a": 1, "x": 0}'),
    "lone surrogates": ("data.json", '[{"a": "\\ud800"}]', '[{"a": "\\ud801"}]'),
    "beside the records": ("data.json", as_json(), as_json().replace("survey", "census")),
    "a coordinate": ("data.geojson", as_geojson(), as_geojson().replace("[1, 2]", "[2, 1]", 1)),
    "a formula": ("data.xlsx", edited("C2", value="=1+1"), edited("C2", value="=1+2")),
    "an error cell": ("data.xlsx", edited("C2", value="#N/A"), edited("C2", value="#DIV/0!")),
    "a long integer in a cell": ("data.xlsx", with_integer(2**53), with_integer(2**53 + 1)),
    "TRUE and 1": ("data.xlsx", edited("C2", value=True), edited("C2", value=1)),
    "a comment": ("data.xlsx", edited("C2", comment=Comment("a", "me")), edited("C2", comment=Comment("b", "me"))),
    "a link": ("data.xlsx", edited("A2", hyperlink="https://a.example"), edited("A2", hyperlink="https://b.example")),
    "another sheet": ("data.xlsx", *(workbook({"Data": [HEADER, *ROWS], "Notes": [[note]]}) for note in "ab")),
    "moved cells": ("data.xlsx", workbook({"Data": [HEADER, *ROWS]}), workbook({"Data": [[], HEADER, *ROWS]})),
    "cells moved right": ("data.xlsx", *(workbook({"Data": [[*pad, "a"], [*pad, 1]]}) for pad in ([], [None]))),
    "an array and lines": ("data.json", '[{"a": 1}, {"a": 2}]', '{"a": 1}\n{"a": 2}'),
    "a Parquet type": ("data.parquet", parquet_of("select 1 as a"), parquet_of("select '1' as a")),
    "Parquet metadata": ("data.parquet", *(as_parquet(options=f", kv_metadata {{unit: '{unit}'}}") for unit in "gm")),
    "a Parquet list": ("data.parquet", parquet_of("select ['a, b'] as a"), parquet_of("select ['a', 'b'] as a")),
    "a member's name": ("data.zip", zipped({"a.csv": CSV}), zipped({"b.csv": CSV})),
    "an empty member": ("data.zip", zipped({"a.csv": CSV}), zipped({"a.csv": CSV, "b": ""})),
    "a compressed member": ("data", {"a.csv": CSV}, {"a.csv.gz": gzip.compress(CSV.encode())}),
}


@pytest.mark.parametrize("case", SAME)
def test_same(diff, case):
    name, old, new = SAME[case]
    assert old != new
    comparison = diff(old, new, name)
    assert (comparison.same, comparison.findings) == (True, ())


@pytest.mark.parametrize("case", DIFFERENT)
def test_different(diff, case):
    name, old, new = DIFFERENT[case]
    assert not diff(old, new, name).same


WRITERS = {
    "data.csv": as_csv,
    "data.json": lambda rows, header: json.dumps(as_records(rows, header)),
    "data.xlsx": lambda rows, header: workbook({"Data": [header, *rows]}),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("day", "step", "line", "settings"),
    [
        (2, 1, 'ignore: {columns: ["fetched"]}', {"ignore_columns": ("fetched",)}),
        (1, -1, "ignore: {row_order: true}", {"ignore_row_order": True}),
        (
            2,
            -1,
            'ignore: {columns: ["fetched"], row_order: true}',
            {"ignore_columns": ("fetched",), "ignore_row_order": True},
        ),
    ],
)
def test_noise_is_a_change_until_the_suggested_setting_is_made(diff, name, day, step, line, settings):
    write = WRITERS[name]
    old, new = write(*stamped(1)), write(*stamped(day, ROWS[::step]))
    comparison = diff(old, new, name)
    assert (comparison.same, comparison.verdict, comparison.ignore) == (False, "pass", line)
    assert diff(old, new, name, **settings).same

    real = write(*stamped(day, revised()[::step]))
    assert not diff(old, real, name).ignore
    assert diff(old, real, name, **settings).tables[0].cells_changed == 1


@pytest.mark.parametrize(("column", "is_stamp"), [("aggiornamento", True), ("Aktualisiert", True), ("batch", False)])
def test_a_constant_is_a_stamp_only_under_such_a_name(diff, column, is_stamp):
    old, new = (as_csv([[*row, mark] for row in ROWS], [*HEADER, column]) for mark in ("run a", "run b"))
    assert (column in (diff(old, new).ignore or "")) == is_stamp


def test_a_column_of_revised_measurements_is_no_stamp(diff):
    assert not diff(CSV, as_csv([[*row[:2], row[2] + 0.1] for row in ROWS])).ignore


def test_duplicates_count_when_order_is_ignored(diff):
    assert not diff("a\nx\nx\ny\n", "a\nx\ny\ny\n", ignore_row_order=True).same


def test_cells_stay_with_their_rows_when_order_is_ignored(diff):
    assert not diff("a,b\nx,1\ny,2\n", "a,b\nx,2\ny,1\n", ignore_row_order=True).same


def test_ignored_lines(diff):
    old, new = "# made Monday\n" + CSV, "# made Tuesday\n" + CSV
    assert diff(old, new, ignore_lines=("^# made",)).same
    assert diff(old, new.replace("20.5", "7", 1), ignore_lines=("^# made",)).tables[0].rows.changed == 1


def test_a_pattern_that_swallows_the_whole_file_hides_nothing(diff):
    assert not diff(as_json(), as_json(revised()), "data.json", ignore_lines=("source",)).same


def test_an_ignored_column_may_stand_beside_json_records(diff):
    assert diff(as_json(), as_json().replace("survey", "census"), "data.json", ignore_columns=("source",)).same


def test_ignored_members(diff):
    old, new = zipped({"a.csv": CSV, "logs/1.txt": "x"}), zipped({"a.csv": CSV, "logs/2.txt": "y"})
    assert not diff(old, new, "data.zip").same
    assert diff(old, new, "data.zip", ignore_members=("logs/*",)).same


def test_ignoring_row_order_moves_whole_rows_only(diff):
    assert diff("\ufeffTitle\r\n\r\nid,n\r\n1,5\r\n2,6\r\n", "Title\n\nid,n\n2,6\n1,5", ignore_row_order=True).same
    assert not diff("id,n\n1,5\n2,6\n", "1,5\nid,n\n2,6\n", ignore_row_order=True).same
    assert not diff('id,n\n1,"a\nb"\n2,"c\nd"\n', 'id,n\n1,"a\nd"\n2,"c\nb"\n', ignore_row_order=True).same
