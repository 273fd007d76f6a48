"""Real pairs of versions, each with the counts that its SOURCE.txt expects."""

import json
import os
import re
from pathlib import Path

import pytest

from autoupdate.checks.check import Judging
from autoupdate.checks.verdict import assess
from autoupdate.tables.rules import Rules

DATA = os.environ.get("AUTOUPDATE_TEST_DATA")
PAIRS = sorted(Path(DATA).glob("pairs/*/")) if DATA else []


@pytest.mark.skipif(not DATA, reason="AUTOUPDATE_TEST_DATA is not set")
@pytest.mark.parametrize("folder", PAIRS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("declared", [True, False], ids=["declared key", "inferred key"])
def test_pair(folder, declared, any_size):
    source = (folder / "SOURCE.txt").read_text()
    key = tuple(re.search(r"key: +(.*)", source)[1].split(", "))
    old_rows, new_rows = map(int, re.search(r"rows (\d+) -> (\d+)", source).groups())
    *numbers, columns = re.search(
        r"added (\d+), removed (\d+), changed (\d+); cells changed (\d+) (.*)", source
    ).groups()
    added, removed, changed, cells = map(int, numbers)
    (old,), (new,) = folder.glob("old.*"), folder.glob("new.*")

    result = assess(old, new, new.name, Judging(Rules(key=key if declared else ()))).to_json(show_values=False)

    (table,) = result["tables"]
    assert table["rows"] == {"old": old_rows, "new": new_rows, "added": added, "removed": removed, "changed": changed}
    assert (table["cells_changed"], table["cells_changed_by_column"]) == (cells, json.loads(columns))
    assert table["columns"] == {"added": [], "removed": []}
    assert result["same"] == ("no data change" in source)
    # In the population data, three regions were redrawn, and rose by half in every year.
    expected = "hold" if folder.name == "population-crlf" else "pass"
    assert result["verdict"] == ("fail" if "Must be blocked" in source else expected)
    if declared or not result["same"]:
        assert table["key"] == list(key)
