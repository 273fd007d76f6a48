"""Every format gets the row diff, whatever its name; and `read` says how where we guess wrong."""

import gzip
import json
from pathlib import Path

import pytest

from autoupdate.base.errors import UpdateError
from autoupdate.tables.formats import FORMATS
from autoupdate.tables.rules import Reading
from autoupdate.tables.unpack import extract, member_sizes
from tests.compare import samples
from tests.compare.samples import HEADER, ROWS, as_csv, counts, reasons, revised, workbook, zipped
from tests.tables.samples import (
    as_deflate64,
    as_keyed_json,
    as_sqlite,
    as_tgz,
    as_xml,
    as_zstd,
    statistical,
    tarred,
)

SAMPLES = {
    "csv": as_csv,
    "json": samples.as_json,
    "jsonl": samples.as_json_lines,
    "parquet": samples.as_parquet,
    "feather": samples.as_feather,
    "workbook": samples.as_xlsx,
    "xml": as_xml,
    "sqlite": as_sqlite,
    "stata": statistical("write_dta"),
    "spss": statistical("write_sav"),
    "sas": statistical("write_xport"),
}
TEXT = [HEADER, *([str(cell) for cell in row] for row in ROWS)]


def test_each_format_has_a_sample_and_is_in_the_manual():
    assert set(FORMATS) == {*SAMPLES, "map", "text"}  # Those two are tried with the checks.
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
    for name, format in FORMATS.items():
        assert all(f"`{word}`" in manual for word in (name, *format.endings)), name


@pytest.mark.parametrize("format", SAMPLES)
def test_the_content_tells_the_format(tables, format):
    assert list(tables(SAMPLES[format](ROWS), "download").values()) == [TEXT]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("data.xml", as_xml),
        ("data.json", as_keyed_json),
        ("data.db", as_sqlite),
        ("data.dta", SAMPLES["stata"]),
        ("data.tgz", as_tgz),
        ("get.php", as_tgz),
        ("data.csv.zst", as_zstd),
        ("data.zip", as_deflate64),
        ("stops.txt", as_csv),
        ("data.xls", lambda rows: as_csv(rows, delimiter="\t") + "\nSource: a survey"),
        ("data.dat", lambda rows: "# By us\n# in 2024\n" + as_csv(rows, delimiter="   ").replace("Land ", " L")),
    ],
)
def test_the_row_diff(diff, name, write):
    comparison = diff(write(ROWS), write([*revised(value=24.5), ["Land F", 2020, 300.5]]), name)
    assert (counts(comparison), reasons(comparison), comparison.not_checked) == ((1, 0, 1), [], "")


@pytest.mark.parametrize(
    "prose",
    [
        "Dear reader, welcome.\nThe data, as ever, is in the zip.\nThanks, us\n",
        "a = 1;\nb = 2;\nc = 3;\n",
        "one\ntwo\nthree\n",
        '{"level": 1} started\n',
    ],
)
def test_prose_is_no_table(tables, prose):
    assert tables(prose, "notes.txt") == {}


def test_an_unknown_zip_method_is_named(diff):
    assert "zip method 98" in diff(None, as_deflate64(method=98), "data.zip").findings[0].message


BODY = "Oslo,1,2,3,4\nRome,5,6,7,8\nBern,9,1,2,3\n"
GROUPED = ["town", "2020 men", "2020 women", "2021 men", "2021 women"]


@pytest.mark.parametrize(
    ("top", "settings", "columns"),
    [
        (",2020,,2021,\ntown,men,women,men,women\n", {}, GROUPED),
        ("Title\n\ntown,2020,,2021,\n,men,women,men,women\n", {}, GROUPED),
        ("town,a,b,c,d\n,kg,kg,m,m\n", {}, ["town", *"abcd"]),
        ("town,a,b,c,d\nunit,(kg),(kg),%,%\n", {}, ["town", *"abcd"]),
        ("town,a,b,c,d\nname,w,x,y,z\n", {"header_rows": 2}, ["town name", "a w", "b x", "c y", "d z"]),
        ("v,w,x,y,z\ntown,a,b,c,d\n", {"header_row": 2}, ["town", *"abcd"]),
        ("", {"header_rows": 0}, [f"column {number}" for number in range(1, 6)]),
        ("town,a,b,c\n", {}, ["town", *"abc", "column 5"]),
    ],
)
def test_headers(tables, top, settings, columns):
    assert tables(top + BODY, **settings)[""] == [columns, *(line.split(",") for line in BODY.splitlines())]


