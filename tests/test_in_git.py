"""Data kept in git, through the whole life of a pull request. Real `dvc status` is the judge."""

import json

import pytest
import yaml

from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import data_paths
from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import Repo, md5, table
from tests.support.servers import wait_for


def adopt(repo, publisher, data=None, path="d.csv", **block):
    """A file that git tracks, opted in with `add`."""
    data = data or table(1)
    repo.cli("init")
    repo.write(path, data)
    repo.commit("Scrape")
    repo.cli("add", path, "--url", publisher.publish("d.csv", data), "--name", "D")
    if block:
        document = yaml.safe_load(repo.read(f"{path}.dvc"))
        document["meta"]["autoupdate"] |= block
        repo.write(f"{path}.dvc", yaml.safe_dump(document, sort_keys=False))
    repo.push("Adopt")
    return repo


@pytest.fixture
def bare(tmp_path):
    return Repo(tmp_path, dvc=False)


@pytest.fixture
def adopted(bare, publisher):
    return adopt(bare, publisher)


def checked_out(repo, branch="auto-d", *options):
    clone = repo.clone("--depth=1", "--branch", branch, *options)
    assert clone.dvc("status", "--json").strip() == "{}" and clone.git("status", "--porcelain") == ""
    return clone


def rows(run):
    return run.snapshots[0]["diff"]["tables"][0]["rows"]


def edited(version):
    return table(version).replace("row 15,", "Row fifteen,")


@pytest.mark.slow
def test_from_nothing_to_merged_data_with_no_store(tmp_path, gitea, publisher):
    hosted = GiteaRepo(tmp_path, gitea, dvc=False)
    assert "R2_" not in hosted.cli("init", "--action", "octo/autoupdate@v1").stdout
    assert "kept in git" in hosted.cli("add", publisher.publish("d.csv", table(1))).stdout
    assert "no errors" in hosted.cli("validate").stdout
    hosted.write("autoupdate.toml", "[defaults]\nautomerge = true\n")
    hosted.push()
    hosted.merge(hosted.nightly().pull_request)
    assert checked_out(hosted, "main").read("snapshots/d.csv") == table(1)

    publisher.publish("d.csv", table(2))
    hosted.close(hosted.nightly().pull_request)
    publisher.publish("d.csv", table(2).replace("\n", "\r\n"))
    assert hosted.nightly().outcome == "declined"

    publisher.publish("d.csv", table(3))
    run = hosted.nightly()
    assert rows(run)["changed"] == 1 and not run.held
    hosted.settle(run.pull_request)
    wait_for(lambda: hosted.nightly(hours=1) and not hosted.pulls())  # Gitea takes a moment to allow a merge.
    assert checked_out(hosted, "main").read("snapshots/d.csv") == table(3)
    assert hosted.nightly().outcome == "unchanged" and hosted.objects() == set()


def test_an_adopted_file_is_the_base_of_the_first_comparison(adopted, publisher):
    assert adopted.nightly().outcome == "unchanged"
    checked_out(adopted, "main")
    publisher.publish("d.csv", table(1, rows=5))
    run = adopted.nightly()
    assert run.held and rows(run)["removed"] == 15
    tip = adopted.refs()["auto-d"]
    assert adopted.nightly().outcome == "pending" and adopted.refs()["auto-d"] == tip
    publisher.publish("d.csv", table(1))
    assert adopted.nightly().outcome == "withdrawn"
    adopted.fetch()
    assert adopted.git("diff", "main", "origin/auto-d") == ""


def test_a_tracked_file_is_the_base_even_before_it_has_a_pointer(bare, publisher):
    bare.write("d.csv", table())
    block = {"name": "D", "url": publisher.publish("d.csv", table(rows=5))}
    bare.write(
        "d.csv.dvc", yaml.safe_dump({"meta": {"autoupdate": block}, "outs": [{"path": "d.csv", "cache": False}]})
    )
    bare.push()
    assert rows(bare.nightly())["removed"] == 15


def test_a_group_mixes_git_and_the_store(repo, publisher):
    urls = [publisher.publish(name, table(1)) for name in ("small.csv", "large.csv")]
    repo.cli("add", urls[0], "--name", "D", "--in", "git")
    repo.cli("add", urls[1], "--name", "D")
    repo.push()
    publisher.publish("large.csv", "")
    assert repo.nightly(status=1).outcome == "failed" and "auto-d" not in repo.refs()
    publisher.publish("large.csv", table(2))
    repo.nightly()
    reader = repo.clone("--branch", "auto-d")
    assert reader.git("ls-files", "*.csv") == "snapshots/small.csv" and repo.objects() == {md5(table(2))}
    reader.dvc("pull")
    assert reader.dvc("status", "--json").strip() == "{}" and reader.read("snapshots/small.csv") == table(1)


