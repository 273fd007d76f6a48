"""The dashboard issue's text: what needs a person, then what merged by itself, then the rest, folded.

It gives dates and never ages, and nothing of the last run, so that a quiet day edits nothing.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from autoupdate.base.escape import code
from autoupdate.base.records import replace
from autoupdate.forge.client import BODY_LIMIT
from autoupdate.model import health, staleness
from autoupdate.model.state import ONLY_TIME, State
from autoupdate.report.markdown import automerge, fitting, link
from autoupdate.snapshot.update import Update

TITLE = "🤖 Autoupdate dashboard"
MARKER = "<!-- autoupdate:dashboard -->"
_FOOTER = "autoupdate rewrites this text. `autoupdate log NAME` shows an update's runs and versions."
_SIGNS = dict.fromkeys(health.FAILING, "🔴") | {
    "held": "🟠",
    "stale": "🟡",
    "waiting for review": "🔵",
    "merged": "🟣",
    "unchanged": "🟢",
    "paused": "⏸️",
}
_ROOM = BODY_LIMIT - 4000  # For rows. Headings and the footer take the rest.
_RECENT = timedelta(days=7)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _Entry(Struct, frozen=True):
    update: Update
    state: State
    status: str

    def row(self, *cells: str) -> str:
        status = f"{_SIGNS.get(self.status, '⚪')} {self.status}"
        return f"| {' | '.join([code(self.update.name[:200]), status, *cells])} |"

    @property
    def pull_request(self) -> str:
        return link(self.state.number, self.state.url)

    @property
    def needs_only_time(self) -> bool:
        """Of one that is waiting."""
        return not self.state.waiting or (self.state.waits_for or "").startswith(ONLY_TIME)


class _Table(Struct, frozen=True):
    title: str
    columns: Sequence[str]
    rows: Sequence[str]

    @property
    def size(self) -> int:
        return sum(len(row) + 1 for row in self.rows) + 100

    def text(self, room: int) -> str:
        columns = ["Update", "Status", *self.columns]
        rest = "| and {} more, which `autoupdate list` shows |" + " |" * (len(columns) - 1)
        return f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}\n{fitting(self.rows, room, rest)}"


def body(updates: Sequence[tuple[Update, State]], now: datetime) -> str:
    entries = [_Entry(update, state, health.status(update, state, now)) for update, state in updates]
    groups: dict[str, list[_Entry]] = {name: [] for name in ("held", "failing", "stale", "open", "rest")}
    for entry in entries:
        groups[_group_of(entry)].append(entry)
    merged = _recently_merged(entries)
    merged_names = {entry.update.name for entry in merged}
    quiet = _quiet([entry for entry in groups["rest"] if entry.update.name not in merged_names])
    tables = [_held(groups["held"]), _failing(groups["failing"]), _stale(groups["stale"]), _open(groups["open"])]
    tables = [table for table in (*tables, _merged(merged)) if table.rows]

    texts = _sharing(tables, _ROOM)
    parts = [MARKER, _headline(groups, len(entries))]
    parts += [f"## {table.title} ({len(table.rows):,})\n\n{texts[table.title]}" for table in tables]
    if quiet.rows:
        folded = quiet.text(_ROOM - sum(map(len, texts.values())))
        parts.append(f"<details><summary>{quiet.title} ({len(quiet.rows):,})</summary>\n\n{folded}\n\n</details>")
    return "\n\n".join([*parts, _FOOTER])


def _group_of(entry: _Entry) -> str:
    if entry.status in health.FAILING:
        return "failing"
    if entry.status in ("held", "stale"):
        return entry.status
    return "open" if entry.state.waiting or entry.state.deferred_since else "rest"


def _headline(groups: dict[str, list[_Entry]], total: int) -> str:
    to_review = [entry for entry in groups["open"] if not entry.needs_only_time]
    counts = {name: len(groups[name]) for name in ("held", "failing", "stale")} | {"to review": len(to_review)}
    needs = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    updates = "1 update" if total == 1 else f"{total:,} updates"
    if needs:
        return f"**Needs a person: {needs}**, of {updates}."
    return f"**Nothing needs a person**, of {updates}."


def _sharing(tables: Sequence[_Table], room: int) -> dict[str, str]:
    """Each table's text by title. Short ones are whole, so that a thousand holds don't crowd out the one failure."""
    texts = {}
    for position, table in enumerate(sorted(tables, key=lambda table: table.size)):
        texts[table.title] = table.text(room // (len(tables) - position))
        room -= len(texts[table.title])
    return texts


def _held(entries: Sequence[_Entry]) -> _Table:
    rows = [
        entry.row(_day(entry.state.waiting_since), entry.pull_request, _holds(entry.state))
        for entry in sorted(entries, key=lambda entry: entry.state.waiting_since or _LONG_AGO)
    ]
    return _Table("Held", ["Since", "Pull request", "Why"], rows)


def _holds(state: State) -> str:
    """The names, and then the findings, which may quote a column."""
    return "<br>".join([", ".join(map(code, state.holds)), *map(code, state.why_held)])


def _failing(entries: Sequence[_Entry]) -> _Table:
    rows = []
    for entry in sorted(entries, key=lambda entry: entry.state.failing_since or _LONG_AGO):
        state = entry.state
        pull_request = f"{entry.pull_request} (held)" if state.held else entry.pull_request
        rows.append(entry.row(_day(state.failing_since), pull_request, code(health.problem(entry.update, state)[:300])))
    return _Table("Failing", ["Since", "Pull request", "Problem"], rows)


def _stale(entries: Sequence[_Entry]) -> _Table:
    rows = [
        entry.row(_day(staleness.quiet_since(entry.state)), entry.pull_request, stale_limit(entry.update, entry.state))
        for entry in sorted(entries, key=lambda entry: staleness.quiet_since(entry.state) or _LONG_AGO)
    ]
    return _Table("Stale", ["No change since", "Pull request", "Expected within"], rows)


def stale_limit(update: Update, state: State) -> str:
    if update.settings.stale_after:
        return f"{update.settings.stale_after} (`stale_after`)"
    limit = staleness.limit(update, state)
    assert limit
    return f"{round(limit / timedelta(days=1))} days (from its past changes)"


def _open(entries: Sequence[_Entry]) -> _Table:
    def since(entry: _Entry) -> datetime | None:
        return entry.state.waiting_since or entry.state.deferred_since

    ordered = sorted(entries, key=lambda entry: (entry.needs_only_time, since(entry) or _LONG_AGO))
    rows = [entry.row(_day(since(entry)), entry.pull_request, _waits_for(entry.state)) for entry in ordered]
    return _Table("Waiting", ["Since", "Pull request", "Waits for"], rows)


def _waits_for(state: State) -> str:
    if state.deferred_since:
        return "The next run: the forge had no requests left for its new data."
    return automerge(state.waits_for) or "A review."


def _recently_merged(entries: Sequence[_Entry]) -> list[_Entry]:
    """Newest first. The week is counted back from the last merge, so that no row leaves just because time passes."""
    merges = [(entry.state.last_automerge.time, entry) for entry in entries if entry.state.last_automerge]
    merges.sort(key=lambda merge: merge[0].date(), reverse=True)
    return [entry for time, entry in merges if merges[0][0].date() - time.date() < _RECENT]


def _merged(entries: Sequence[_Entry]) -> _Table:
    rows = []
    for entry in entries:
        merge = entry.state.last_automerge
        assert merge
        accepted = " (its hold was accepted)" if merge.accepted else ""
        rows.append(replace(entry, status="merged").row(_day(merge.time), link(merge.number, merge.url) + accepted))
    return _Table("Merged automatically", ["On", "Pull request"], rows)


def _quiet(entries: Sequence[_Entry]) -> _Table:
    rows = []
    for entry in entries:
        schedule = "manual" if entry.update.manual else code(str(entry.update.settings.schedule))
        rows.append(entry.row(schedule, _day(entry.state.last_change)))
    return _Table("Quiet", ["Schedule", "Last change"], rows)


def _day(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else ""