def test_dates_over_counts_are_a_header(tables):
    assert tables("town,2020-11-19,2020-11-20\nOslo,2011,2040\nRome,1999,2003\n")[""][0][1] == "2020-11-19"


def test_a_first_row_of_words_stays_a_row(tables):
    assert len(tables("town,a\nOslo,withheld\nRome,1\nBern,2\nLyon,3\nGraz,4\n")[""]) == 6
    assert len(tables("code,name\nALL,Total\n1,a\n2,b\n3,c\n4,d\n")[""]) == 6


def test_a_header_that_is_too_short_is_named(diff):
    comparison = diff(None, "town,a,b,c\n" + BODY.replace("\n", ",0\n"))
    assert "4 names over rows of 6" in comparison.findings[0].message
    assert (comparison.verdict, len(comparison.tables[0].columns)) == ("pass", 6)


@pytest.mark.parametrize(
    "footer",
    [
        "Source: a survey\n",
        '"Updated: October 16, 2025",,\n',
        "\nCompiled by us\n* provisional",
        "Source: WHO, 2024\n",
        "Figures for the last year are provisional.\n",
    ],
)
def test_footnotes_are_no_rows(tables, footer):
    assert tables(as_csv() + footer)[""] == TEXT


@pytest.mark.parametrize("name", ["Land F", "The former Yugoslav Republic of Macedonia"])
def test_a_row_with_blank_cells_is_no_footnote(tables, name):
    assert tables(as_csv() + f"{name},,\n")[""][-1] == [name, "", ""]


def test_footnotes_under_a_long_file_with_line_breaks_in_cells(tables):
    rows = "".join(f'{number},"one\nSource: two"\n' for number in range(9000))
    assert len(tables(f"id,text\n{rows}")[""]) == len(tables(f"id,text\n{rows}Source: us\n")[""]) == 9001


def test_a_changed_footnote_is_an_ordinary_change(diff):
    comparison = diff(as_csv() + "Updated: 1 May\n", as_csv() + "Updated: 2 May\n")
    assert (comparison.same, counts(comparison), reasons(comparison)) == (False, (0, 0, 0), [])


def test_one_sheet_with_its_own_layout(tables):
    rows = [[], ["x", "y", "z"], HEADER, *ROWS, ["Total", 1, 2], [], ["Source: us"]]
    content = workbook({"Notes": [["a"], ["b"]], "Data": rows})
    for sheet in ("data", 2):
        assert tables(content, "a.xlsx", sheet=sheet, header_row=3, footer_rows=2) == {"Data": TEXT}
    assert tables(content, "a.xlsx", header_row=3)["Data"][-1] == ["Total", "1", "2"]
    with pytest.raises(UpdateError, match=r"no sheet.*read\.sheet"):
        tables(content, "a.xlsx", sheet="Nope")


def test_the_format_and_delimiter_can_be_told(tables):
    assert tables(as_csv(delimiter="~"), "data.md", format="csv", delimiter="~")[""] == TEXT
    assert tables(as_csv(), format="text") == {}


TOWNS = {
    "cp1252": "Café crème,Zoë,Curaçao",
    "cp1250": "Łódź,Plzeň,České Budějovice",
    "cp1251": "Москва,Казань,Самара",
    "cp932": "東京都,大阪府,神奈川県",
    "gbk": "北京市,上海市,广州市",
    "cp949": "서울특별시,부산광역시,대구",
    "utf-16-le": "Köln,Oslo,Bern",
    "utf-32": "Köln,Oslo,Bern",
}


@pytest.mark.parametrize("encoding", TOWNS)
def test_common_encodings(tables, diff, encoding):
    names = TOWNS[encoding].split(",")
    text = as_csv([[name, 1] for name in names], ["town", "n"])
    assert [row[0] for row in tables(text.encode(encoding))[""][1:]] == names
    comparison = diff(text, text.encode(encoding))
    assert (reasons(comparison), counts(comparison)) == ([("hold", "text")], (0, 0, 0))
    assert "encoding from UTF-8" in comparison.findings[0].message


