"""Every format, and files as people save them."""

import json

import pytest

from autoupdate.base.errors import UpdateError
from autoupdate.tables.read import read_table
from tests.compare.samples import (
    FORMATS,
    HEADER,
    ROWS,
    as_csv,
    as_records,
    counts,
    reasons,
    revised,
    workbook,
    zipped,
)


@pytest.fixture
def read(save):
    def run(content, name="data.csv"):
        with read_table(save(content), name) as table:
            return list(table.columns), [list(row) for row in table.rows()]

    return run


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_diff(diff, name, any_size):
    write = FORMATS[name]
    comparison = diff(write(ROWS), write([*revised()[1:], ["Land F", 2020, 1.5]]), name)
    (table,) = comparison.tables
    assert (counts(comparison), comparison.verdict) == ((1, 1, 1), "pass")
    assert (table.key, table.lost_keys) == (("country", "year"), (("Land A", "2020"),))
    assert [(r.key, r.column, r.old, r.new) for r in table.revisions] == [
        (("Land A", "2023"), "value", "23.5", "999.5")
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_a_first_version_is_described(diff, name, any_size):
    comparison = diff(None, FORMATS[name](ROWS), name)
    assert (comparison.verdict, comparison.tables[0].rows.new) == ("pass", len(ROWS))
    assert list(comparison.tables[0].columns[:3]) == HEADER


PLAIN = "town,year,rate\nKöln,2020,1.5\nSão Paulo,2021,2.5\nOslo,2022,3.5\n"
SAVED = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "named delimiter": "sep=;\n" + PLAIN.replace(",", ";"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "byte order mark": "\ufeff" + PLAIN,
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "title": "Rates by town\n\n" + PLAIN,
    "padded titles": "Rates by town,,\nSource:,Census,\n,,\n" + PLAIN,
    "quoted title": '"Rates, by town"\n' + PLAIN,
    "comments": "# Rates, by town\n# Made by hand\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n\n"),
    "a line of spaces": PLAIN + "  \n",
    "padded rows": PLAIN.replace("\n", ",,\n"),
    "all quoted": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
}


@pytest.mark.parametrize("case", SAVED)
def test_files_as_people_save_them(read, diff, case, any_size):
    header, *rows = (line.split(",") for line in PLAIN.splitlines())
    assert read(SAVED[case]) == (header, rows)
    comparison = diff(PLAIN.replace("3.5", "4.5"), SAVED[case])
    holds = [("hold", "text")] if isinstance(SAVED[case], bytes) else []  # Another encoding.
    assert (counts(comparison), comparison.tables[0].rows.new, reasons(comparison)) == ((0, 0, 1), 3, holds)


def test_decimal_commas(diff):
    old = "town;rate, in %\nKöln;1,5\nOslo;1.002,5\n"
    (table,) = diff(old, old.replace("1,5", "3,0")).tables
    assert (table.columns, table.revisions[0].change) == (("town", "rate, in %"), 1)


def test_repeated_and_blank_column_names(read):
    assert read(",a,a\nx,1,2\n")[0] == ["column 1", "a", "a (2)"]


def test_years_can_be_column_names(read):
    assert read("land,2020,2021\nA,1.5,2\nB,3,4\n")[0] == ["land", "2020", "2021"]


@pytest.mark.parametrize(
    "content", ["Ann,1971,52000\nBob,1980,61000\n", "Ann,ann@example.org,x\nBob,bob@example.org,y\n"]
)
def test_a_first_row_of_data_is_no_header(read, content):
    columns, rows = read(content)
    assert (columns, len(rows)) == (["column 1", "column 2", "column 3"], 2)


def test_one_column_with_stray_delimiters(read):
    assert read("name\nA; B\nC\nD\n") == (["name"], [["A; B"], ["C"], ["D"]])


def test_a_tsv_cell_may_begin_with_a_quote(read):
    assert read('id\ttitle\na\t"Weird Al\nb\tplain\n', "data.tsv")[1] == [["a", '"Weird Al'], ["b", "plain"]]


def test_a_windows_byte_far_into_the_file(read):
    content = as_csv(ROWS * 2000) + "Curaçao,2020,1\n"
    assert read(content.encode("cp1252"))[1][-1][0] == "Curaçao"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_long_lines_of_other_scripts(read, encoding, shift):
    name = "x" * shift + "東京都 " * 100_000
    assert read(json.dumps([{"name": name}], ensure_ascii=False).encode(encoding), "data.json")[1] == [[name]]


def test_short_utf8_is_not_taken_for_windows_text(read):
    assert read("a,b\n11ж,юx%%11\n")[1] == [["11ж", "юx%%11"]]


def test_a_change_beyond_the_header_is_counted(diff, any_size):
    comparison = diff("id,a\nx,1,2\ny,3,4\n", "id,a\nx,1,2\ny,3,5\n")
    assert (counts(comparison), reasons(comparison)) == ((0, 0, 1), [])


def test_a_very_long_cell(diff):
    old = "id,text\na,short\nb," + "x" * 5_000_000
    assert counts(diff(old, old + "y")) == (0, 0, 1)


def test_a_sheet_with_titles_and_margins(read):
    content = workbook({"Data": [["Rates"], [], [None, *HEADER], [None, "A", 2020, 1.5], [], [None, "B", 2021, None]]})
    columns, rows = read(content, "data.xlsx")
    assert (columns[-3:], [row[-3:] for row in rows]) == (HEADER, [["A", "2020", "1.5"], ["B", "2021", None]])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda records: records,
        lambda records: {"result": {"records": records, "fields": [{"id": "country"}]}, "errors": []},
        lambda records: [{"page": 1}, records],
    ],
)
def test_records_are_found_wherever_they_sit(read, wrap):
    columns, rows = read(json.dumps(wrap(as_records())), "data.json")
    assert (columns, len(rows)) == (HEADER, len(ROWS))


def test_json_cells_are_the_text_that_was_written(read):
    content = '{"a": 1.50, "b": {"c": [1, {"e": 2, "d": null}]}}\n{"a": 12345678901234567890, "f": true}\n'
    assert read(content, "data.json") == (
        ["a", "b.c", "f"],
        [["1.50", '[1,{"d":null,"e":2}]', None], ["12345678901234567890", None, "true"]],
    )


def test_json_longer_than_the_buffer(read):
    records = [{"id": number, "value": number * 1e-9, "text": "é" * (number % 50)} for number in range(40_000)]
    rows = read(json.dumps({"data": records}, indent=1), "data.json")[1]
    assert rows == [[str(record["id"]), repr(record["value"]), record["text"]] for record in records]


@pytest.mark.parametrize(
    ("content", "name"), [("text", "a.txt"), (zipped({"a.csv": "a\n1", "b.csv": "a\n1"}), "a.zip")]
)
def test_read_table_wants_exactly_one(read, content, name):
    with pytest.raises(UpdateError, match="exactly one table"):
        read(content, name)
