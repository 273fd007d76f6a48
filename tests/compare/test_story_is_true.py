"""Each sentence on real data is checked by a calculation in plain Python. A sentence that none covers fails."""

import re
import tarfile
from collections import Counter
from contextlib import suppress
from datetime import datetime
from math import isclose
from statistics import median

import pytest

from autoupdate.checks.check import Judging
from autoupdate.checks.verdict import assess
from autoupdate.compare.sentences import of_table
from autoupdate.tables.read import files_in, read
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch

PERIOD = r"\d{4}[-\w:]*"
STRETCH = rf"({PERIOD}(?: to {PERIOD})?)"
COUNT = r"([\d,]+)"


def rows_by_table(path):
    with Scratch() as scratch:
        (file,) = files_in(path, path.name, Rules(), scratch).values()
        return {
            table.name: [dict(zip(table.columns, (cell or None for cell in row), strict=False)) for row in table.rows()]
            for table in read(file).tables
        }


def number(text):
    with suppress(ValueError):
        return float(re.sub("[,%]", "", text or "").replace("−", "-"))
    return None


def is_about(text, value):
    """Whether a percentage with two figures stands for this share."""
    return abs(value) < 0.0001 if text.startswith("under") else isclose(number(text) / 100, value, rel_tol=0.051)


class Facts:
    """What changed, given only which columns are the key, the period and the entities."""

    def __init__(self, table, old, new):
        old = [row | {now: row[was] for was, now in table.renamed} for row in old]
        self.table, self.old, self.new = table, old, new
        before, after = ({self.key(row): row for row in rows} for rows in (old, new))
        was, now = (Counter(map(self.key, rows)) for rows in (old, new))
        self.added = [after[key] for key in (now - was).elements()]
        self.removed = [before[key] for key in (was - now).elements()]
        pairs = [(before[key], after[key]) for key in before if key in after]
        self.cells = {name: [(a, b) for a, b in pairs if a[name] != b[name]] for name in table.columns}
        self.cells = {name: cells for name, cells in self.cells.items() if cells}
        self.revised = list({self.key(b): b for cells in self.cells.values() for _, b in cells}.values())

    def key(self, row):
        return tuple(row[name] for name in self.table.key or self.table.columns)

    def entities(self, rows):
        return {tuple(row[name] for name in self.table.entities.columns) for row in rows}

    def period(self, row):
        text = "-".join(row[name] for name in self.table.period.columns)
        for spelling in ("%Y-%m-%d", "%m/%d/%Y"):
            with suppress(ValueError):
                return datetime.strptime(text, spelling).date().isoformat()
        return re.sub(r"W(\d)$", r"W0\1", text)

    def stretch(self, rows):
        periods = sorted(map(self.period, rows))
        return " to ".join(dict.fromkeys([periods[0], periods[-1]]))

    def later(self):
        last = max(map(self.period, self.old))
        return [row for row in self.new if self.period(row) > last]

    def changes(self, name, test=lambda row: True):
        pairs = [(number(a[name]), number(b[name])) for a, b in self.cells[name] if test(b)]
        return [(new - old) / abs(old) for old, new in pairs if old and new is not None and old != new]

    def medians(self, names):
        measured = (self.changes(name) for name in names if name in self.table.measurements)
        return sorted(median(map(abs, changes)) for changes in measured if changes)

    def are_named(self, text, rows):
        """Whether each quoted name is that of one of these rows."""
        return all(any(is_called(name, row) for row in rows) for name in re.findall("“([^”]*)”", text))


def is_called(name, row):
    cells = " ".join(filter(None, row.values()))
    return all(word in cells for word in re.findall(r"\w+", re.sub(rf"(^|, ){PERIOD}$", "", name)))


def adds_periods(facts, stretch, entities, rows):
    later = facts.later()
    assert stretch == facts.stretch(later)
    assert not entities or number(entities) == len(facts.entities(later))
    assert not rows or number(rows) == len(later)


