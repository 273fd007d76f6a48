"""`diff --changes` writes every changed row."""

import csv
import io
import json
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

from autoupdate.cli import main
from tests.compare.samples import ROWS, as_csv, revised, zipped


@pytest.fixture
def export(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)

    def run(old, new, target="changes.csv", *flags, suffix="csv"):
        paths = [str(save(content, Path(f"{name}.{suffix}"))) for name, content in (("old", old), ("new", new))]
        return CliRunner().invoke(main, ["diff", *paths, "--changes", target, *flags])

    return run


def written():
    with Path("changes.csv").open(newline="") as file:
        return list(csv.reader(file))


def test_old_stands_beside_new(export, any_size):
    done = export(as_csv(), as_csv([*revised()[1:], ["Land F", 2020, "007"]]), "changes.csv", "--json")
    assert json.loads(done.stdout)["verdict"] and "Wrote 3 changed rows" in done.stderr
    assert written() == [
        ["change", "country", "year", "value (old)", "value (new)"],
        ["removed", "Land A", "2020", "20.5", ""],
        ["revised", "Land A", "2023", "23.5", "999.5"],
        ["added", "Land F", "2020", "", "007"],
    ]


def test_parquet_has_every_row_of_a_wide_table(export):
    header = ["id", *(f"m{column}" for column in range(70))]
    old, new = ([[f"r{row}", *[0.5] * 69, row + step] for row in range(6000)] for step in (0.5, 1.5))
    export(as_csv(old, header), as_csv(new, header), "it's [1].parquet")
    Path("it's [1].parquet").rename("plain.parquet")
    query = """select count(*), sum("m69 (new)"::double - "m69 (old)"::double) from 'plain.parquet'"""
    assert duckdb.sql(query).fetchall() == [(6000, 6000)]


def test_names_and_cells_stay_as_they_are(export):
    def content(last):
        rows = [
            ["change", 'a"); --', "A", "a"],
            *([f"k{row}", "x", "y", "z"] for row in range(5)),
            ["k9", "", "y", last],
        ]
        csv.writer(out := io.StringIO()).writerows(rows)
        return out.getvalue()

    export(content("z"), content('two\n"lines", é'))
    header, row = written()
    assert header[:4] == ["change", "change_", 'a"); -- (old)', 'a"); -- (new)'] and len(set(header)) == 8
    assert row == ["revised", "k9", "", "", "y", "y", "z", 'two\n"lines", é']


def test_rows_with_no_key_are_removed_and_added(export):
    export("a,b\nx,1\nx,1\nx,2\n", "a,b\nx,1\nx,3\nx,3\n")
    assert sorted(written()[1:]) == [
        ["added", "", "x", "", "3"],
        ["added", "", "x", "", "3"],
        ["removed", "x", "", "1", ""],
        ["removed", "x", "", "2", ""],
    ]


def test_several_tables_share_one_file(export):
    new = {"a.csv": as_csv(revised()), "b.csv": as_csv(ROWS[:2])}
    export(zipped({"a.csv": as_csv()}), zipped(new), suffix="zip")
    assert [row[:2] for row in written()] == [["table", "change"], ["a.csv", "revised"], *[["b.csv", "added"]] * 2]


def test_with_no_change_there_is_only_a_header(export):
    Path("changes.csv").write_text("stale")
    assert export(as_csv(), as_csv()).exit_code == 0
    assert written() == [["change"]]


@pytest.mark.parametrize(
    ("target", "said"),
    [("changes.xlsx", "End it in .csv"), ("new.csv", "would overwrite new.csv"), ("no/changes.csv", "Can't write")],
)
def test_a_bad_target_is_refused_and_nothing_is_lost(export, target, said):
    done = export(as_csv(), as_csv(revised()), target)
    assert done.exit_code == 2 and said in done.output
    assert Path("new.csv").read_text() == as_csv(revised())
