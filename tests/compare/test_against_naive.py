"""Seeded random tables, compared by us and by the plainest possible diff."""

import csv
import io
import json
import random
from collections import Counter

import pytest

from autoupdate.compare import cancel, cancel_unordered, key_count, relations, rewritten, scans
from autoupdate.tables.engine import Session
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Lines
from tests.compare.samples import counts

AWKWARD = ["", "NA", "01001", "1001", "9007199254740992", "9007199254740993", "a,b", 'say "x"', " x", "é", "1.0", "1"]
HEADER = ["id", "left", "right"]


def versions(chance):
    cells = AWKWARD + ["two\nlines", "two\n1,x,y"] * (chance.random() < 0.3)
    ragged, keys = chance.random() < 0.2, chance.choice([20, 10**6])

    def row():
        width = chance.choice([1, 2, 2, 2, 2, 3]) if ragged else 2
        return [f"k{chance.randrange(keys)}", *chance.choices(cells, k=width)]

    old = [["first", "x", "y"], *(row() for _ in range(chance.randrange(1, 40)))]
    new = list(old)
    for _ in range(chance.randrange(6)):
        at = chance.randrange(1, len(new) + 1)
        key, *rest = chance.choice(new[at : at + 1] or new)
        new[at : at + chance.randrange(2)] = chance.choice([[], [row()], [[key, *row()[1:]]], [[key, *rest]] * 2])
    return old, new[:1] + chance.sample(new[1:], len(new) - 1) if chance.random() < 0.2 else new


def naive(old, new, keyed):
    old, new = ([tuple(row + [""] * (4 - len(row))) for row in rows] for rows in (old, new))
    gone, came = Counter(old) - Counter(new), Counter(new) - Counter(old)
    once = [{key for key, count in Counter(row[0] for row in rows).items() if count == 1} for rows in (old, new)]
    changed = len({row[0] for row in gone} & once[0] & once[1]) if keyed else 0
    return came.total() - changed, gone.total() - changed, changed