def adds_rows(facts, count, earlier, stretch, names):
    assert number(count) == len(facts.added) - (len(facts.later()) if earlier else 0)
    assert not stretch or stretch == facts.stretch(facts.added)
    are_new(facts, names or "")


def are_new(facts, names):
    known = names and facts.entities(facts.old)
    assert not names or facts.are_named(names, [row for row in facts.added if not facts.entities([row]) <= known])


def removes_rows(facts, count, stretch, names):
    assert number(count) == len(facts.removed)
    assert not stretch or stretch == facts.stretch(facts.removed)
    assert facts.are_named((names or "").partition(" gone from ")[0], facts.removed)


def ends_earlier(facts, count, now, was):
    assert number(count) == len(facts.removed)
    assert (now, was) == (max(map(facts.period, facts.new)), max(map(facts.period, facts.old)))


def are_gone(facts, names, column, count):
    gone = set(re.findall("“([^”]*)”", names))
    assert gone <= {row[column] for row in facts.old} - {row[column] for row in facts.new}
    assert number(count) == len(facts.removed) == sum(row[column] in gone for row in facts.old)


def drops_oldest(facts, count, start):
    assert start == min(map(facts.period, facts.new))
    assert number(count or "1") == len(facts.removed) == sum(facts.period(row) < start for row in facts.old)


def adds_and_removes(facts, added, removed):
    assert (number(added), number(removed), facts.table.key) == (len(facts.added), len(facts.removed), ())


def revises(facts, count, total, share, stretch, columns):
    assert (number(count or total), number(total)) == (len(facts.revised), len(facts.old))
    assert not share or share == "over 99%" or is_about(share, len(facts.revised) / len(facts.old))
    assert not stretch or stretch == facts.stretch(facts.revised)
    if counts := re.findall(r"“([^”]*)” in ([\d,]*\d)(?: \(typically by (.*?)\))?", columns):
        assert {name: number(cells) for name, cells, _ in counts} == {n: len(c) for n, c in facts.cells.items()}
        assert all(is_about(typical, facts.medians([name])[0]) for name, _, typical in counts if typical)
        return
    if many := re.match(rf", in {COUNT} columns", columns):
        assert number(many[1]) == len(facts.cells)
    else:
        assert set(re.findall("“([^”]*)”", columns)) == set(facts.cells)
    if typical := re.search(r"typically by (.*?)( or less)?$", columns):
        moved = [column.name for column in facts.table.moved if column.median_change is not None]
        medians, ends = facts.medians(moved), typical[1].split(" to ")
        assert is_about(ends[-1], medians[-1]) and (typical[2] or is_about(ends[0], medians[0]))


def cell_goes(facts, is_largest, column, row, old, new, change):
    def is_written(cell, text):
        return (cell or "empty").startswith(text.strip("“”").removesuffix("…"))

    found = [(a, b) for a, b in facts.cells[column] if is_written(a[column], old) and is_written(b[column], new)]
    assert any(is_called(row, b) for _, b in found)
    if facts.table.period and facts.table.period.is_series:
        assert any(row.endswith(facts.period(b)) for _, b in found)
    assert not change or is_about(change, (number(new) - number(old)) / abs(number(old)))
    if is_largest and change:  # No other cell of the column moved further from a base as large.
        base, size = abs(number(old)), abs(number(new) - number(old))
        for a, b in facts.cells[column]:
            was, now = number(a[column]), number(b[column])
            if was is not None and now is not None and min(abs(was), abs(now)) <= min(base, abs(number(new))):
                assert abs(now - was) <= size * 1.000001


def shifts(facts, column, name, typical):
    def is_it(row):
        return all(part in row.values() for part in name.split(", ")) or name in row.values()

    large = [change for change in facts.changes(column, is_it) if abs(change) > 0.09]
    assert len(large) >= sum(map(is_it, facts.old)) / 2
    assert isclose(number(typical) / 100, median(large), rel_tol=0.15)


def columns_change(facts, text):
    old = {name for row in facts.old[:1] for name in row} - {now for _, now in facts.table.renamed}
    new = set(facts.new[0])
    assert set(re.findall("“([^”]*)”", text)) <= old ^ new


