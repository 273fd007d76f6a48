"""Each kind of fault in the values is held under its own name, and ordinary change is not."""

import json
from datetime import date, timedelta
from random import Random

import pytest

from tests.checks.made_up import HEADER, REGIONS, changed, holds, said, series, table
from tests.compare.samples import FORMATS, as_csv, zipped

OLD, NEW = series(40), series(41)
LAST_DAY = NEW[-1][1]


def is_new(row):
    return row[1] == LAST_DAY


def is_old(row):
    return not is_new(row)


def moved_down(rows, column):
    return [
        [*row[:column], other[column], *row[column + 1 :]] for row, other in zip(rows, rows[1:] + rows[:1], strict=True)
    ]


FAULTS = {
    "a factor": ("revisions", "“cases” is 100 times its old value in all 480 rows", changed(OLD, 2, lambda v: v * 100)),
    "a small factor": ("revisions", "is 10% above its old value", changed(OLD, 3, lambda v: round(v * 1.1, 3))),
    "a sign": ("revisions", "is the negative of its old value", changed(OLD, 2, lambda v: -v)),
    "zeros": (
        "revisions",
        "turned to 0 in 108 of 480",
        changed(NEW, 2, lambda _: 0, lambda row: row[1] < "2024-01-10"),
    ),
    "blanks": ("revisions", "lost its value in 108", changed(NEW, 3, lambda _: "", lambda row: row[1] < "2024-01-10")),
    "a placeholder": ("revisions", "a placeholder in 1 of", changed(NEW, 2, lambda _: -999, lambda row: row == NEW[7])),
    "a swap": ("revisions", "“cases” and “rate” look swapped", [[*row[:2], row[3], row[2]] for row in OLD]),
    "wrong keys": ("revisions", "wrong rows", moved_down(OLD, 2)),
    "lost decimals": ("revisions", "“rate” lost decimals", changed(OLD, 3, round)),
    "an entity": (
        "revisions",
        "“Fez”",
        changed(NEW, 2, lambda v: v + 700, lambda row: row[0] == "Fez" and is_old(row)),
    ),
    "new rows": ("outliers", "12 new values of “cases” are about", changed(NEW, 2, lambda v: v * 1000, is_new)),
    "one new row": (
        "outliers",
        "1 of the 12 new values",
        changed(NEW, 2, lambda v: v * 1000, lambda row: row == NEW[-1]),
    ),
    "new zeros": ("outliers", "are 0, unlike the 30 values before", changed(NEW, 2, lambda _: 0, is_new)),
    "new blanks": ("outliers", "12 new rows have no “rate”", changed(NEW, 3, lambda _: "", is_new)),
    "no such day": ("outliers", "impossible date", changed(NEW, 1, lambda _: "2024-02-30", is_new)),
    "a far day": ("outliers", "to 2204-02-10", changed(NEW, 1, lambda _: "2204-02-10", lambda row: row == NEW[-1])),
    "an epoch": ("outliers", "from 1970-01-01", changed(NEW, 1, lambda _: "1970-01-01", lambda row: row == NEW[-1])),
    "an older copy": ("coverage", "ended on 2024-02-09, and now ends on 2024-02-07", series(38)),
    "a lost entity": (
        "coverage",
        "1 value of “region” is gone, with 40 rows: “Hué”",
        [r for r in NEW if r[0] != "Hué"],
    ),
    "a lost tail": ("coverage", "last 5 rows are gone", OLD[:-5]),
    "a lost start": ("coverage", "now begins on 2024-01-03", series(40, first=2)),
    "lost days": (
        "coverage",
        "lost 2 earlier periods",
        [row for row in NEW if row[1] not in ("2024-01-08", "2024-01-09")],
    ),
    "a start lost for one day gained": ("coverage", "It lost 48 rows there", series(41, first=4)),
    "a short last day": ("coverage", "latest period has 2 rows, where those before it have 12", NEW[:-10]),
    "a new sign": ("outliers", "12 new values of “cases”", changed(NEW, 2, lambda v: -v, is_new)),
    "new values in the wrong rows": (
        "outliers",
        "“cases”",
        OLD + [[*a[:2], b[2], a[3]] for a, b in zip(NEW[-12:], NEW[::-1], strict=False)],
    ),
    "infinity": ("revisions", "a placeholder in 1 of", changed(NEW, 3, lambda _: "inf", lambda row: row == NEW[7])),
    "no dates": ("text", "12 new rows have no “day”", changed(NEW, 1, lambda _: "", is_new)),
    "respelt names": ("text", "in another case", changed(NEW, 0, str.upper, is_new)),
    "a long row": ("text", "1 row now has more fields", [*NEW[:-1], [*NEW[-1], 7]]),
    "a short row": ("text", "1 row now has fewer fields", [*NEW[:-2], NEW[-2][:3], NEW[-1]]),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_held_and_named(diff, case):
    check, words, rows = FAULTS[case]
    comparison = diff(table(OLD), table(rows))
    assert holds(comparison) == {check} and words in said(comparison)
    hidden = said(comparison, show_values=False) + json.dumps(comparison.to_json(False))
    assert "2024" not in hidden and "999" not in hidden and not any(region in hidden for region in REGIONS)


@pytest.mark.parametrize("case", ["a factor", "an entity", "new rows", "a lost entity", "a lost tail"])
def test_large_tables_are_judged_alike(diff, case, any_size):
    check, words, rows = FAULTS[case]
    assert words in said(diff(table(OLD), table(rows)))
    assert diff(table(OLD), table(rows), allowed={check}).verdict == "pass"


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_has_its_values_checked(diff, name):
    rows = [[f"Land {land}", year, land * 100 + year % 100 + 0.5] for land in range(3) for year in range(2010, 2020)]
    assert holds(diff(FORMATS[name](rows), FORMATS[name](changed(rows, 2, lambda v: v * 1000)), name)) == {"revisions"}


@pytest.mark.parametrize("change", [lambda v: v * 1000, lambda _: 0, lambda _: -999, round], ids=range(4))
def test_values_are_checked_with_no_key(diff, change):
    rows = [["ab"[number % 2], round(Random(number).uniform(10, 99), 2)] for number in range(60)]
    comparison = diff(as_csv(rows, ["kind", "size"]), as_csv(changed(rows, 1, change), ["kind", "size"]))
    assert comparison.tables[0].key == () and "revisions" in holds(comparison)


@pytest.mark.parametrize(
    "spell",
    ["{:.2f}".format, "${:,.2f}".format, "{:.2f}%".format, lambda v: f"{v:.2f}".replace(".", ",")],
    ids=range(4),
)
def test_numbers_as_people_write_them(diff, spell):
    old, new = (as_csv(changed(changed(OLD, 3, lambda v, f=f: v * f), 3, spell), HEADER, ";") for f in (1, 1000))
    assert "“rate” is 1,000 times" in said(diff(old, new))


def test_a_few_bad_cells_are_found_among_many_small_revisions(diff):
    rows = [[f"s{number}", 1000 + number, 50 + number % 40] for number in range(30_000)]
    new = changed(changed(rows, 1, lambda v: v + 1), 2, lambda _: -9999, lambda row: row[0] == "s77")
    assert "“b” now has a placeholder in 1 of" in said(diff(as_csv(rows, "iab"), as_csv(new, "iab")))


PLACES = [[f"{number:05}", f"Münster {number}", number + 0.5] for number in range(1001, 1031)]
TEXT_FAULTS = {
    "encoded twice": changed(PLACES, 1, lambda text: text.encode().decode("cp1252")),
    "garbled": changed(PLACES, 1, lambda text: text.replace("ü", "\ufffd")),
    "garbled by": changed(PLACES, 1, lambda text: text.replace("ü", "?")),
    "stripped of leading zeros": changed(PLACES, 0, int),
    "looks stripped": [*PLACES, [1031, "Münster 1031", 1031.5]],
}


@pytest.mark.parametrize("words", TEXT_FAULTS)
def test_damaged_text_is_held(diff, words):
    comparison = diff(*(as_csv(rows, ["zip", "name", "area"]) for rows in (PLACES, TEXT_FAULTS[words])))
    assert holds(comparison) == {"text"} and words in said(comparison)


def test_a_round_total_is_held(diff):
    rows = [[f"p{number}", number + 0.5] for number in range(1040)]
    for old in (rows, rows[:940]):
        assert "exactly 1,000 rows" in said(diff(as_csv(old, "ab"), as_csv(rows[:1000], "ab")))
    assert not holds(diff(as_csv(rows[:999], "ab"), as_csv(rows[:1000], "ab")))


def wide(days, first=0, last_factor=1):
    names = [
        f"{day.month}/{day.day}/{day:%y}" for day in (date(2024, 1, 5) + timedelta(days=n) for n in range(first, days))
    ]
    rows = [[region, *(900 + 50 * number + n for n in range(first, days))] for number, region in enumerate(REGIONS)]
    return as_csv([[*row[:-1], row[-1] * last_factor] for row in rows], ["region", *names])


def test_a_new_column_of_a_period_is_set_against_the_ones_before(diff):
    assert holds(diff(wide(20), wide(21, last_factor=1000))) == {"outliers"}
    assert diff(wide(20), wide(21)).to_json(True)["tables"][0]["period"]["new"] == ("2024-01-05", "2024-01-25")


def prices(seed):
    return as_csv(
        [[f"S{n}", round((n + 1) * 9 * Random(f"{seed}{n}").uniform(0.85, 1.15), 2)] for n in range(80)], "sp"
    )


ORDINARY = {
    "a new day": (table(OLD), table(NEW)),
    "a rolling window": (table(series(10)), table(series(14, first=4))),
    "a window that moved on wholly": (table(series(5)), table(series(10, first=5))),
    "recent days filling up": (
        table(OLD),
        table(changed(NEW, 2, lambda v: round(v * Random(v).uniform(1, 2.5)), lambda row: row[1] == "2024-02-09")),
    ),
    "small revisions everywhere": (table(OLD), table(changed(NEW, 2, lambda v: v + Random(v).randint(-3, 3)))),
    "one correction": (table(OLD), table(changed(NEW, 2, lambda v: v * 3, lambda row: row == NEW[5]))),
    "a new entity": (table(series(40, regions=REGIONS[1:])), table(NEW)),
    "a new day as a column": (wide(20), wide(21)),
    "a window of columns": (wide(20), wide(22, first=2)),
    "prices that move": (prices(1), prices(2)),
    "one row of seven": (as_csv([[c, 1.5] for c in "abcdefg"], "kv"), as_csv([[c, 1.5] for c in "abcdef"], "kv")),
    "a late 0 filled in": (table(changed(OLD, 2, lambda _: 0, lambda row: row[1] >= "2024-02-07")), table(NEW)),
    "a release number": tuple(table([[*row, n] for row in OLD], [*HEADER, "release"]) for n in (100, 200)),
    "a renumbered id": tuple(
        table([[n, *row] for n, row in enumerate(rows[::-1], 1)], ["id", *HEADER])
        for rows in (series(60, regions=["Fez"]), series(61, regions=["Fez"]))
    ),
    "digits of noise dropped": (table(changed(OLD, 3, lambda v: v + 1e-12)), table(NEW)),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_change_passes(diff, case):
    comparison = diff(*ORDINARY[case])
    assert (holds(comparison), comparison.not_checked) == (set(), "")


def test_switching_one_hold_off_leaves_the_others(diff):
    new = table([row for row in OLD if row[0] not in REGIONS[:5]])
    assert holds(diff(table(OLD), new, allowed={"row_loss"})) == {"coverage"}
    assert holds(diff(table(OLD), new, allowed={"coverage"})) == {"row_loss"}


def test_added_columns_can_be_allowed_apart_from_removed_ones(diff):
    narrow, wider = table(OLD), table([[*row, "x"] for row in OLD], [*HEADER, "unit"])
    assert holds(diff(narrow, wider)) == holds(diff(wider, narrow, allowed={"added_columns"})) == {"schema"}
    assert not holds(diff(narrow, wider, allowed={"added_columns"})) and not holds(
        diff(narrow, wider, allowed={"schema"})
    )


def test_a_renamed_column_is_still_compared(diff):
    comparison = diff(table(OLD), table(changed(OLD, 2, lambda v: v * 100), ["region", "day", "count", "rate"]))
    assert holds(comparison) == {"schema", "revisions"} and comparison.tables[0].rows.changed == len(OLD)
    assert "count" not in said(comparison, show_values=False)


def test_what_is_no_table_is_not_checked(diff):
    assert "only bytes were compared" in diff(b"\1\2\0\3" * 50, b"\1\2\0\4" * 50, "data.bin").not_checked
    old, new = ({"data.csv": table(rows), "README.md": f"Of {len(rows)} rows.\n"} for rows in (OLD, NEW))
    assert diff(old, new, "folder").outcome == "pass"


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("lost-entities", "5 values of"),
        ("mojibake", "encoded twice"),
        ("older-data", "now ends on"),
        ("ragged-row", "more fields"),
        ("swapped-columns", "look swapped"),
        ("units-x1000", "1,000 times"),
        ("zeroed-column", "turned to 0"),
        ("wide-new-day", ""),
    ],
)
def test_cases_from_public_bug_reports(diff, outside_data, case, words):
    old, new = (next((outside_data / "cases" / case).glob(f"{side}.*")) for side in ("old", "new"))
    comparison = diff(old.read_bytes(), new.read_bytes(), new.name)
    assert comparison.verdict == ("hold" if words else "pass") and words in said(comparison)


