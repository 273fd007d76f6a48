"""The story's sentences, the choice of examples and of charts, on small made-up tables."""

import json
import re
from copy import replace

import pytest

from autoupdate.checks.check import Judging
from autoupdate.checks.verdict import assess
from autoupdate.compare.privacy import shown
from autoupdate.compare.story import tell, tell_all
from autoupdate.compare.wanted import ChartChoice, Wanted
from autoupdate.report import diff_markdown, diff_words
from autoupdate.report.diff_chart import few_charts
from tests.compare.samples import HEADER, as_csv

LANDS = ["Chad", "Fiji", "Iran", "Laos", "Mali", "Oman", "Peru", "Togo", "Cuba", "Niue"]


def panel(years=range(2001, 2011), lands=LANDS, change=lambda land, year, value: value):
    return [
        [land, year, change(land, year, 1000 * (LANDS.index(land) + 1) + year % 100)]
        for land in lands
        for year in years
    ]


def details(comparison):
    return diff_markdown.details(comparison, True, 60_000)


def chart(comparison):
    """The first one's caption, labels and lines."""
    caption, text = few_charts([("data", comparison)])[0].split(":", 1)
    return caption, *(json.loads(values) for values in re.findall(r"(?:x-axis|line) (\[.*\])", text))


def test_the_story_of_a_new_edition(diff, any_size):
    def change(land, _year, value):
        return value * 6 if land == "Laos" else round(value * 1.007, 3)

    comparison = diff(as_csv(panel()), as_csv(panel(range(2001, 2015), LANDS[:8], change)))
    assert tell(comparison) == [
        "Adds 2011 to 2014 for 8 countries.",
        "“Cuba” and “Niue” are gone, with 20 rows.",
        "Revises 80 of 100 earlier rows (80%), dated 2001 to 2010, in “value”, typically by 0.7%.",
        "The largest move is “value” for “Laos, 2010”, from 4010 to 24060 (+500%).",
        "“value” for “Laos” moves in most periods, typically by +500%.",
    ]
    assert comparison.to_json(False)["story"] == [
        "Adds 4 years for 8 countries.",
        "2 countries are gone, with 20 rows.",
        "Revises 80 of 100 earlier rows (80%), in “value”.",
    ]
    assert "| Removed | `Cuba; Niue` | 2001 to 2010 | 2 | 20 |" in details(comparison)
    assert details(comparison).count("`Laos, ") == 2


@pytest.mark.parametrize(
    ("new", "story"),
    [
        (panel(lands=LANDS[:5]), "“Cuba”, “Niue”, “Oman”, “Peru” and “Togo” are gone, with 50 rows."),
        (panel(range(2002, 2012)), "Adds 2011 for 10 countries. Drops its 10 oldest rows, and now begins with 2002."),
        (panel(range(2001, 2009)), "Removes 20 rows, and now ends with 2008 instead of 2010."),
        (panel(range(2000, 2011)), "Adds 10 rows, dated 2000."),
        ([*panel(), ["Cook", 2009, 5], ["Cook", 2010, 6]], "Adds 2 rows, dated 2009 to 2010; “Cook” is new."),
        ([*panel(), ["Cook", 2011, 5]], "Adds 2011 for 1 country. “Cook” is new."),
        (panel()[:4] + panel()[5:], "Removes 1 row, dated 2005."),
        (panel()[::-1], "Only the order of the rows changed."),
    ],
)
def test_gains_and_losses(diff, new, story):
    assert " ".join(tell(diff(as_csv(panel()), as_csv(new)))) == story


def test_the_usual_share_is_told_with_revisions(diff):
    comparison = diff(as_csv(panel()), as_csv(panel(change=lambda land, year, value: value + 1)))
    assert tell(replace(comparison, usual_revised_share=0.042))[-1].endswith("revises at most 5% of its rows.")


def test_codes_are_shown_with_their_names(diff):
    def content(rows):
        return as_csv(
            [[land[:3].upper(), year, value, land] for land, year, value in rows], ["code", *HEADER[1:], "name"]
        )

    new = panel(lands=LANDS[1:], change=lambda land, year, value: value + (land == "Peru" and year == 2003))
    story = " ".join(tell(diff(content(panel()), content(new), key=("code", "year"))))
    assert "“Chad” is gone" in story and "“value” for “Peru (PER), 2003” goes from 7003 to 7004" in story