@pytest.mark.parametrize("pointer_too", [False, True])
def test_an_edit_on_the_base_holds_the_version_that_would_undo_it(adopted, publisher, pointer_too):
    adopted.write("d.csv", edited(1))
    if pointer_too:
        adopted.dvc("commit", "--force")
    else:
        adopted.push()
        assert adopted.nightly().outcome == "unchanged"
    adopted.push()
    assert "edited by hand" in adopted.cli("validate").stdout
    publisher.publish("d.csv", table(2))
    run = adopted.nightly()
    assert run.held and "edited by hand" in run.reason and rows(run)["changed"] == 2
    adopted.merge_branch()
    publisher.publish("d.csv", table(3))
    assert not adopted.nightly().held


@pytest.mark.parametrize("edit", [edited(1), table(7)], ids=["merges cleanly", "conflicts"])
def test_an_edit_under_an_open_proposal_holds_it_and_is_not_merged_into_it(adopted, publisher, edit):
    publisher.publish("d.csv", table(2))
    assert not adopted.nightly().held
    adopted.write("d.csv", edit)
    commit = adopted.push()
    run = adopted.nightly()
    assert (run.outcome, run.held) == ("pending", True) and "edited by hand" in run.reason
    adopted.merge_branch()
    assert checked_out(adopted, "main").read("d.csv") == table(2) and adopted.contains("main", commit)


@pytest.mark.slow
def test_automerge_never_merges_over_an_edit(tmp_path, gitea, publisher):
    hosted = adopt(GiteaRepo(tmp_path, gitea, dvc=False), publisher, automerge=True)
    publisher.publish("d.csv", table(2))
    number = hosted.nightly().pull_request
    hosted.write("d.csv", edited(1))
    hosted.push()
    for _ in range(2):
        hosted.settle(number)
        wait_for(lambda: hosted.pull()["mergeable"])
        assert hosted.nightly(hours=1).held and hosted.show("main", "d.csv") == edited(1).strip()
    assert "edited by hand" in hosted.pull()["body"]
    with hosted.on_branch("auto-d"):
        assert "hand_edit" in hosted.cli("review", "--base", "origin/main", status=1).output


def test_a_secret_that_the_source_repeats_is_not_committed(bare, publisher):
    bare.cli("add", publisher.publish("d.csv", "id,asked\n1,?key=a-long%2Bkey\n") + "?key=${KEY}", "--public")
    bare.push()
    run = bare.nightly(status=1, env={"KEY": "a-long+key"})
    assert "holds the value of KEY" in run.reason and "auto-d" not in bare.refs()
    assert bare.nightly(env={"KEY": "another-key"}).outcome == "proposed"


def test_an_edit_on_the_branch_is_never_replaced(adopted, publisher):
    publisher.publish("d.csv", table(2))
    adopted.nightly()
    with adopted.on_branch("auto-d"):
        adopted.write("d.csv", edited(2))
        adopted.push()
    assert adopted.nightly().outcome == "pending"
    publisher.publish("d.csv", table(3))
    assert "revert the edit" in adopted.nightly(status=1).reason
    assert adopted.show("auto-d", "d.csv") == edited(2).strip()
    with adopted.on_branch("auto-d"):
        adopted.write("d.csv", table(2))
        adopted.push()
    assert adopted.nightly().outcome == "proposed" and checked_out(adopted).read("d.csv") == table(3)


def test_appending_builds_on_the_open_proposal_and_keeps_an_edit(bare, publisher):
    adopt(bare, publisher, "id,v\n1,a\n2,b\n", mode="append", key="id")
    bare.write("d.csv", "id,v\n1,by hand\n2,b\n")
    bare.push()
    for batch in ("3,c\n", "4,d\n"):
        publisher.publish("d.csv", f"id,v\n{batch}")
        assert bare.nightly().outcome == "proposed"
    assert checked_out(bare).read("d.csv") == "id,v\n1,by hand\n2,b\n3,c\n4,d\n"