def first_version(facts, rows, columns):
    assert (number(rows), number(columns)) == (len(facts.new), len(facts.new[0]))


def covers(facts, stretch, entities=None):
    dated = [row for row in facts.new if all(row[name] for name in facts.table.period.columns)]
    assert [end[:10] for end in stretch.split(" to ")] == [end[:10] for end in facts.stretch(dated).split(" to ")]
    assert not entities or number(entities) == len(facts.entities(facts.new))


def told_apart(facts, names):
    assert re.findall("“([^”]*)”", names) == list(facts.table.key)
    assert len(set(map(facts.key, facts.new))) >= 0.98 * len({tuple(row.values()) for row in facts.new})


CHECKS = {
    rf"Adds {STRETCH}(?: for {COUNT} \w+|, in {COUNT} rows)?": adds_periods,
    rf"Adds {COUNT} rows?( to earlier periods)?(?:, dated {STRETCH})?([:;] .*)?": adds_rows,
    r"(“.*) (?:is|are) new": are_new,
    rf"Removes (?:all )?{COUNT} rows?(?:, dated {STRETCH})?([:;] .*)?": removes_rows,
    rf"(“.*) (?:is|are) gone from “(.*)”, with {COUNT} rows": are_gone,
    rf"Removes {COUNT} rows?, and now ends with ({PERIOD}) instead of ({PERIOD})": ends_earlier,
    rf"Drops its (?:{COUNT} )?oldest rows?, and now begins with ({PERIOD})": drops_oldest,
    rf"Adds {COUNT} rows? and removes {COUNT}; no key .*": adds_and_removes,
    rf"Revises (?:{COUNT} of|all) {COUNT} earlier rows(?: \((.*?)\))?(?:, dated {STRETCH})?((?::|, in) .*)": revises,
    r"(The largest move is )?(?:For example, )?“(.*?)” for “(.*?)”(?:,| goes) from (“.*”|\S+) to (“.*”|\S+)"
    r"(?: \((.*)\))?": cell_goes,
    r"“(.*)” for “(.*)” moves in most periods, typically by (.*)": shifts,
    r"((?:Adds|Removes|Renames) the column.*)": columns_change,
    rf"This is the first version, with {COUNT} rows? in {COUNT} columns?": first_version,
    rf"(?:It covers|The dates in .* cover) {STRETCH}(?: for {COUNT} \w+)?": covers,
    r"Rows are told apart by (.*)": told_apart,
}


def check_story(old, new):
    """Returns how many sentences it checked."""
    comparison = assess(old, new, new.name, Judging())
    before, after = rows_by_table(old) if old else {}, rows_by_table(new)
    checked = 0
    for table in () if comparison.same else comparison.tables:
        name = table.name if table.name in after else next(iter(after))
        facts = Facts(table, before.get(name, []), after[name])
        for sentence in of_table(table, comparison.first, None):
            text = sentence.text.removesuffix(".")
            fitting = [(check, found) for pattern, check in CHECKS.items() if (found := re.fullmatch(pattern, text))]
            assert fitting, f"Nothing checks this: {text}"
            print(new.name, text)
            fitting[0][0](facts, *fitting[0][1].groups())
            checked += 1
    return checked


def test_pairs(outside_data):
    folders = sorted(outside_data.glob("pairs/*/"))
    assert sum(check_story(*folder.glob("old.*"), *folder.glob("new.*")) for folder in folders) >= len(folders)


@pytest.mark.slow
def test_histories(outside_data, tmp_path):
    """The first version of each, and three updates from all over it."""
    archives = sorted(outside_data.glob("histories/*.tar.xz"))
    assert archives
    for path in archives:
        (folder := tmp_path / path.name).mkdir()
        with tarfile.open(path) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (folder / member.name.rpartition("/")[2]).write_bytes(archive.extractfile(member).read())
        versions = sorted(folder.iterdir())
        steps = range(2, len(versions), len(versions) // 3 + 1)
        assert check_story(None, versions[0])
        assert sum(check_story(versions[step - 1], versions[step]) for step in steps)
