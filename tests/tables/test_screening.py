"""Is this data at all? Errors, stand-ins and cut files never pass cleanly; ordinary files do."""

import gzip
import json
import random

import pytest

from autoupdate.tables.read import files_in, read, read_new
from autoupdate.tables.rules import Reading, Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Unreadable
from tests.compare.samples import FORMATS, ROWS, as_csv, as_geojson, as_records, reasons, zipped
from tests.tables.samples import as_deflate64, as_keyed_json, as_sqlite, as_tgz, as_xml, as_zstd, statistical, tarred

CSV = as_csv()
PDF = b"%PDF-1.7\n" + bytes(range(256)) * 4 + b"\n%%EOF\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + b"IEND\xaeB`\x82"
REPORTS = [
    "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 4\n",
    '<?xml version="1.0"?><ows:ExceptionReport xmlns:ows="x"><ows:Exception>secret</ows:Exception></ows:ExceptionReport>',
    "<Error><Code>AccessDenied</Code><Message>secret</Message></Error>",
    '<s:Envelope xmlns:s="x"><s:Body><s:Fault><faultcode>secret</faultcode></s:Fault></s:Body></s:Envelope>',
    '<response status="error"><text>secret</text></response>',
    '{"success": false, "result": {"records": [{"secret": 1}]}}',
    '{"status": "error", "message": "secret", "data": []}',
    '{"Error Message": "secret"}',
    '[{"message": "secret", "errorCode": "INVALID_SESSION_ID"}]',
    '{"type": "about:blank", "title": "secret", "status": 404}',
    json.dumps({"errors": [{"message": "secret", "trace": "at line 1 " * 9000}]}),
    '[{"message": [{"id": "120", "value": "secret"}]}]',
    "<result><code>500</code><message>secret</message></result>",
    "404: Not Found",
    "Error: secret, please retry\nCall us, or write\n",
    "Service temporarily unavailable.\nPlease try again later.\n",
    'Traceback (most recent call last):\n  File "a.py", line 1, in x\n    secret()\n    ^^^\nKeyError: 1\n',
    bytes(500),
]


@pytest.mark.parametrize("report", REPORTS, ids=range(len(REPORTS)))
@pytest.mark.parametrize("name", ["data.csv", "data.json", "data.gml", "data.txt", "data.nc", "data.zip", "data"])
def test_an_error_report_fails_under_any_name(diff, report, name):
    comparison = diff(None, report, name, allowed={"unchecked"})
    assert reasons(comparison) == [("fail", "unreadable")]
    assert "secret" not in repr(comparison)


def test_one_error_after_another_still_fails(diff):
    assert diff(REPORTS[1], REPORTS[2], "data.gml").verdict == "fail"


ORDINARY = [
    ("data.csv", CSV + "Note: standard errors are rounded."),
    ("data.csv", CSV[:-1]),
    ("data.csv", "error\n0.1\n"),
    ("data.csv", "id,error\n1,Internal Server Error\n"),
    ("data.csv", "status,message\n404,Not found"),
    ("data.csv", "a,b\n1,"),
    ("data.json", '[{"id": 1, "error": "timeout"}]'),
    ("data.json", '{"value": 3.1, "error": 0.2}'),
    (
        "data.json",
        json.dumps(
            {
                "success": True,
                "error": None,
                "exceededTransferLimit": False,
                "total": 20,
                "limit": 99,
                "next": "/2",
                "data": as_records(),
            }
        ),
    ),
    ("data.json", json.dumps({"total": 5000, "data": as_records()})),
    ("data.xml", "<fit><value>3.1</value><error>0.2</error></fit>"),
    ("log.jsonl", '{"status": 200, "path": "/"}\n{"status": 500, "path": "/a"}\n'),
    ("a.geojsonl", '{"type": "Feature", "error": "none found", "properties": {"id": 1}, "geometry": null}\n'),
    ("version.txt", "1.2.3\n"),
    ("data.pdf", PDF),
    (
        "data.zip",
        zipped({"a.csv": CSV, "log.txt": "Finished with 0 errors", "about.json": '{"title": "a", "description": "b"}'}),
    ),
]


@pytest.mark.parametrize(("name", "content"), ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_files_pass(diff, name, content):
    assert reasons(diff(None, content, name)) == []


def test_text_about_errors_can_be_declared_data(diff):
    assert diff(None, "Service unavailable", "status.txt", read=Reading(format="text")).verdict == "pass"


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ("Land F,20", "fail"),
        ("Land F,2020,1<br />\n<b>Fatal error</b>: secret on line 3<br />\n", "fail"),
        ("<html>\n<body>secret, sorry</body>\n</html>\n", "fail"),
        ("ERROR: canceling statement\n", "fail"),
        ('{"error": true, "message": "secret"}', "fail"),
        ("Warning: secret() failed in /www/a.php on line 3\n", "fail"),
        ("\0" * 40, "fail"),
        ("Land F", "hold"),
        ("Der Dienst hat die Anfrage nicht beendet\n", "hold"),
        ("Land F,2020,1", "hold"),
        ("Land F,2020,410.5", "pass"),
        ("\nSource: a survey", "pass"),
    ],
)
def test_how_a_csv_file_ends(diff, ending, verdict):
    comparison = diff(CSV, CSV + ending)
    assert comparison.verdict == verdict
    assert verdict != "fail" or diff(None, CSV + ending).verdict == "fail"


@pytest.mark.parametrize(
    ("around", "verdict"),
    [
        ({"exceededTransferLimit": True}, "fail"),
        ({"properties": {"exceededTransferLimit": True}}, "fail"),
        ({"numberMatched": 500, "numberReturned": 20}, "fail"),
        ({"meta": {"has_more": True}}, "fail"),
        ({"links": {"next": "https://example.org/2"}}, "hold"),
        ({"total_count": 500}, "hold"),
        ({"errors": [{"message": "a shard failed"}]}, "hold"),
    ],
)
def test_an_answer_that_says_it_is_incomplete(diff, around, verdict):
    content = as_geojson(**around)
    assert reasons(diff(None, content, "data.geojson")) == [(verdict, "incomplete")]
    assert diff(None, content, "data.geojson", allow_incomplete=True, allowed={"incomplete"}).verdict == "pass"


def test_an_error_after_the_last_record(diff):
    assert diff(None, FORMATS["data.jsonl"](ROWS) + '{"error": "timeout"}\n', "data.jsonl").verdict == "fail"
    assert reasons(diff(None, "id,name\n1,a\n2,b\n3,c<html>Oh</html>\n")) == [("hold", "cut_off")]
    assert reasons(diff(None, CSV + "Land F,20\n")) == [("hold", "cut_off")]


def test_xml_that_says_it_is_incomplete(diff):
    assert reasons(diff(None, as_xml().replace('by="us"', 'numberMatched="90"'), "a.gml")) == [("fail", "incomplete")]


@pytest.mark.parametrize(
    ("name", "old", "new", "verdict"),
    [
        ("data.pdf", PDF, PNG, "fail"),
        ("data.pdf", None, "Bitte warten", "fail"),
        ("data.csv", CSV, FORMATS["data.xlsx"](ROWS), "fail"),
        ("data.csv", CSV, gzip.compress(CSV.encode()), "fail"),
        ("data.csv", CSV, "Einen Moment\nbitte noch warten\n", "fail"),
        ("data.csv", None, FORMATS["data.json"](ROWS), "hold"),
        ("data.bin", PNG, PDF, "hold"),
        ("data.bin", PDF[9:], PDF[9:200] + bytes(9000), "hold"),
        ("get.php", CSV, FORMATS["data.json"](ROWS), "hold"),
    ],
    ids=range(9),
)
def test_another_type_than_the_name_or_the_last_version(diff, name, old, new, verdict):
    assert diff(old, new, name).verdict == verdict


WRITERS = {name: write for name, write in FORMATS.items() if name != "folder"} | {
    "data.xml": as_xml,
    "keyed.json": as_keyed_json,
    "data.sqlite": as_sqlite,
    "data.dta": statistical("write_dta"),
    "data.sav": statistical("write_sav"),
    "data.tgz": as_tgz,
    "data.tar": lambda rows: tarred({"a.csv": as_csv(rows), "b.csv": as_csv(rows)})[:2560],
    "data.csv.zst": as_zstd,
    "deflate64.zip": as_deflate64,
    "stops.txt": as_csv,
    "quoted.csv": lambda rows: as_csv([[f'"{a}\né"', b, c] for a, b, c in rows]).replace("\n", "\r\n"),
    "data.pdf": lambda _: PDF,
    "data.png": lambda _: PNG,
}


def is_read_cleanly(old, new, name):
    with Scratch() as scratch:
        try:
            before, after = (files_in(path, name, Rules(), scratch) for path in (old, new))
            for member, file in after.items():
                file.follow(before[member])
                file.earlier_tables = read(before[member]).tables
                contents = read_new(file)
                rows = sum(1 for table in contents.tables for _ in table.rows())
                if any(remark.verdict != "note" for remark in contents.remarks) or (file.earlier_tables and not rows):
                    return False
        except Unreadable:
            return False
    return True


SLOW = (".feather", ".dta", ".sav")  # Each reading starts a process.


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] if name.endswith(SLOW) else []) for name in WRITERS]
)
def test_a_file_cut_at_any_byte_is_clean_only_after_a_whole_record(save, name):
    old, whole = (WRITERS[name](rows) for rows in (ROWS[:-4], ROWS))
    whole = whole.encode() if isinstance(whole, str) else whole
    has_lines = name.endswith((".csv", ".tsv", ".txt", ".jsonl"))
    tries = 150 if has_lines else 25
    cuts = random.Random(name).sample(range(1, len(whole) - 1), 3 if name.endswith(SLOW) else tries)
    assert is_read_cleanly(last := save(old), save(whole), name)
    for cut in [*cuts, len(whole) - 2]:
        ends_a_record = has_lines and (whole[cut - 1] in b"\r\n" or whole[cut] in b"\r\n")
        assert ends_a_record or not is_read_cleanly(last, save(whole[:cut]), name), whole[:cut][-40:]
