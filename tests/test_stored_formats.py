"""What the first release wrote stays readable. The fixtures are its own output, unedited."""

import json
from pathlib import Path

import pytest

from autoupdate.base.content import Pointer
from autoupdate.model.state import State
from autoupdate.model.trailers import Entry, parse
from tests.support.repo import md5, table

FIRST_RELEASE = Path(__file__).parent / "fixtures/first_release"


def fixture(name):
    return (FIRST_RELEASE / name).read_text()


@pytest.mark.parametrize("name", ["d", "held-pair", "dated", "w"])
def test_trailers_open_whole_and_are_written_back_alike(name):
    message = fixture(f"{name}.commit.txt")
    assert parse(message).trailers() == message.partition("\n\n")[2]


def test_trailers_mean_what_they_meant():
    pair, dated = parse(fixture("held-pair.commit.txt")), parse(fixture("dated.commit.txt"))
    assert pair.changes == {"é f.csv.dvc": Entry(Pointer(md5(table(rows=10))), md5(table(rows=100)))}
    assert (pair.name, pair.holds, pair.not_checked) == ("Held pair", ("row_loss",), False)
    [entry] = dated.changes.values()
    assert (dated.folder, entry.was, entry.pointer.nfiles) == ("2030-01-08", None, 1)


@pytest.mark.parametrize("name", ["d", "held-pair", "f"])
def test_run_state_opens_whole(name):
    written = json.loads(fixture(f"{name}.json"))
    assert State.model_validate(written).model_dump(mode="json", exclude_unset=True) == written


def test_a_run_carries_on_from_the_first_releases_branch_and_state(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.git("checkout", "--quiet", "-b", "auto-d")
    repo.replace("d.csv.dvc", md5(table(1)), repo.put_object(table(2))["md5"])
    repo.push(fixture("d.commit.txt"))
    repo.git("switch", "--quiet", "--orphan", "state")
    repo.write("d.json", fixture("d.json"))
    repo.git("push", "--quiet", "origin", f"{repo.commit()}:refs/autoupdate/state")

    assert repo.nightly(hours=72).outcome == "pending"

    state = repo.state()
    assert [run["outcome"] for run in state["history"]] == ["proposed", "pending", "pending"]
    assert state["first_run"] == state["waiting_since"] == "2030-01-08T05:17:00Z"
    assert state["changes"] == ["2030-01-08T05:17:00Z"]