def as_csv(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([HEADER, *rows])
    return text.getvalue()


@pytest.mark.parametrize("seed", range(60))
def test_csv(diff, seed, any_size):
    old, new = versions(random.Random(seed))
    comparison = diff(as_csv(old), as_csv(new), key=("id",))
    assert comparison.same == (old == new)
    assert counts(comparison) == naive(old, new, keyed=True)
    assert (comparison.tables[0].rows.old, comparison.tables[0].rows.new) == (len(old), len(new))
    before, after = Counter(row[0] for row in old), Counter(row[0] for row in new)
    has_new_duplicate = any(count > max(1, before[key]) for key, count in after.items())
    assert has_new_duplicate == any(finding.check == "duplicates" for finding in comparison.findings)


@pytest.mark.parametrize("seed", range(200, 230))
def test_large_files_whose_lines_do_not_cancel(diff, seed, monkeypatch):
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    monkeypatch.setattr(relations, "cancel", lambda *_: None)
    old, new = versions(random.Random(seed))[:: random.Random(seed).choice([1, -1])]
    comparison = diff(as_csv(old), as_csv(new), key=("id",))
    assert counts(comparison) == naive(old, new, keyed=True)
    assert (comparison.tables[0].rows.old, comparison.tables[0].rows.new) == (len(old), len(new))


def attempts(monkeypatch, module, name):
    """Keeps lines from cancelling in order. Gives a list of whether each call of this function then succeeded."""
    successes, attempt = [], getattr(module, name)

    def watched(*arguments):
        result = attempt(*arguments)
        successes.append(bool(result))
        return result

    monkeypatch.setattr(relations, "cancel", lambda *_: None)
    monkeypatch.setattr(module, name, watched)
    return successes


@pytest.fixture
def unordered(monkeypatch):
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    monkeypatch.setattr(cancel_unordered, "_GLANCED_AT", 1)
    return attempts(monkeypatch, relations, "cancel_unordered")


@pytest.fixture
def joined_at_once(monkeypatch):
    return attempts(monkeypatch, key_count, "join_rewritten")


def test_a_rewritten_table_is_counted_from_its_join(diff, monkeypatch, joined_at_once):
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    monkeypatch.setattr(key_count, "revised_share", lambda *_: 1)
    for seed in range(400, 440):
        old, new = versions(random.Random(seed))
        new = [[*row[:-1], row[-1] + "!" * (len(row[0]) % 3 > 0)] for row in new]
        comparison = diff(as_csv(old), as_csv(new), key=("id",))
        assert counts(comparison) == naive(old, new, keyed=True), seed
        assert (comparison.tables[0].rows.old, comparison.tables[0].rows.new) == (len(old), len(new)), seed
    assert joined_at_once.count(True) > 3 and False in joined_at_once


def readings(shift, width, places):
    """Most values move by `shift`, and so do the days."""
    header = ["place", "date", *(f"measure {number}" for number in range(width))]
    rows = (
        [f"P{place}", f"2024-01-{day + shift:02}", *[place + day + shift + 0.25 * shift * (place % 9 > 0)] * width]
        for place in places
        for day in range(1, 21)
    )
    return "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))


@pytest.mark.parametrize("settings", [{}, {"key": ("place", "date")}, {"tolerance": 0.006}], ids=str)
@pytest.mark.parametrize("width", [2, 70])
@pytest.mark.parametrize("last_places", [[], [7], [7] * 20], ids=["unique", "repeated", "often repeated"])
def test_a_rewritten_table_gives_the_same_result_at_any_size(
    diff, monkeypatch, joined_at_once, settings, width, last_places
):
    texts = [readings(shift, width, [*range(51), *last_places]) for shift in (0, 1)]
    small = diff(*texts, **settings)
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    assert diff(*texts, **settings) == small
    assert small.tables[0].rows.changed > 400
    assert set(joined_at_once) == {not last_places}


def test_a_rewritten_table_with_more_rows_than_its_start_suggests_loses_none(diff, monkeypatch, joined_at_once):
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    monkeypatch.setattr(rewritten, "BLOCK", 100)
    old, new = ([[f"k{n}", n + shift, "x" * 200 * (n == 0)] for n in range(300)] for shift in (0, 1))
    assert counts(diff(as_csv(old), as_csv(new), key=("id",))) == (0, 0, 300)
    assert joined_at_once == [False]


def test_lines_cancel_in_any_order(diff, unordered):
    for seed in range(300, 340):
        old, new = versions(random.Random(seed))
        new = list({row[0]: row for row in new}.values())
        comparison = diff(as_csv(old), as_csv(new), key=("id",))
        assert counts(comparison) == naive(old, new, keyed=True), seed
        assert (comparison.tables[0].rows.old, comparison.tables[0].rows.new) == (len(old), len(new)), seed
    assert unordered.count(True) > 3 and False in unordered


@pytest.mark.parametrize(
    ("was", "now", "expected", "cancels"),
    [
        ("k1,1,x\n", "k1,2,x\n", (0, 0, 1), True),
        ("k1,1,x\nk1,1,x\n", "", (0, 2, 0), True),
        ("k1,1,x\nk1,1,x\n", "k1,1,x\n", (0, 1, 0), False),
        ("k1,1,x\n" + ",,\n" * 50, "k1,2,x\n" + ",,\n" * 50, (0, 0, 1), False),
        ('k1,1,"a\nk2,1,x\n"\n', "k2,1,x\n", (1, 1, 0), False),
        ("k1,1,x\x01\nk2,1,x\0\n", "k1,1,x\nk2,1,x\n", (0, 0, 2), True),
    ],
    ids=["revised", "twice gone", "twice and once", "blank rows", "a row in a cell", "a control mark"],
)
def test_lines_in_another_order_that_are_not_what_they_seem(diff, unordered, was, now, expected, cancels):
    lines = [f"r{number},{number},x\n" for number in range(60)]
    old = "".join(["id,left,right\n", *lines[:30], was, *lines[30:], "end,1,x\n"])
    new = "".join(["id,left,right\n", *reversed(lines), now, "end,1,x\n"])
    assert counts(diff(old, new, key=("id",))) == expected
    assert unordered == [cancels]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_engine_reads_each_line_whole_wherever_its_buffers_end(save, monkeypatch, line_end):
    monkeypatch.setattr(scans, "_LONGEST_LINE", 100)
    lines = [f"{number},{'x' * (number % 23)}" for number in range(5000)]
    file = Lines(save(line_end.join(["header", *lines, ""])), skipped=1)
    with Session() as session, session.heavy_work(1):
        assert session.all(f"from {scans.line_scan(file)}") == [(line,) for line in lines]


def test_a_key_that_the_sample_does_not_show_is_found_at_any_size(diff, any_size):
    old = [[place, 10_000 + number, number % 7 + 0.5] for place in ("Oslo", "Rome") for number in range(1100)]
    new = [*old[:-1], ["Rome", 11_099, 2.25]]
    comparison = diff(*(as_csv(rows).replace("id,left", "place,id") for rows in (old, new)))
    assert comparison.tables[0].key == ("place", "id")
    assert counts(comparison) == (0, 0, 1)


def wide_csv(rows, delimiter, line_end):
    header = ["place", "date", *(f"measure {number}" for number in range(70))]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=line_end).writerows([header, *rows])
    return text.getvalue()