def test_an_entity_that_was_renamed_and_shifted_is_held(diff):
    old = [[f"C{REGIONS.index(row[0])}", *row] for row in OLD]
    new = [[row[0], "Fès", row[2], row[3] + 700, row[4]] if row[1] == "Fez" else row for row in old]
    assert "for 1 entity" in said(diff(*(table(rows, ["code", *HEADER]) for rows in (old, new))))


def test_an_entity_that_is_one_row_is_held_if_it_shifts(diff):
    old = [[region, *(900 + 50 * number + year for year in range(10))] for number, region in enumerate(REGIONS)]
    new = [[row[0], *(round(value * 1.4) for value in row[1:])] if row[0] == "Fez" else row for row in old]
    years, others = ["region", *range(2010, 2020)], ["region", *"abcdefghij"]
    assert "with 9 other columns for 1 entity" in said(diff(as_csv(old, years), as_csv(new, years)))
    assert not holds(diff(as_csv(old, others), as_csv(new, others)))


def test_numbers_inside_other_cells_are_checked(diff):
    old, new = (table(changed(OLD, 3, lambda v, f=f: f"{v * f:.2f} p")) for f in (1, 1000))
    assert "“rate” is 1,000 times" in said(diff(old, new))

    def points(factor):
        shapes = ({"type": "Point", "coordinates": [(10.5 + n) * factor, 50 * factor]} for n in range(30))
        features = [{"type": "Feature", "properties": {"name": f"p{n}"}, "geometry": s} for n, s in enumerate(shapes)]
        return json.dumps({"type": "FeatureCollection", "features": features})

    assert holds(diff(points(1), points(111_000), "data.geojson")) == {"revisions"}


