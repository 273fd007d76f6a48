import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from autoupdate.cli import main
from tests.compare.samples import ROWS, as_csv, as_parquet, revised


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in {"old": ROWS, "new": revised(), "short": ROWS[9:], "none": []}.items():
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
    return lambda line: CliRunner().invoke(main, ["diff", *line.split()], catch_exceptions=False)


def test_json(run):
    result = json.loads(run("old.csv new.csv --key year,country --json").stdout)
    assert (result["same"], result["verdict"], result["findings"]) == (False, "pass", [])
    assert result["tables"][0]["key"] == ["year", "country"]
    assert result["tables"][0]["rows"] == {"old": 20, "new": 20, "added": 0, "removed": 0, "changed": 1}


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("old.csv new.csv", 0, "999.5"),
        ("old.csv short.csv", 0, "HOLD"),
        ("old.csv short.csv --allow row_loss", 0, "HOLD"),
        ("old.csv short.csv --allow row_loss --allow coverage", 0, "PASS"),
        ("old.csv new.csv --ignore-column value", 0, "no change"),
        ("old.csv none.csv", 1, "FAIL"),
        ("missing.csv new.csv", 2, "missing.csv"),
        ("old.csv new.csv --key nation", 2, "country"),
        ("old.csv new.csv --rev HEAD", 2, "--rev"),
        ("old.csv new.csv --ignore-line (", 2, "regular expression"),
        ("old.csv new.csv --html no/such/folder.html", 2, "--html"),
    ],
)
def test_exit_status(run, line, status, said):
    result = run(line)
    assert (result.exit_code, said in result.output) == (status, True)


def test_html(run, tmp_path):
    run("old.csv new.csv --html report.html")
    assert "Column profiles" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "content"), [("old.parquet", as_parquet()), ("new.csv.bak", as_csv().encode())], ids=range(2)
)
def test_the_two_names_may_differ_in_type(run, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert "1 row revised" in run(f"{name} new.csv").output


def test_two_files_need_no_other_heavy_library(run):
    command = [sys.executable, "-X", "importtime", "-m", "autoupdate", "diff", "old.csv", "new.csv"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported & {"duckdb", "pydantic", "git", "boto3", "numpy", "jinja2"} == {"duckdb"}