def test_both_versions_are_read_in_one_code_page(diff):
    old = "town,n\nOslo,1\nPécs,2\n"
    comparison = diff(old.encode("cp1250"), (old + "Łódź,3\nPlzeň,2\nBřeclav,1\n").encode("cp1250"))
    assert (counts(comparison), reasons(comparison)) == ((3, 0, 0), [])


def test_an_encoding_can_be_told(tables, diff):
    assert tables("town,n\nKöln,1\n".encode("cp850"), encoding="cp850")[""][1] == ["Köln", "1"]
    (finding,) = diff(None, b"town,n\n\x81 ,1\n", read=Reading(encoding="shift_jis")).findings
    assert "read.encoding" in finding.message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("20260301/{}", "20260401/{}"),
        ("v1.9/{}", "v1.10/{}"),
        ("March-2026_{}", "April-2026_{}"),
        ("2025Q4 {}", "2026Q1 {}"),
    ],
)
def test_members_pair_across_releases(diff, old, new):
    before = zipped({old.format(name): as_csv() for name in ("a.csv", "b.csv")})
    after = zipped({new.format("a.csv"): as_csv(), new.format("b.csv"): as_csv(revised(value=24.5))})
    comparison = diff(before, after, "data.zip")
    assert (counts(comparison), reasons(comparison)) == ((0, 0, 1), [])


def test_a_year_of_a_series_is_no_version_of_another(diff):
    old, new = (zipped({f"{year}.csv": as_csv() for year in years}) for years in ((2020, 2021), (2021, 2022)))
    assert reasons(diff(old, new, "data.zip")) == [("hold", "members")]


def test_a_key_must_fit_some_member(diff):
    old, new = (zipped({"a.csv": as_csv(rows), "b.csv": "id,n\n1,2\n"}) for rows in (ROWS, revised(value=24.5)))
    assert reasons(diff(old, new, "data.zip", key=("nope",))) == [("hold", "key")]
    assert reasons(diff(old, new, "data.zip", key=("id",))) == []


def test_one_member_is_taken_out(save, tmp_path):
    members = {"2024/a.csv": "a\n1\n", "2024/b.csv": "b\n2\n"}
    for archive in map(save, (zipped(members), gzip.compress(tarred(members)))):
        assert member_sizes(archive) == dict.fromkeys(members, 4)
        assert extract(archive, "b.*", tmp_path / "out") == "2024/b.csv"
        assert (tmp_path / "out").read_text() == "b\n2\n"
        with pytest.raises(UpdateError, match="names 2 of") as caught:
            extract(archive, "*.csv", tmp_path / "out")
        assert "2024/a.csv" in caught.value.private


def test_xml_never_loads_anything(tables, tmp_path):
    (tmp_path / "other").write_text("private")
    content = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/other">]><a><r id="1">&e;</r><r id="2"/></a>'
    assert "private" not in json.dumps(tables(content, "data.xml"))


CASES = {
    "dated-folder": ("pass", "names changed"),
    "deflate64": ("pass", '"added": 5'),
    "float-noise": ("pass", "ignore: {row_order: true, tolerance: 1e-9}"),
    "gtfs-txt": ("hold", "emptied_column"),
    "lfs-pointer": ("fail", "Git LFS pointer"),
    "shift-jis": ("hold", "from UTF-8 to Shift-JIS"),
    "transfer-limit": ("fail", "incomplete"),
    "wfs-error-xml": ("fail", "XML error report"),
    "xls-is-tsv": ("pass", '"changed": 1'),
}


@pytest.mark.parametrize("case", CASES)
def test_cases_from_bug_reports(outside_data, repo, case):
    old, new = (next((outside_data / "cases" / case).glob(f"{side}.*")) for side in ("old", "new"))
    verdict, words = CASES[case]
    result = json.loads(repo.cli("diff", old, new, "--json", status=1 if verdict == "fail" else 0).stdout)
    assert result["verdict"] == verdict
    assert words in json.dumps(result)
