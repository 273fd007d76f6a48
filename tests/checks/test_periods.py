"""A table's period and key are found however they are spelled."""

import json
from datetime import date, timedelta

import pytest

from tests.compare.samples import as_csv

DAYS = [date(2025, 7, 1) + timedelta(days=number) for number in range(26)]
MONTHS = [date(2023 + number // 12, number % 12 + 1, 1) for number in range(21)]
WEEKS = [date(2025, 1, 6) + timedelta(weeks=number) for number in range(30)]
YEARS = [date(year, 1, 1) for year in range(2005, 2025)]
SPELLINGS = [
    *(
        (DAYS, f"{{:{form}}}".format, "2025-07-26")
        for form in ("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d")
    ),
    *(
        (DAYS, f"{{:{form}}}".format, "2025-07-26")
        for form in ("%Y%m%d", "%d %B %Y", "%b %d %Y", "%d-%b-%y", "%-m/%-d/%y")
    ),
    (DAYS, "{:%Y-%m-%d}T00:00:00Z".format, "2025-07-26"),
    (DAYS, "{:%Y-%m-%d} 14:30".format, "2025-07-26T14:30:00"),
    *(
        (MONTHS, f"{{:{form}}}".format, "2024-09")
        for form in ("%Y-%m", "%YM%m", "%b %Y", "%Y %b", "%m/%Y", "%Y%m", "%b-%y")
    ),
    (MONTHS, "{:%d/%m/%Y}".format, "2024-09-01"),
    (MONTHS[::3], lambda day: f"{day.year}-Q{day.month // 3 + 1}", "2024-Q3"),
    (MONTHS[::3], lambda day: f"Q{day.month // 3 + 1} {day.year}", "2024-Q3"),
    (WEEKS, "{:%G-W%V}".format, "2025-W31"),
    (YEARS, "{:%Y}".format, "2024"),
    (YEARS, lambda day: f"{day.year}/{(day.year + 1) % 100:02}", "2024"),
]


def table_of(diff, header, rows):
    return diff(as_csv(rows[:-1], header), as_csv(rows, header)).to_json(True)["tables"][0]


@pytest.mark.parametrize(("times", "spell", "last"), SPELLINGS, ids=[spell(times[-1]) for times, spell, _ in SPELLINGS])
def test_spellings(diff, times, spell, last):
    period = table_of(diff, ["date", "value"], [[spell(time), 10.5 + number] for number, time in enumerate(times)])[
        "period"
    ]
    assert (period["column"], period["new"][1]) == ("date", last) and period["old"][1] < last


def test_day_and_month_are_left_open_where_nothing_tells_them_apart(diff):
    rows = [[f"{day:02}/03/2025", day + 0.5] for day in range(1, 12)]
    assert table_of(diff, ["date", "value"], rows)["period"] is None


def test_a_date_in_three_columns_is_whole_in_the_key(diff):
    rows = [[day.year, day.month, day.day, place, 7.5] for day in DAYS for place in ("North", "South")]
    table = table_of(diff, ["year", "month", "day", "place", "value"], rows)
    assert table["key"] == ["year", "month", "day", "place"] and table["period"]["new"] == ("2025-07-01", "2025-07-26")


def test_a_new_column_of_periods_is_set_against_those_of_its_own_measure(diff):
    def wide(months):
        header = ["place", *(f"{measure}_{month:%Y_%m}" for month in months for measure in ("cases", "deaths"))]
        rows = [[f"P{n}", *(size + n + month.month for month in months for size in (9000, 20))] for n in range(12)]
        return as_csv(rows, header)

    (table,) = diff(wide(MONTHS[6:12]), wide(MONTHS[6:13])).tables
    assert {each.name: each.compared_with for each in table.measures.fresh} == {"cases_2024_01": 6, "deaths_2024_01": 6}


def test_entities_are_shown_by_name(diff):
    names = {"ABW": "Aruba", "GIB": "Gibraltar", "PER": "Peru"}
    rows = [[code, name, year, year + 0.5] for code, name in names.items() for year in range(2000, 2010)]
    old, new = (
        as_csv([row for row in rows if row[0] != code], ["code", "name", "year", "v"]) for code in ("PER", "GIB")
    )
    entities = diff(old, new).to_json(True)["tables"][0]["entities"]
    assert (entities["columns"], entities["added"], entities["removed"]) == (["code"], ["Peru"], ["Gibraltar"])


def test_the_key_is_what_stays(diff):
    old = [[f"http://town{number}.example", 6000 + number, f"Town {number // 2}", 9.5] for number in range(400)]
    new = [[row[0].replace("http:", "https:"), *row[1:]] for row in old[:153]] + old[153:]
    (table,) = diff(*(as_csv(rows, ["website", "number", "town", "area"]) for rows in (old, new))).tables
    assert (table.key, table.rows.changed) == (("number",), 153)


def test_a_score_is_no_part_of_a_key(diff):
    rows = [
        [DAYS[n // 8], f"Team {n % 4}", f"Team {n % 8 + 4}", n * n % 7 // 3 + n // 4 % 2, n % 2, "Cup"]
        for n in range(200)
    ]
    key = table_of(diff, ["date", "home", "away", "home_score", "away_score", "round"], rows)["key"]
    assert key[0] == "date" and not {"home_score", "away_score"} & set(key)


def test_a_key_that_repeats_in_a_few_rows_is_kept(diff):
    old = [[f"p{number}", number + 0.5] for number in range(300)] + [["p7", 0.25], ["p9", 0.75]]
    new = [["p0", 0.6], *old[1:]]
    comparison = diff(as_csv(old, ["place", "area"]), as_csv(new, ["place", "area"]))
    assert (comparison.tables[0].key, comparison.tables[0].rows.changed, comparison.verdict) == (("place",), 1, "pass")


def test_nested_lists_are_keyed_by_position(diff):
    old, new = ({"places": [{"values": [[7 + n % 5] for n in range(days)]} for _ in range(4)]} for days in (30, 31))
    table = diff(json.dumps(old), json.dumps(new), "data.json").tables[0]
    assert (table.key, table.rows.added) == (("parent position", "position"), 4)


@pytest.mark.parametrize("odd", ["infinity", "-inf", "12025-07-27", "0044-03-15 (BC)"])
def test_a_date_beyond_the_calendar_is_no_period(diff, odd):
    period = table_of(diff, ["date", "value"], [[day, 1.5] for day in [*DAYS, odd]])["period"]
    assert period["new"] == ("2025-07-01", "2025-07-26")
