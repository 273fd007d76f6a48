"""Retries and waits."""

import pytest

from autoupdate.base import retries


@pytest.fixture
def slept(monkeypatch):
    pauses = []
    monkeypatch.delenv("AUTOUPDATE_NO_WAITS", raising=False)
    monkeypatch.setattr(retries.time, "sleep", pauses.append)
    return pauses


def failing(*errors):
    left = list(errors)

    def action():
        if left:
            raise left.pop(0)
        return "done"

    return action


def test_waits_grow_unless_the_other_side_names_one(slept):
    action = failing(retries.Temporary("a"), retries.Temporary("b", wait=7), retries.Temporary("c"))
    assert retries.retry(action, attempts=4) == "done"
    assert slept == [0.25, 7, 2.25]


def test_the_last_error_is_raised_and_a_lasting_one_at_once(slept):
    with pytest.raises(retries.Temporary, match="second"):
        retries.retry(failing(retries.Temporary("first"), retries.Temporary("second")), attempts=2)
    with pytest.raises(KeyError):
        retries.retry(failing(KeyError()), attempts=2)
    assert slept == [0.25]


def test_waits_can_be_switched_off(slept, monkeypatch):
    monkeypatch.setenv("AUTOUPDATE_NO_WAITS", "1")
    assert retries.retry(failing(retries.Temporary("a", wait=60)), attempts=2) == "done"
    assert slept == []


def test_polling_ends_with_a_find_or_with_the_time():
    answers = [None, [], "found"]
    assert retries.poll(lambda: answers.pop(0), seconds=30, every=0) == "found"
    assert retries.poll(list, seconds=0, every=0) is None