def test_a_dated_version_gets_its_own_copy_of_all_the_data(bare, publisher):
    adopt(bare, publisher, path="s/2020-01-01/d.csv", versioning="dated")
    bare.write("s/2020-01-01/same.csv", table(5))
    bare.cli("add", "s/2020-01-01/same.csv", "--url", publisher.publish("same.csv", table(5)), "--name", "D")
    bare.push()
    for version in (2, 3):
        publisher.publish("d.csv", table(version))
        assert [bare.nightly().outcome for _ in range(2)] == ["proposed", "pending"]
    bare.merge_branch()
    clone = checked_out(bare, "main", "--config", "core.autocrlf=true")
    paths = ("s/2020-01-01/d.csv", "s/2030-01-08/d.csv", "s/2030-01-08/same.csv")
    assert [clone.read(path) for path in paths] == [table(1), table(3), table(5)]
    assert bare.nightly().outcome == "unchanged"
    versions = json.loads(bare.cli("log", paths[1], "--json").stdout)["versions"]
    assert [version["md5"] for version in versions] == [md5(table(3)), md5(table(1))]


@pytest.mark.parametrize("attributes", ["* text=auto", "*.csv text eol=crlf ident"])
def test_git_never_converts_the_bytes(bare, publisher, attributes):
    bare.write(".gitattributes", f"{attributes}\n")
    bare.write("my data.csv", table(1))
    bare.commit()
    (bare.root / "my data.csv").unlink()
    bare.git("checkout", "--", "my data.csv")
    bare.cli("init")
    bare.cli("add", "my data.csv", "--url", publisher.publish("d.csv", table(1)), "--name", "D")
    block = {"name": "D", "url": publisher.url("d.csv")}
    by_hand = {"meta": {"autoupdate": block}, "outs": [{"path": "e.csv", "cache": False}]}
    bare.write("sub/e.csv.dvc", yaml.safe_dump(by_hand))
    bare.push()
    assert bare.clone().read("my data.csv") == bare.read("my data.csv") == table(1)
    mixed = table(2).replace("\n", "\r\n", 5).replace("row 3", "$Id$")
    publisher.publish("d.csv", mixed)
    assert "by hand" not in bare.nightly().reason
    clone = checked_out(bare, "auto-d", "--config", "core.autocrlf=true")
    assert clone.read("my data.csv") == clone.read("sub/e.csv") == mixed


def test_a_folder_gains_and_loses_files(bare):
    for name in ("a.csv", "deep/b.csv"):
        bare.write(f"d/{name}", table(1))
    bare.write("fill.sh", f"mkdir d; printf '{table(2)}' | tee d/a.csv > d/c.csv")
    bare.cli("init")
    bare.commit()
    bare.cli("add", "d", "--script", "fill.sh", "--name", "D")
    bare.push()
    checked_out(bare, "main")
    assert [bare.nightly().outcome for _ in range(2)] == ["proposed", "pending"]
    assert checked_out(bare).git("ls-files", "d").split() == ["d/a.csv", "d/c.csv"]
    bare.merge_branch()
    assert len(json.loads(bare.cli("log", "d", "--json").stdout)["versions"]) == 2


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.slow
def test_private_data_goes_only_into_a_private_repository(tmp_path, gitea, publisher, private):
    hosted = GiteaRepo(tmp_path, gitea, private=private, dvc=False)
    url, outs = publisher.publish("d.csv", table()), "outs:\n- path: {}.csv\n  cache: false\n"
    blocks = {
        "marked": {"url": url, "meta": {"is_public": False}},
        "keyed": {"url": url, "headers": {"X-Key": "${KEY}"}},
        "open": {"url": url, "headers": {"X-Key": "${KEY}"}, "meta": {"is_public": True}},
    }
    for name, block in blocks.items():
        hosted.snapshot(f"{name}.csv", name=name, push=False, **block)
        hosted.write(f"{name}.csv.dvc", hosted.read(f"{name}.csv.dvc") + outs.format(name))
    hosted.push()
    run = hosted.nightly(status=None, env={"KEY": "a-long-secret-key"})
    expected = set(blocks) if private else {"open"}
    assert {ref.removeprefix("auto-") for ref in hosted.refs() if ref.startswith("auto-")} == expected
    for name in blocks.keys() - expected:
        assert f"autoupdate move {name}.csv --to store" in run[name]["reasons"][0]
    done = hosted.cli("add", url + "?key=${KEY}", "--fetch", status=None, env={"KEY": "a-long-secret-key"})
    assert (hosted.root / "snapshots/d.csv").exists() == private == (done.returncode == 0)


