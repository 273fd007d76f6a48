"""`read` and `ignore` through the command line, over several nights."""

import json

from tests.compare.samples import HEADER, ROWS, as_csv, revised, workbook
from tests.sources.outputs import add, failure, run, stored


def book(rows, note):
    return workbook({"Notes": [["about"], [note]], "Data": [["x", "y", "z"], HEADER, *rows]})


def test_a_run_reads_and_ignores_as_told(repo, publisher):
    noisy = [[*row[:2], row[2] * (1 + 1e-13)] for row in ROWS]
    url = publisher.publish("a.xlsx", book(noisy, "Tuesday"))
    add(repo, "a.xlsx", book(ROWS, "Monday"), url=url, read={"sheet": 2, "header_row": 2}, ignore={"tolerance": "1e-9"})
    assert run(repo)["a.xlsx"]["outcome"] == "unchanged"

    publisher.publish("a.xlsx", book(revised(value=24.5), "Wednesday"))
    (table,) = run(repo)["a.xlsx"]["snapshots"][0]["diff"]["tables"]
    assert table["cells_changed_by_column"] == {"value": 1}

    publisher.publish("a.xlsx", workbook({"Notes": [["about"], ["Thursday"]]}))
    assert "read.sheet" in failure(run(repo, status=1)["a.xlsx"])


def test_diff_takes_the_same_as_flags(repo, save):
    old, new = (save(as_csv(rows, None, "~").encode("utf-16")) for rows in (ROWS, revised(value=24.5)))
    flags = ["--format", "tsv", "--delimiter", "~", "--encoding", "utf-16", "--header-rows", "0", "--footer-rows", "1"]
    (table,) = json.loads(repo.cli("diff", old, new, "--json", *flags).stdout)["tables"]
    assert (table["rows"]["new"], table["cells_changed_by_column"]) == (len(ROWS) - 1, {"column 3": 1})
    assert "Choose from parquet" in repo.cli("diff", old, new, "--format", "nope", status=2).stderr


def test_put_with_any_columns_replaces_an_appending_snapshot(repo, save):
    add(repo, "d.csv", "id,name\n1,a\n", manual=True, mode="append", key={"d.csv": ["id"]})
    repo.push()

    def put(content, *flags, status=0):
        return repo.run("d.csv", save(content), "--push", *flags, command="put", status=status)["d.csv"]

    assert stored(repo, put("id,name\n2,b\n")) == b"id,name\n1,a\n2,b\n"
    assert "--any-columns" in failure(put("id,title\n3,c\n", status=1))
    assert stored(repo, put("id,title\n3,c\n", "--any-columns")) == b"id,title\n3,c\n"
