"""What people and stores do between two runs, which automerge must neither undo nor miss."""

import pytest

from tests.support.repo import md5, table
from tests.test_automerge import ACCEPT, second_wake, status, text
from tests.test_in_git import edited


@pytest.fixture
def hub(hub):
    hub.write("autoupdate.toml", "dashboard = false\n[defaults]\nautomerge = true\n")
    return hub


@pytest.fixture
def waiting(hub, publisher):
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    return hub


@pytest.fixture
def in_git(hub, publisher):
    hub.cli("add", publisher.publish("d.csv", table(1)), "--to", "d.csv", "--name", "D", "--in", "git", "--fetch")
    hub.push()
    publisher.publish("d.csv", table(2))
    return hub


@pytest.mark.parametrize("moves", [["store"], ["store", "git"]])
def test_an_edit_keeps_its_hold_through_moves(in_git, publisher, moves):
    in_git.write("d.csv", edited(1))
    assert "not committed" in in_git.cli("move", "D", "--to", "store", status=1).stderr and not in_git.objects()
    in_git.push()
    for place in moves:
        in_git.cli("move", "D", "--to", place)
        in_git.push()
    assert in_git.nightly().held and in_git.state()["holds"] == ["hand_edit"]
    in_git.github.label(1, ACCEPT)
    publisher.publish("d.csv", table(3))
    run = in_git.nightly()
    assert (run.merged, run.outcome, run.held) == (1, "proposed", False)


@pytest.mark.parametrize("is_open", [True, False])
def test_a_deleted_file_does_not_come_back_by_itself(in_git, is_open):
    if is_open:
        in_git.nightly()
    in_git.git("rm", "--quiet", "d.csv")
    in_git.push()
    assert in_git.nightly().held and "hand_edit" in in_git.state()["holds"]
    assert second_wake(in_git).merged is None


def test_a_vanished_store_is_not_created_again(waiting, publisher):
    waiting.snapshot("new.csv", name="New", url=publisher.publish("new.csv", table(5)))
    waiting.store.rename(waiting.folder / "unmounted")
    run = second_wake(waiting, status=1)
    assert run.outcomes == {"D": "failed", "New": "failed"} and not waiting.store.exists()
    assert all(str(waiting.store) in update["reasons"][0] for update in run.values())


def test_an_unused_store_is_created(repo, publisher):
    repo.store.rmdir()
    repo.snapshot(url=publisher.publish("d.csv", table(1)))
    assert repo.nightly().outcome == "proposed" and repo.objects() == {md5(table(1))}


@pytest.mark.parametrize(("damage", "on_s3"), [("zeros", False), ("cut", False), ("zeros", True)])
def test_a_damaged_object_fails_the_update_until_it_is_removed(hub, publisher, request, damage, on_s3):
    if on_s3:
        hub.use_minio(request.getfixturevalue("minio"))
    hub.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hub.nightly()
    for file in hub.store.rglob(md5(table(2))[2:]):
        file.unlink()
    hub.put_object("0" * len(table(2)) if damage == "zeros" else table(2)[:50], md5(table(2)))
    for _ in range(2):
        run = second_wake(hub, status=1)
        assert run.merged is None and "the update failed" in run.waits_for and "Remove that object" in text(hub)
        assert hub.state()["failures"] and status(hub) == "failure" and "uploaded again" not in text(hub)
    if not on_s3:
        next(hub.store.rglob(md5(table(2))[2:])).unlink()
        assert [second_wake(hub).merged for _ in range(2)] == [None, 1]


@pytest.mark.parametrize("version", [2, 3])
def test_a_new_address_is_fetched_before_anything_merges(waiting, publisher, version):
    waiting.replace("d.csv.dvc", "/d.csv", "/right.csv")
    waiting.push()
    run = second_wake(waiting, status=1)
    assert run.merged is None and "a fetch from its source" in run.waits_for
    publisher.publish("right.csv", table(version))
    run = second_wake(waiting)
    assert run.merged is None and "the next run" in run.waits_for
    assert second_wake(waiting).merged == 1 and waiting.pointer("main") == md5(table(version))


@pytest.mark.parametrize("is_open", [True, False])
def test_what_follows_a_revert_is_held_until_a_person_takes_one(waiting, publisher, is_open):
    if is_open:
        publisher.publish("d.csv", table(3))
    assert waiting.nightly().merged == 1
    waiting.sync()
    waiting.replace("d.csv.dvc", md5(table(2)), md5(table(1)))
    waiting.push()
    for version in (3, 4):
        publisher.publish("d.csv", table(version))
        run = waiting.nightly()
        assert run.held and run.merged is None and "A person reverted" in text(waiting, 2)
    waiting.github.label(2, ACCEPT)
    publisher.publish("d.csv", table(5))
    run = waiting.nightly()
    assert (run.merged, run.outcome, run.held) == (2, "proposed", False)


def test_the_label_lets_one_unchecked_version_merge(hub, publisher):
    first, second, third = (bytes(range(256)) * 4 + ending for ending in (b"1", b"2", b"3"))
    hub.snapshot("d.bin", first, url=publisher.publish("d.bin", second))
    hub.nightly()
    assert "merge it yourself" in text(hub) and "unchecked: allow" in text(hub)
    hub.github.label(1, ACCEPT)
    publisher.publish("d.bin", third)
    assert hub.nightly().merged == 1
    assert "could not be checked" in second_wake(hub).waits_for