@pytest.mark.parametrize("key", [(), ("place", "date")])
@pytest.mark.parametrize(
    ("delimiter", "line_end", "place"),
    [(",", "\n", "Oslo"), ("|", "\r\n", ""), ("\t", "\n", "a\tb"), (";", "\n", "a\nb")],
)
def test_a_wide_file_gives_the_same_result_at_any_size(diff, monkeypatch, key, delimiter, line_end, place):
    old = [[name, f"2024-01-{day:02}", *range(day, day + 70)] for name in ("Rome", place) for day in range(1, 20)]
    new = [*old[1:], [place, "2024-01-20", *range(20, 90)]]
    new[5] = [*new[5][:-1], 77]
    texts = [wide_csv(rows, delimiter, line_end) for rows in (old, new)]
    small = diff(*texts, key=key)
    monkeypatch.setattr(relations, "SMALL_BYTES", 0)
    monkeypatch.setattr(relations, "BLOCK", 10)  # So that any quote comes as a surprise.
    assert diff(*texts, key=key) == small
    assert counts(small) == (1, 1, 1)
    assert small.tables[0].period.new == ("2024-01-01", "2024-01-20")


@pytest.mark.parametrize("seed", range(100, 125))
def test_json_with_no_key_given(diff, seed, any_size):
    old, new = ([[*row, ""][:3] for row in rows] for rows in versions(random.Random(seed)))
    texts = [json.dumps([dict(zip(HEADER, row, strict=True)) for row in rows]) for rows in (old, new)]
    added, removed, changed = counts(diff(*texts, "data.json"))
    assert (added + changed, removed + changed, 0) == naive(old, new, keyed=False)
    assert diff(*texts, "data.json", ignore_row_order=True).same == (sorted(old) == sorted(new))


@pytest.mark.parametrize(
    ("every", "padding", "cancels"), [(100, 10, True), (5, 10, False), (5, 2000, True), (1, 2000, False)]
)
def test_cancelling_stops_where_joining_is_quicker(save, monkeypatch, every, padding, cancels):
    monkeypatch.setattr(cancel, "_PATIENCE", 10_000)
    old, new = (
        Lines(save("".join(f"{n},{version * (n % every == 0)},{'x' * padding}\n" for n in range(3000))), delimiter=",")
        for version in (0, 1)
    )
    with Scratch() as scratch:
        assert bool(cancel.cancel(old, new, scratch)) == cancels


@pytest.mark.parametrize("seed", range(20))
def test_cancelling_keeps_the_difference(save, seed, monkeypatch):
    monkeypatch.setattr(cancel, "_BUFFER", 100)
    chance = random.Random(seed)
    old = [b"%d,%s\n" % (chance.randrange(3000), b"x" * chance.randrange(30)) for _ in range(5000)]
    new = list(old)
    for _ in range(30):
        at = chance.randrange(len(new))
        new[at : at + chance.choice([0, 1, 1, 50])] = [b"new%d\n" % chance.random()] * chance.choice([0, 1, 1, 50])
    contents = [b"".join(lines)[: chance.choice([None, -1])] for lines in (old, new)]
    with Scratch() as scratch:
        rest = cancel.cancel(*(Lines(save(content), delimiter=",") for content in contents), scratch)
        gone, came = (Counter(lines.path.read_bytes().splitlines()) for lines in rest)
    before, after = (Counter(content.splitlines()) for content in contents)
    assert (gone - came, came - gone) == (before - after, after - before)
    assert gone.total() < len(old) / 2
