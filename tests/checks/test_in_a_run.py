"""The user's own rules, and the history of values, through whole runs."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.checks.made_up import changed, series, table
from tests.checks.test_history import listings
from tests.compare.samples import as_csv, workbook

MANUAL = (Path(__file__).parents[2] / "docs/expect.md").read_text()
SHARES = [["PER", 61.5, "2024-01-02"], ["NAM", 48, "2024-01-03"], ["FJI", 72.5, "2024-01-04"]]


def shares(*more):
    return as_csv([*SHARES, *more], ["code", "share", "day"])


def messages(run):
    return " ".join(finding["message"] for finding in run.snapshots[0]["diff"]["findings"])


def recipe(heading, language):
    return re.search(rf"(?s)## {heading}\n.*?```{language}\n(.*?)```", MANUAL)[1]


def test_column_rules_hold_a_first_version_with_counts_and_examples(repo, publisher):
    url = publisher.publish(
        "d.csv", shares(["PER", 104, "2019-12-31"], ["x1", "", "soon"], ["ISL", "NA", "2024-01-05"])
    )
    columns = {
        "share": {"minimum": 0, "maximum": 100, "required": True},
        "code": {"pattern": "[A-Z]{3}", "unique": True, "enum": ["PER", "NAM", "FJI", "x1"], "minLength": 3},
        "day": {"type": "date", "minimum": "2020-01-01"},
        "unit": {"required": True},
    }
    repo.snapshot(url=url, expect={"columns": columns, "rows": {"minimum": 150}})
    run = repo.run("--dry-run")
    assert run.held and "104" not in run.reason
    for words in (
        "“share” is over 100 in 1 row. For example: “104”.",
        "“share” is blank in 2 rows.",
        "“code” does not match its pattern in 1 row",
        "“code” repeats in 2 rows",
        "“code” is none of its allowed values in 1 row. For example: “ISL”.",
        "“code” has fewer than 3 characters",
        "“day” is not of the type date in 1 row",
        "“day” is under 2020-01-01 in 1 row",
        "The table has 6 rows; the minimum is 150.",
        "There are rules for “unit”, but no such column",
    ):
        assert words in messages(run)


def test_a_table_schema_as_publishers_ship_it(repo, publisher):
    fields = [
        {"name": "code", "type": "string", "title": "Code"},
        {"name": "share", "type": "number", "decimalChar": ",", "constraints": {"maximum": 100}},
        {"name": "day", "type": "date", "format": "%d.%m.%Y"},
    ]
    repo.write("in/schema.json", json.dumps({"fields": fields, "primaryKey": "code", "missingValues": ["", "?"]}))
    good = "code;share;day\nPER;61,5;02.01.2024\nNAM;?;03.01.2024\n"
    repo.snapshot("in/d.csv", url=publisher.publish("d.csv", good), expect={"table_schema": "schema.json"})
    assert not repo.run("--dry-run").held
    publisher.publish("d.csv", good + "PER;100,5;2024-01-04\n")
    found = messages(repo.run("--dry-run"))
    assert (
        "is over 100" in found and "not of the type date" in found and "primary key “code” repeats in 2 rows" in found
    )
    repo.write("in/schema.json", "[]")
    assert "schema.json is no Table Schema" in repo.run("--dry-run", status=1).reason


def test_rules_go_by_table_name(repo, publisher):
    url = publisher.publish("d.xlsx", workbook({name: [["code", "share"], ["PER", 104], ["NAM", 3]] for name in "AB"}))
    repo.snapshot("d.xlsx", url=url, expect={"tables": {"B": {"columns": {"share": {"maximum": 100}}}}})
    assert messages(repo.run("--dry-run")) == "“B”: “share” is over 100 in 1 row. For example: “104”."


def test_a_mistaken_rule_names_its_line(repo):
    repo.snapshot(url="https://example.org/d.csv", expect={"columns": {"share": {"maximun": 1, "minimum": "low"}}})
    output = repo.cli("validate", status=1).output
    assert "Did you mean `maximum`" in output and "neither a number nor a date" in output and "d.csv.dvc:" in output


def test_the_command_runs_once_with_all_new_files_and_its_output_obeys_show_values(repo, publisher, tmp_path):
    command = (
        f'echo run >> {tmp_path}/runs; cmp -s "$AUTOUPDATE_OLD" "$AUTOUPDATE_NEW" || tail -qn1 a.csv b.csv; exit 3'
    )
    for name in "ab":
        url = publisher.publish(name, shares([f"{name}{name}{name}", 50, "2024-01-05"]))
        repo.snapshot(f"{name}.csv", shares(), url=url, expect={"command": command})
    summary = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    run = repo.nightly(env=summary)
    assert run.held and "exited with status 3" in run.reason and (tmp_path / "runs").read_text() == "run\n"
    assert "aaa,50,2024-01-05\nbbb,50,2024-01-05" in (tmp_path / "summary").read_text()
    repo.write("autoupdate.toml", "[defaults]\nshow_values = false\n")
    hidden = repo.cli("run", "--dry-run", "--repropose", env={"GITHUB_STEP_SUMMARY": str(tmp_path / "hidden")})
    assert "aaa" not in hidden.output + (tmp_path / "hidden").read_text()


@pytest.mark.parametrize(
    ("settings", "is_left"),
    [({}, True), ({"checks": {"unchecked": "allow"}}, False), ({"expect": {"command": "test -s d.bin"}}, False)],
)
def test_what_is_not_checked_is_left_to_a_person(repo, publisher, settings, is_left):
    repo.snapshot("d.bin", b"\1\0\2" * 99, url=publisher.publish("d", b"\1\0\3" * 99), **settings)
    assert not repo.nightly().held
    repo.fetch()
    assert ("Autoupdate-Checked: no" in repo.git("log", "-1", "origin/auto-d")) == is_left


@pytest.mark.slow
def test_the_pandera_recipe(repo, publisher):
    repo.write("autoupdate.toml", f"python = {json.dumps(sys.executable)}\n")
    repo.write("checks/vaccination.py", recipe("With pandera", "python"))
    expect = yaml.safe_load(recipe("With pandera", "yaml"))["expect"]
    repo.snapshot(data=shares(), url=publisher.publish("d.csv", shares(["ISL", 80, "2024-01-05"])), expect=expect)
    assert not repo.run("--dry-run").held
    publisher.publish("d.csv", shares(["ISL", 104, "2024-01-05"]))
    assert "exited with status 1" in repo.run("--dry-run").reason


@pytest.mark.slow
def test_the_dvc_repro_recipe(repo, publisher, tmp_path):
    expect = yaml.safe_load(recipe("With your DVC pipeline", "yaml"))["expect"]
    count = """python3 -c "print({'rows': len(open('d.csv').readlines())})" > metrics.yaml && ! grep -q XXX d.csv"""
    stage = {"cmd": count, "deps": ["d.csv"], "metrics": [{"metrics.yaml": {"cache": False}}]}
    repo.write("dvc.yaml", yaml.safe_dump({"stages": {"count": stage}}))
    repo.write(".gitignore", "/d.csv\n")
    repo.write("d.csv", shares())
    url = publisher.publish("d.csv", shares(["ISL", 80, "2024-01-05"]))
    repo.snapshot(data=shares(), url=url, expect=expect, env=["DVC_NO_ANALYTICS"], show_values=True)
    repo.dvc("repro")
    repo.push()
    assert not repo.nightly(env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}).held
    assert re.search(r"metrics.yaml +rows +4 +5 +1", (tmp_path / "summary").read_text())
    publisher.publish("d.csv", shares(["XXX", 80, "2024-01-05"]))
    assert repo.nightly().held


def test_a_version_that_returns_is_held_with_no_run_state(repo, publisher):
    versions = [as_csv([["a", value], ["b", 2.5]], "kv") for value in (1.5, 1.6, 1.7)]
    for version in versions:
        repo.snapshot(data=version, url=publisher.publish("d.csv", versions[0]))
        for _ in range(9):
            repo.push("Something else")
    run = repo.nightly()
    assert run.held and re.search(r"This is the version of \d+ \w+ \d{4} again", run.reason)


def test_holds_that_people_merged_are_learned_and_review_agrees(repo, publisher):
    first, *later = listings(0, 15, 30, 45, 60, 75)
    repo.snapshot(data=first, url=publisher.url("d.csv"))
    held = []
    for version in later[:4]:
        publisher.publish("d.csv", version)
        held.append(repo.nightly().held)
        if held[-1]:
            repo.merge_branch()
    assert held == [True, True, True, False]
    assert "item" not in json.dumps(repo.state())
    with repo.on_branch("auto-d"):
        assert json.loads(repo.cli("review", "--base", "main", "--json").stdout)["verdict"] == "pass"
    repo.lose_state()
    publisher.publish("d.csv", later[3] + "item x,5.5\n")
    assert repo.nightly().held


def test_put_checks_the_values(repo):
    repo.snapshot(data=table(series(20)), manual=True)
    run = repo.run("D", repo.write("new.csv", table(changed(series(20), 2, lambda _: 0))), "--dry-run", command="put")
    assert run.held and "“cases” turned to 0" in run.reason