@pytest.mark.slow
def test_a_file_that_outgrows_git_fails_with_the_command_that_helps(bare, publisher):
    adopt(bare, publisher, b"\0\1" * 1000, path="d.bin")
    publisher.publish("d.csv", b"\0\1" * 25_000_001)
    assert "autoupdate move d.bin --to store" in bare.nightly(status=1).reason and "auto-d" not in bare.refs()
    assert "init --store" in bare.cli("move", "d.bin", "--to", "store", status=1).stderr
    assert bare.git("status", "--porcelain") == ""


def test_a_past_version_is_sought_in_every_output_of_its_file_name():
    source = b"wdir: out\nouts: [{path: a/d.csv}, {path: other.csv}, {path: b/d.csv}]\n"
    assert data_paths(Document("s/all.dvc", source), "d.csv") == ["s/out/a/d.csv", "s/out/b/d.csv"]


@pytest.mark.slow
def test_history_stays_readable_from_before_adoption_and_through_both_moves(bare, publisher):
    bare.write("old name.csv", table(0))
    first = bare.commit()
    bare.git("mv", "old name.csv", "d.csv")
    bare.commit()
    adopt(bare, publisher)
    bare.cli("init", "--store", bare.store)
    for version, place in ((2, "store"), (3, "git")):
        publisher.publish("d.csv", table(version))
        bare.nightly()  # The move happens under an open proposal.
        bare.cli("move", "d.csv", "--to", place)
        assert bare.dvc("status", "--json").strip() == "{}"
        bare.push()
        assert not bare.nightly().held
        bare.merge_branch()
        reader = bare.clone()
        reader.dvc("pull")
        assert reader.read("d.csv") == table(version) and reader.dvc("status", "--json").strip() == "{}"
        assert bool(reader.git("ls-files", "d.csv")) == (place == "git")
        bare.cli("pull")

    versions = json.loads(reader.cli("log", "D", "--json").stdout)["versions"]
    assert [version["md5"] for version in versions] == [md5(table(number)) for number in (3, 2, 1, 0)]
    for number, version in enumerate(reversed(versions)):
        reader.cli("pull", "D", "--rev", version["commit"], "--output", f"{number}.csv")
        assert reader.read(f"{number}.csv") == table(number)
    assert json.loads(reader.cli("diff", "d.csv", "--rev", first, "--json").stdout)["tables"][0]["rows"]["changed"] == 1

    reader.cli("pull", "D", "--rev", first)
    reader.cli("pull")
    assert reader.read("d.csv") == table(3)
    reader.write("d.csv", "not committed")
    assert "not committed" in reader.cli("restore", "d.csv", "--to", first, status=1).stderr
    reader.git("checkout", "--", "d.csv")
    reader.cli("restore", "d.csv", "--to", first)
    assert reader.read("d.csv") == table(0) and reader.dvc("status", "--json").strip() == "{}"
    reader.cli("move", "d.csv", "--to", "store")
    reader.cli("restore", "d.csv", "--to", versions[0]["commit"])
    assert md5(table(3)) in reader.read("d.csv.dvc") and md5(table(3)) in bare.objects()


def test_a_member_that_goes_back_leaves_the_branch_while_the_other_stays(adopted, publisher):
    adopted.cli("add", "e.csv=" + publisher.publish("e.csv", table(1)), "--name", "D", "--fetch")
    adopted.push()
    for name in ("d.csv", "e.csv"):
        publisher.publish(name, table(2))
    adopted.nightly()
    publisher.publish("e.csv", table(1))
    assert adopted.nightly().outcome == "proposed"
    adopted.fetch()
    assert adopted.git("diff", "--name-only", "main", "origin/auto-d").split() == ["d.csv", "d.csv.dvc"]


@pytest.mark.slow
def test_a_head_with_data_edited_by_hand_is_not_called_checked(tmp_path, gitea, publisher):
    hosted = adopt(GiteaRepo(tmp_path, gitea, dvc=False), publisher)
    publisher.publish("d.csv", table(2))
    number = hosted.nightly().pull_request
    assert hosted.status() == "success"
    with hosted.on_branch("auto-d"):
        hosted.write("d.csv", table(2, rows=3))
        hosted.push()
        assert "17" in hosted.cli("review", "--base", "origin/main", status=1).output
    hosted.settle(number)
    assert hosted.nightly().outcome == "pending" and hosted.status() is None