def test_long_ids_that_a_spreadsheet_rounded_are_held(diff):
    rows = [[f"firm {n}", 1_090_872 + 7919 * n, 1.5] for n in range(30)]
    assert holds(diff(*(as_csv(r, ["name", "cik", "v"]) for r in (rows, changed(rows, 1, "{:.2E}".format))))) == {
        "text"
    }


def test_a_long_series_that_slipped_by_a_row_is_held(diff):
    rows = [[date(1990, 1, 1) + timedelta(days=n), round(100 + n / 50 + Random(n).random(), 3)] for n in range(10_000)]
    assert "wrong rows" in said(diff(*(as_csv(r, ["day", "price"]) for r in (rows, moved_down(rows, 1)))))


def test_a_row_of_period_columns_is_an_entity(diff):
    lines = wide(20).splitlines(keepends=True)
    assert "“Córdoba”" in said(diff(wide(20), "".join(lines[:3] + lines[4:])))


def test_a_members_new_name_is_hidden_with_the_values(diff):
    new = zipped({"patient-x.csv": table(changed(OLD, 2, lambda v: v * 100))})
    hidden = json.dumps(diff(zipped({"known.csv": table(OLD)}), new, "data.zip").to_json(False))
    assert "100 times" in hidden and "known.csv" in hidden and "patient" not in hidden


@pytest.mark.parametrize(
    "beside", [{"meta": {"page": 1, "total_pages": 4}}, {"status": "error"}], ids=["page", "status"]
)
def test_an_answer_that_admits_to_be_partial_is_stopped(diff, beside):
    records = [dict(zip(HEADER, row, strict=True)) for row in OLD]
    assert holds(diff(None, json.dumps({"data": records, **beside}), "data.json")) == {"incomplete"}