def test_many_tables_share_five_sentences_and_none_is_told_by_halves(diff):
    old = {f"{number}.csv": as_csv(panel()) for number in range(7)}
    new = dict.fromkeys(old, as_csv(panel(range(2002, 2012))))
    story = tell(diff(old, new, "data"))
    assert len(story) == 5 and story[-1] == "The details have 3 more tables or files."
    assert story[0] == "“0.csv”: drops its 10 oldest rows, and now begins with 2002; it also adds 10 rows."


def test_in_a_group_what_is_held_comes_first(diff):
    clean, held = (diff(as_csv(panel()), as_csv(new)) for new in (panel(range(2001, 2012)), panel(lands=LANDS[1:8])))
    assert tell_all([("a.csv", clean), ("b.csv", held)]) == [
        "“b.csv”: “Chad”, “Cuba” and “Niue” are gone, with 30 rows.",
        "“a.csv”: adds 2011 for 10 countries.",
    ]


def test_the_largest_revision_of_184_columns_and_not_that_of_a_base_near_zero(diff):
    header = ["id", *(f"m{column}" for column in range(184))]
    old = [[f"r{row}", *(500.5 + row + column for column in range(184))] for row in range(30)]
    new = [[row[0], *(value + 0.25 for value in row[1:150]), *row[150:]] for row in old]
    for row in range(12):
        old[row][1], new[row][1] = 0.001, 0.05
    new[20][184] = old[20][184] * 1.5
    comparison = diff(as_csv(old, header), as_csv(new, header))
    assert tell(comparison)[1] == "The largest move is “m183” for “r20”, from 703.5 to 1055.25 (+50%)."
    assert "| `m183` | 1 | 50% | +50% |" in details(comparison)


def test_added_rows_lead_with_the_key_and_the_measurement(diff):
    header = ["id", *(f"note {number}" for number in range(9)), "amount"]
    rows = [[f"r{row}", *["same"] * 9, row + 0.5] for row in range(21)]
    text = details(diff(as_csv(rows[:20], header), as_csv(rows, header)))
    assert "| `r20` | `20.5` | `same` |" in text
    assert "Columns left out: `note 6`, `note 7`, `note 8`." in text


@pytest.mark.parametrize("to_long", [True, False])
def test_a_reshaped_table_says_that_rows_cannot_be_compared(diff, to_long):
    wide = as_csv([[land, *(row[2] for row in panel(lands=[land]))] for land in LANDS], ["country", *range(2001, 2011)])
    comparison = diff(wide, as_csv(panel())) if to_long else diff(as_csv(panel()), wide)
    assert "so the rows can't be compared." in " ".join(tell(comparison))
    assert "removed" not in details(comparison) and not re.search(r"\d rows?\b", diff_words.summary(comparison))


def test_a_renamed_column_is_told_with_its_revisions(diff):
    new = as_csv(panel(change=lambda land, year, value: value * 100), ["country", "year", "amount"])
    renaming, revision, *_ = tell(diff(as_csv(panel()), new))
    assert renaming == "Renames the column “value” to “amount”."
    assert revision.startswith("Revises all 100 earlier rows") and revision.endswith("typically by 9,900%.")


def test_a_first_version_shows_its_shape_and_some_rows(diff, any_size):
    comparison = diff(None, as_csv(panel()))
    assert tell(comparison) == [
        "This is the first version, with 100 rows in 3 columns.",
        "It covers 2001 to 2010 for 10 countries.",
        "Rows are told apart by “country” and “year”.",
    ]
    assert "| `Chad` | `2001` | `1001` |" in details(comparison)
    assert not re.search(
        "Chad|2001|countr", json.dumps(comparison.to_json(False)) + str(tell(shown(comparison, False)))
    )


def test_a_first_version_names_rows_that_are_longer_than_the_header(diff):
    rows = panel()
    rows[50] = [*rows[50], "more", "still more"]
    assert "The header has 3 names, too few for 1 row." in tell(diff(None, as_csv(rows)))


