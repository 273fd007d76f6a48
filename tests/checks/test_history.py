"""What a dataset's history teaches the checks, and what it never does."""

import json
import tarfile
from random import Random

import pytest
from click.testing import CliRunner

from autoupdate.checks.check import Judging, Policy
from autoupdate.checks.history import KEPT, Figures, History, Lesson
from autoupdate.cli import main
from autoupdate.commands.backtest import PastVersion, Replay
from tests.checks.made_up import changed, holds, said, series, table
from tests.compare.samples import as_csv


@pytest.fixture
def replay(save):
    def run(versions, **policy):
        steps = Replay(Judging(policy=Policy(**policy)))
        return [steps.step(PastVersion(str(n), save(text), "d.csv")) for n, text in enumerate(versions)][1:]

    return run


def listings(*firsts, size=100):
    """A list that loses its first entries, and gains as many."""
    return [as_csv([[f"item {number}", 5.5] for number in range(first, first + size)], "kv") for first in firsts]


def verdicts(steps):
    return "".join(step.verdict[0] for step in steps)


def test_three_merges_of_a_hold_make_it_a_note(replay):
    steps = replay(listings(0, 15, 30, 45, 60, 75))
    assert verdicts(steps) == "hhhpp" and "people have merged the like 3 times" in said(steps[3])


def test_a_habit_covers_only_its_size_and_automerge_never_widens_it(replay):
    assert verdicts(replay(listings(0, 15, 30, 45, 73, 101, 129, 157, 207))) == "hhhpppph"


def test_a_limit_or_action_that_the_user_set_is_never_widened(replay):
    versions = listings(0, 15, 30, 45, 60)
    assert verdicts(replay(versions, limits={"max_row_loss": 0.1})) == "hhhh"
    assert verdicts(replay(versions, actions={"row_loss": "hold"})) == "hhhh"


def test_removed_columns_are_never_learned(replay):
    versions = [as_csv([[key, *range(width)] for key in "xyz"], ["k", *"abcdefg"[:width]]) for width in range(7, 1, -1)]
    assert verdicts(replay(versions)) == "hhhhh" and verdicts(replay(versions[::-1])) == "hhhpp"


def test_a_restless_column_teaches_nothing_about_a_factor_or_another_column(replay):
    def weather(day, rain=1, height=1):
        rows = [[f"s{n}", round(Random(f"{day} {n}").uniform(1, 30) * rain, 1), (n + 10) * height] for n in range(60)]
        return as_csv(rows, ["station", "rain", "height"])

    usual = [weather(day) for day in range(6)]
    assert verdicts(replay(usual)) == "hhhpp"
    for fault in (weather(7, rain=1000), weather(7, height=3)):
        assert replay([*usual, fault])[-1].verdict == "hold"


def test_a_habit_that_goes_on_is_not_forgotten():
    lesson, history = Lesson("kind", size=(1,)), History()
    for _ in range(3):
        history = history.then(Figures("a", holds=(lesson,)), None, by_person=True)
    going_on = over = history
    for _ in range(3 * KEPT):
        going_on = going_on.then(Figures("b", habits=("kind",)), None, by_person=False)
        over = over.then(Figures("b"), None, by_person=False)
    assert (going_on.times_accepted(lesson), len(going_on.accepted)) == (3, KEPT + 3)
    assert (over.times_accepted(lesson), len(over.accepted)) == (0, KEPT)


def shrinking(steps):
    rows = [[f"item {number}", 5.5] for number in range(777)]
    for _ in range(steps):
        yield as_csv(rows, "kv")
        rows = [row for place, row in enumerate(rows) if place % 12]


def test_small_losses_add_up_until_a_person_merges(replay):
    steps = replay(shrinking(12))
    assert verdicts(steps) == "pppphpppphp"
    assert "down 36% over 4 automatic merges" in said(steps[4])


def test_small_revisions_of_the_past_add_up(replay):
    rows, versions = series(30, regions=["Fez"]), []
    for step in range(40):
        versions.append(table(rows))
        rows = changed(rows, 2, lambda v, step=step: round(v * Random(f"{v} {step}").uniform(0.981, 0.989)))
    assert {"drift"} in map(holds, replay(versions))


def test_a_version_that_returns_is_held(replay):
    first, second = (as_csv([["a", value], ["b", 2.5]], "kv") for value in (1.5, 1.6))
    assert said(replay([first, second, first])[-1]) == "This is version 0 again."


def test_the_key_stays_the_same(replay):
    def version(*rows):
        return as_csv([[f"n{n}", f"c{n}", 1.5] for n in range(20)] + list(rows), ["name", "label", "v"])

    steps = replay(
        [version(["n1", "x", 1.5]), version(["n1", "x", 1.6]), version(["y", "x", 1.6]), version(["y", "x", 1.7])]
    )
    assert {step.tables[0].key for step in steps} == {("label",)}


def backtest(*arguments):
    result = CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_backtest_judges_against_the_last_version_that_did_not_fail(tmp_path):
    versions = [table(series(20)), table(series(21)), "", table(series(22)), table(changed(series(22), 2, lambda _: 0))]
    files = [tmp_path / f"v{number}.csv" for number in range(len(versions))]
    for file, text in zip(files, versions, strict=True):
        file.write_text(text)
    steps = json.loads(backtest(*files, "--json"))["steps"]
    assert [(step["version"], step["verdict"]) for step in steps] == [
        ("v1.csv", "pass"),
        ("v2.csv", "fail"),
        ("v3.csv", "pass"),
        ("v4.csv", "hold"),
    ]
    assert steps[2]["tables"][0]["rows"]["added"] == 12
    text = backtest(*files)
    assert "4 updates: 2 passed, 1 held, 1 failed." in text and 'key: ["region", "day"]' in text
    assert "2 updates: 2 passed." in backtest(*files[:2], *files[3:], "--last", 3, "--allow", "revisions")


def test_backtest_of_a_tracked_file_and_of_a_snapshot(repo):
    for rows in (series(20), series(21), series(19)):
        repo.write("scraped.csv", table(rows))
        repo.snapshot(data=table(rows), url="https://example.org/d.csv")
    for name in ("scraped.csv", "D"):
        steps = json.loads(repo.cli("backtest", name, "--json").stdout)["steps"]
        assert [step["verdict"] for step in steps] == ["pass", "hold"]
    assert len(json.loads(repo.cli("backtest", "D", "--last", "2", "--json").stdout)["steps"]) == 1


@pytest.mark.slow
def test_real_histories(outside_data, tmp_path):
    """Their publishers' bad versions are stopped, ordinary ones pass, and keys stay."""
    ordinary = stopped = 0
    for name, about in json.loads((outside_data / "histories/index.json").read_text()).items():
        with tarfile.open(outside_data / f"histories/{name}.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (tmp_path / member.name).parent.mkdir(exist_ok=True)
                (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
        steps = json.loads(backtest(*sorted((tmp_path / name).iterdir()), "--json"))["steps"]
        assert all(step["verdict"] != "pass" for step in steps if step["version"] in about["bad"])
        scored = [step for step in steps if step["version"] not in about["bad"] + about["not_scored"]]
        held = [step["verdict"] != "pass" for step in scored]
        assert sum(held[10:]) <= len(held[10:]) / 10, name
        ordinary, stopped = ordinary + len(held), stopped + sum(held)
        keys = {}
        for step in scored:
            for each in step["tables"] if not step["same"] else ():
                keys.setdefault(each["name"].replace(step["version"], ""), set()).add(tuple(each["key"]))
        assert all(len(found) == 1 for found in keys.values()), (name, keys)
    assert stopped <= ordinary * 0.02
