"""Input past a limit is refused, and nothing reaches outside its folder."""

import gc
import gzip
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import tracemalloc
import zipfile

import pytest

from autoupdate.compare.comparison import compare
from autoupdate.tables.rules import Rules
from benchmarks.measure import measure
from tests.compare.samples import as_csv, as_json, as_parquet, as_xlsx, reasons, revised, workbook, zipped

ZEROS = b"0" * 2000


@pytest.mark.parametrize(
    ("variable", "name", "content"),
    [
        ("MAX_UNPACKED_BYTES", "data.gz", gzip.compress(ZEROS)),
        ("MAX_UNPACKED_BYTES", "data.zip", zipped({"a": ZEROS})),
        ("MAX_UNPACKED_BYTES", "data.zip", zipped({f"{n}.gz": gzip.compress(ZEROS[:600]) for n in range(2)})),
        ("MAX_UNPACKED_BYTES", "data.xlsx", workbook({"Data": [["a"], [1]]})),
        ("MAX_ARCHIVE_MEMBERS", "data.zip", zipped({str(n): "x" for n in range(1001)})),
        ("MAX_ARCHIVE_MEMBERS", "data", {str(n): "x" for n in range(1001)}),
    ],
    ids=range(6),
)
def test_past_a_limit(diff, monkeypatch, variable, name, content):
    monkeypatch.setenv(f"AUTOUPDATE_{variable}", "1000")
    (finding,) = diff(None, content, name).findings
    assert (finding.verdict, finding.check) == ("fail", "limit")
    assert variable in finding.message


def test_archives_nested_too_deep(diff):
    content = b"x"
    for depth in range(12):
        content = zipped({"inner.zip" if depth else "file": content})
    assert reasons(diff(None, content, "data.zip")) == [("fail", "limit")]


@pytest.mark.parametrize("corner", [(1_000_000, 16_000), (1_040_000, 95)])
def test_a_sheet_with_a_cell_in_the_far_corner(diff, corner):
    content = workbook({"Data": [["a"], [1]]}, lambda book: book["Data"].cell(*corner, "x"))
    assert reasons(diff(None, content, "data.xlsx")) == [("fail", "limit")]
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        modest = {part: re.sub(rb"<dimension [^>]*>", b"", book.read(part)) for part in book.namelist()}
    assert reasons(diff(None, zipped(modest), "data.xlsx")) == [("fail", "limit")]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["record.json", "cells.csv"])
def test_one_large_record_and_large_cells_fit_in_memory(tmp_path, name):
    for version in "12":
        if name == "record.json":
            points = [{"time": f"t{number}", "value": number, "note": "x" * 25} for number in range(500_000)]
            content = json.dumps({"series": [{"id": "a", "data": [*points, {"time": "last", "value": int(version)}]}]})
        else:
            content = as_csv([[f"r{number}", "x" * 3_000_000] for number in range(40)] + [["last", version]], "ab")
        (tmp_path / f"{version}{name}").write_text(content)
    timing = measure([sys.executable, "-m", "autoupdate", "diff", "--json", *sorted(tmp_path.iterdir())])
    assert json.loads(timing.stdout)["tables"][0]["rows"]["changed"] == 1
    assert timing.peak_mb < 800


@pytest.mark.slow
def test_a_csv_file_that_is_one_endless_line(diff):
    assert reasons(diff(None, gzip.compress(b"a," * (1 << 25), 1), "data.csv.gz")) == [("fail", "unreadable")]


def test_member_names_never_become_paths(diff, tmp_path, monkeypatch):
    scratch = tmp_path / "deep" / "scratch"
    scratch.mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    content = zipped({"../../escaped.csv": as_csv(), f"{tmp_path}/absolute.csv": as_csv()})
    assert len(diff(None, content, "data.zip").tables) == 2
    assert not list(tmp_path.rglob("*.csv"))
    assert not [path for path in scratch.iterdir() if "spill" not in path.name]


@pytest.mark.parametrize("target", ["outside.csv", ".", "nowhere"])
def test_a_link_out_of_the_folder_fails(save, tmp_path, target):
    (tmp_path / "outside.csv").write_text(as_csv())
    folder = save({"a.csv": as_csv()})
    (folder / "link.csv").symlink_to(tmp_path / target)
    comparison = compare(None, folder, "data", Rules())
    assert (comparison.verdict, comparison.tables) == ("fail", ())


def test_a_pipe_in_the_folder_fails(save):
    folder = save({"a.csv": as_csv()})
    os.mkfifo(folder / "pipe")
    assert compare(None, folder, "data", Rules()).verdict == "fail"


def test_paths_are_not_globs(save, tmp_path):
    save(as_csv([]), tmp_path / "a=1" / "old1")
    old, new = save(as_csv(), tmp_path / "a=1" / "old[1]"), save(as_csv(revised()), tmp_path / "it's*")
    assert compare(old, new, "data.csv", Rules()).tables[0].rows.changed == 1


@pytest.mark.slow
def test_a_huge_file_of_unknown_type_takes_little_memory(tmp_path):
    for name, size in (("old.bin", 4 << 30), ("new.bin", 5 << 30)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    timing = measure([sys.executable, "-m", "autoupdate", "diff", tmp_path / "old.bin", tmp_path / "new.bin"])
    assert "compared by bytes" in timing.stdout
    assert timing.peak_mb < 100


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_bomb_is_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "old.csv").write_text(as_csv())
    (tmp_path / "new.csv.gz").write_bytes(gzip.compress(b"0" * (1 << 24)) * 1000)
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 200000; exec "$0" -m autoupdate diff old.csv new.csv.gz', sys.executable],
        cwd=tmp_path,
        env={**os.environ, "AUTOUPDATE_MAX_UNPACKED_BYTES": str(300 << 20)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "over the limit" in done.stdout


@pytest.mark.parametrize(
    ("name", "write"), [("d.csv", as_csv), ("d.json", as_json), ("d.parquet", as_parquet), ("d.xlsx", as_xlsx)]
)
def test_a_comparison_frees_its_rows_without_the_garbage_collector(save, name, write):
    """The command collects rarely, so rows in a reference cycle would pile up over a busy day."""
    rows = [(number, f"row {number}", number + 0.5) for number in range(1000)]
    old, new = save(write(rows)), save(write(revised(rows)))
    compare(old, new, name, Rules())  # Imports and caches.
    gc.disable()
    tracemalloc.start()
    try:
        assert compare(old, new, name, Rules()).tables[0].rows.changed == 1
        assert tracemalloc.get_traced_memory()[0] < 200_000
    finally:
        tracemalloc.stop()
        gc.enable()