@pytest.mark.parametrize(
    ("name", "rearrange", "first", "line"),
    [
        ("row", list, 2, 'ignore: {columns: ["row"]}'),
        ("id", list, 2, 'ignore: {columns: ["id"]}'),
        ("id", list, 501, 'ignore: {columns: ["id"]}'),
        ("id", reversed, 1, 'ignore: {columns: ["id"], row_order: true}'),
        ("id", lambda rows: [rows[0], *rows[:0:-1]], 1, 'ignore: {columns: ["id"], row_order: true}'),
        ("id", lambda rows: panel(change=lambda land, year, value: value + 1), 2, ""),
    ],
)
def test_a_renumbered_row_id_gets_the_ignore_line(diff, name, rearrange, first, line):
    def numbered(rows, start):
        return as_csv([[number, *row] for number, row in enumerate(rows, start)], [name, *HEADER])

    assert diff(numbered(panel(), 1), numbered(rearrange(panel()), first)).ignore == line


@pytest.mark.parametrize("spelling", ["{m:02}/26/{y}", "{y}M{m:02}", "{y}-{m:02}"])
def test_the_chart_of_a_new_month_shows_it(diff, spelling):
    rows = [[spelling.format(y=1990 + month // 12, m=month % 12 + 1), 300 + month] for month in range(400)]
    new = [[rows[0][0], 300.01], *rows[1:]]
    _, labels, after, before = chart(diff(as_csv(rows[:-1], ["date", "ppm"]), as_csv(new, ["date", "ppm"])))
    assert labels[-1].startswith("2023-04") and labels == sorted(labels)
    assert (after, before) == (list(range(692, 700)), list(range(692, 699)))


def test_the_chart_keeps_an_old_revision_and_the_new_period(diff):
    rows = [[1800 + year, 500 + year] for year in range(200)]
    new = [*rows[:31], [1831, 2000], *rows[32:]]
    _, labels, after, before = chart(diff(as_csv(rows[:-1], HEADER[1:]), as_csv(new, HEADER[1:])))
    assert (after[labels.index("1831")], labels[-1], len(before)) == (2000, "1999", len(after) - 1)


def test_the_chart_is_of_the_series_that_was_flagged(diff):
    def content(years):
        rows = [[*row, row[2], row[2], row[2], row[2], row[2]] for row in panel(years)]
        for row in rows:
            row[7] *= 1000 if row[:2] == ["Iran", 2011] else 1
        return as_csv(rows, [*HEADER, *"abcde"])

    comparison = diff(content(range(2001, 2011)), content(range(2001, 2012)))
    assert chart(comparison)[0] == "`e` for `Iran` by `year`"
    assert len(few_charts([("data", comparison)])) == 1


def test_periods_as_columns_are_told_and_drawn(diff):
    def content(days):
        rows = [[land, *(100 * place + day for day in range(1, days))] for place, land in enumerate(LANDS, 1)]
        return as_csv(rows, ["country", *(f"3/{day}/20" for day in range(1, days))])

    comparison = diff(content(20), content(21))
    assert tell(comparison) == ["Adds 2020-03-20, in 1 new column."]
    caption, labels, after, before = chart(comparison)
    assert (caption, labels[-1], after[-1], before[-1]) == ("Values for `Niue`", "2020-03-20", 1020, 1019)


def test_several_files_get_three_charts_and_the_flagged_one_first(diff):
    old = {f"{number}.csv": as_csv(panel()) for number in range(5)}
    new = dict.fromkeys(old, as_csv(panel(range(2001, 2012))))
    new["4.csv"] = as_csv(panel(change=lambda land, year, value: value * 100))
    charts = few_charts([("data", diff(old, new, "data"))])
    assert len(charts) == 3 and "in `4.csv`" in charts[0]


@pytest.mark.parametrize(
    ("choice", "caption"),
    [
        (ChartChoice(y=("other",)), "`other` for `Niue` by `year`"),
        (ChartChoice(by=()), "The mean of `value` by `year`"),
        (ChartChoice("country", ("value",), ()), "The mean of `value` by `country`"),
        (ChartChoice(y=("nope",)), "`value` for `Niue` by `year`"),
    ],
)
def test_the_chart_setting(save, choice, caption):
    def content(rows):
        return save(as_csv([[*row, row[2] % 7 + 100] for row in rows], [*HEADER, "other"]))

    new = panel(range(2001, 2012), change=lambda land, year, value: value + 7000 * (land == "Niue"))
    comparison = assess(content(panel()), content(new), "data.csv", Judging(), Wanted(chart_choice=choice))
    assert chart(comparison)[0] == caption
    assert ("both versions must have `nope`" in details(comparison)) == ("nope" in choice.y)
