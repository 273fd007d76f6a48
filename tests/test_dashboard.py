"""The dashboard's text and when a source is stale: pure functions of settings and run state."""

import re
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import pytest

from autoupdate.base.timetable import duration, is_finer
from autoupdate.forge.client import BODY_LIMIT
from autoupdate.model import staleness
from autoupdate.model.state import Automerge, PastRun, State
from autoupdate.proposal.obstacles import NEXT_RUN
from autoupdate.report import dashboard
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.update import Snapshot, Source, Update

NOW = datetime(2030, 6, 1, 5, 17, tzinfo=UTC)
PULL = "https://github.com/some-organisation/open-data/pull/12345"


def ago(days):
    return NOW - timedelta(days=days)


def update(name="D", **settings):
    source = Source("url", "https://example.org/d.csv", "d", private=False)
    snapshot = Snapshot("d.dvc", 0, "d.dvc", "d", "d", None, None, None, False, Settings(name=name), source)
    return Update(name, ("d.dvc",), (snapshot,), GroupSettings(**settings))


def quiet(**fields):
    return State(history=[PastRun(time=NOW, outcome="unchanged", seconds=1)], **fields)


def waiting(days, **fields):
    return quiet(waiting=True, waiting_since=ago(days), number=12345, url=PULL, **fields)


def held(days):
    return waiting(days, held=True, holds=["row_loss", "shrink"], why_held=["Lost 17 rows of 20."])


def failing(error="HTTP 404"):
    run = PastRun(time=NOW, outcome="failed", seconds=1, error=error)
    return State(history=[run], failures=2, failing_since=ago(2), fault="fetch")


def merged(days):
    return quiet(last_automerge=Automerge(time=ago(days), number=12345, url=PULL))


MORNING = [
    (update("Quiet"), quiet()),
    (update("Merged long ago", automerge=True), merged(30)),
    (update("Merged", automerge=True), merged(0)),
    (update("Automerging", automerge=True), waiting(9, waits_for=NEXT_RUN)),
    (update("Blocked", automerge=True), waiting(2, waits_for="the forge, where these checks failed: @lint")),
    (update("To review"), waiting(1)),
    (update("Stale", stale_after="60d"), quiet(first_run=ago(61))),
    (update("Failing"), failing("a | b <img> @ana")),
    (update("Held lately"), held(1)),
    (update("Held for long"), held(12)),
]


def test_what_needs_a_person_comes_first_with_why_and_since_when():
    text = dashboard.body(MORNING, NOW)
    shown, folded = text.split("<details>")
    assert re.findall(r"(?m)^\| `(.*?)`", shown) == [
        "Held for long", "Held lately", "Failing", "Stale", "Blocked", "To review", "Automerging", "Merged",
    ]  # fmt: skip
    assert re.findall(r"(?m)^\| `(.*?)`", folded) == ["Quiet", "Merged long ago"]
    assert "2 held, 1 failing, 1 stale, 2 to review" in text
    assert f"| 🟠 held | 2030-05-20 | [12345]({PULL}) | `row_loss`, `shrink`<br>`Lost 17 rows of 20.` |" in text
    assert "`a \\| b <img> @ana`" in text and "these checks failed: `@lint`" in text


def test_time_alone_changes_nothing():
    assert dashboard.body(MORNING, NOW + timedelta(days=40)) == dashboard.body(MORNING, NOW)


@pytest.mark.parametrize("crowd", [quiet(), held(3), failing("x" * 500), merged(1), waiting(2, waits_for="y" * 300)])
def test_two_thousand_updates_fit_and_crowd_out_no_other_kind(crowd):
    many = [(update(f"Statistics of the national office, table {number}"), crowd) for number in range(2000)]
    text = dashboard.body([*many, *MORNING], NOW)
    assert len(text.encode("utf-16-le")) // 2 <= BODY_LIMIT
    assert all(word in text for word in ("🟠 held", "can't fetch", "`Stale`", "waiting for review", "🟣 merged"))
    left_out = sum(int(count) for count in re.findall(r"and (\d+) more", text))
    assert len(re.findall(r"(?m)^\| `", text)) + left_out == 2000 + len(MORNING)


def changed(*gaps, silent):
    times = [ago(days) for days in accumulate(reversed(gaps), initial=silent)][::-1]
    return quiet(changes=times, last_change=times[-1], first_run=times[0])


@pytest.mark.parametrize(
    ("gaps", "days"),
    [
        ([1] * 4, 7),
        ([1, 1, 1, 1, 3] * 5, 9),  # Working days.
        ([31, 28, 31, 30], 93),
        ([1, 1, 28] * 3, 84),  # A monthly release, and its corrections.
        ([1] * 15 + [60] + [1] * 5, 7),  # One outage is no habit.
    ],
)
def test_the_default_limit_follows_the_source_s_rhythm(gaps, days):
    assert not staleness.is_stale(update(), changed(*gaps, silent=days - 1), NOW)
    assert staleness.is_stale(update(), changed(*gaps, silent=days), NOW)


def test_a_source_is_not_stale_where_we_know_too_little_or_are_not_looking():
    state = changed(1, 1, 1, 1, silent=100)
    assert not staleness.is_stale(update(), changed(1, 1, 1, silent=100), NOW)
    assert not staleness.is_stale(update(stale_after="1d"), State(), NOW)
    for settings in ({"stale_after": "never"}, {"stale_after": "101d"}, {"paused": True}, {"frequency": "yearly"}):
        assert not staleness.is_stale(update(**settings), state, NOW)


def test_lengths_of_time():
    lengths = [duration(text) for text in ("36h", "60d", "60 days", "2w", "1 month", "never")]
    assert lengths == [timedelta(days) for days in (1.5, 60, 60, 14, 31)] + [None]
    for wrong in (60, "6m", "0d", "-1d", "soon", True):
        with pytest.raises(ValueError, match="60d"):
            GroupSettings(stale_after=wrong)


@pytest.mark.parametrize(
    ("schedule", "workflow", "is_too_fine"),
    [
        ("0 0 * * *", ["17 5 * * *", "17 6 * * *"], False),
        ("0 * * * *", ["17 5 * * *", "17 6 * * *"], True),
        ("0 0,12 * * *", ["17 5,6 * * *"], True),
        ("0 0 * * *", ["17 5 * * 1-5"], False),
        ("0 0 1 * *", ["17 5 1 * *"], False),
        ("0,30 9 * * 1", ["17 * * * *"], True),
    ],
)
def test_a_workflow_that_wakes_twice_is_not_hourly(schedule, workflow, is_too_fine):
    assert is_finer(schedule, workflow, NOW) == is_too_fine
