"""A proposal as a reviewer reads it: the verdict, the story, charts, and folded details. Also the job summary."""

import re
from collections.abc import Callable, Iterator, Sequence

from autoupdate.base.escape import block, code
from autoupdate.compare import Finding, privacy
from autoupdate.model.results import ACCEPT, Member, Outcome, Result, encodable
from autoupdate.report import diff_chart, diff_markdown, words

SUMMARY_LIMIT = 300_000  # Characters; Actions takes 1 MiB.
_NO_VALUES = "_Cell values are hidden, since this source may be private. `show_values: true` shows them._"
_HELD = "> [!WARNING]\n> **Held: look before you merge.**"
_HELD_PATTERN = re.compile(r"(?m)^> \[!WARNING\]\r?\n> \*\*Held: look before you merge\.\*\*")
_ACCEPTED_PATTERN = re.compile(r"(?m)^> \[!NOTE\]\r?\n> \*\*Accepted by .*\*\*")
_HOW_TO_ACCEPT = f"\n> If this is expected, add the label `{ACCEPT}`. To refuse this data, close the pull request."
_HOW_TO_TAKE_BACK = f"\n> To hold it again, remove the label `{ACCEPT}`."
_HOW_TO_TAKE_UNCHECKED = (
    f"\n>\n> Look at the data, and merge it yourself. With automerge, the label `{ACCEPT}` lets the next run merge it, "
    "and the setting `checks: {unchecked: allow}` lets such versions merge from now on."
)
OVERRIDDEN = (
    "> [!WARNING]\n> **Not checked: a person changed a pointer on this branch.**\n"
    "> The run's report was about other data, so it is gone. `autoupdate review` checks what is here now."
)
OUTDATED = (
    "> [!WARNING]\n> **Not checked: the last report is out of date.**\n"
    "> The base, the settings, the branch or the store changed, and then this update failed. The run's output says why."
)


def proposal(result: Result, room: int) -> str:
    """At most `room` characters. Findings keep their place, and details give way."""
    if result.outcome is Outcome.WITHDRAWN:
        return withdrawal(result)
    note = (result.update.settings.pr_note or "").replace("{branch}", result.update.branch)
    needs_a_person = bool(result.record and result.record.not_checked)
    return _report(result.members, room, note, _HOW_TO_TAKE_UNCHECKED if needs_a_person else "")


def review(members: Sequence[Member], errors: Sequence[str], accepted: bool) -> str:
    parts = ["## autoupdate review", *(f"❌ {code(error)}" for error in errors[:100])]
    if accepted:
        parts.append(f"**Accepted:** the label `{ACCEPT}` clears the hold below.")
    report = _report(members, SUMMARY_LIMIT // 2, "") if members else "No pointer changed."
    return "\n\n".join([*parts, marked_accepted(report, lambda: None) if accepted else report])


def _report(members: Sequence[Member], room: int, note: str, if_not_checked: str = "") -> str:
    comparisons = words.comparisons(members)
    story = diff_markdown.prose(words.story(members))
    hints = map(diff_markdown.how_to_ignore, dict.fromkeys(each.ignore for _, each in comparisons if each.ignore))
    parts = [
        _verdict(members, room // 3, if_not_checked),
        *_within([story, *hints, *diff_chart.few_charts(comparisons)], room // 5),
        _files(members, room // 4),
        note[: room // 8],
    ]
    left = room - sum(len(part) + 2 for part in parts) - 200
    changed = sorted((m for m in members if m.changed), key=lambda m: not any(f.verdict != "note" for f in m.findings))
    for position, member in enumerate(changed):
        share = max(left // (len(changed) - position), min(left, 4000))
        if details := _details(member, share, titled=len(members) > 1):
            parts.append(details)
            left -= len(details) + 2
    if not all(member.show_values for member in changed):
        parts.append(_NO_VALUES)
    return encodable("\n\n".join(filter(None, parts)))[: max(room, 0)]


def _within(parts: Sequence[str], room: int) -> Iterator[str]:
    for part in parts:
        if len(part) + 2 <= room:
            room -= len(part) + 2
            yield part


def _folded(title: str, text: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{text}\n\n</details>" if text else ""


def fitting(lines: Sequence[str], room: int, rest: str) -> str:
    kept: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if room < len(rest) + 10:
            return "\n".join([*kept, rest.format(len(lines) - len(kept))])
        kept.append(line)
    return "\n".join(kept)


def _verdict(members: Sequence[Member], room: int, if_not_checked: str) -> str:
    def bullets(*verdicts: str) -> list[str]:
        return [
            f"> - {f'{code(member.snapshot.name)}: ' if len(members) > 1 else ''}"
            + diff_markdown.finding(finding, member.show_values)
            for verdict in verdicts
            for member in members
            for finding in member.findings
            if finding.verdict == verdict
        ]

    reasons = dict.fromkeys(filter(None, map(_why_not_checked, members)))
    not_checked = [f"> - {diff_markdown.finding(Finding('note', 'unchecked', why), True)}" for why in reasons]
    lines = [*bullets("fail", "hold"), *not_checked, *bullets("note")]
    listed = fitting(lines, room - 200, "> - and {} more")
    if bullets("fail"):
        return f"> [!CAUTION]\n> **Failed: do not merge.**\n{listed}"
    if bullets("hold"):
        return f"{_HELD}\n{listed}\n>{_HOW_TO_ACCEPT}"
    if not_checked:
        return f"> [!IMPORTANT]\n> **Not checked.**\n{listed}{if_not_checked}"
    if listed:
        return f"> [!NOTE]\n> **No check holds this update.**\n{listed}"
    return "> [!TIP]\n> **All checks passed.**"


def _why_not_checked(member: Member) -> str:
    if not member.changed or not member.comparison:
        return ""
    return privacy.shown(member.comparison, member.show_values).not_checked


def marked_accepted(report: str, who: Callable[[], str | None]) -> str:
    """Changes the banner alone, so the data need not be compared again. `who` is asked only if it changes."""

    def banner(_held: re.Match[str]) -> str:
        name = who()
        return f"> [!NOTE]\n> **Accepted by {code(name) if name else 'a reviewer'}, despite these holds.**"

    return _HELD_PATTERN.sub(banner, report, count=1).replace(_HOW_TO_ACCEPT, _HOW_TO_TAKE_BACK, 1)


def marked_held(report: str) -> str:
    return _ACCEPTED_PATTERN.sub(_HELD, report, count=1).replace(_HOW_TO_TAKE_BACK, _HOW_TO_ACCEPT, 1)


def automerge(waits_for: str | None) -> str:
    """The phrase may end by quoting the forge, after a colon."""
    if not waits_for:
        return ""
    ours, _, quoted = waits_for.partition(": ")
    return f"**Automerge** waits for {ours}: {code(quoted)}." if quoted else f"**Automerge** waits for {ours}."


def _files(members: Sequence[Member], room: int) -> str:
    rows = [
        " | ".join(
            [
                f"| {code(member.snapshot.key.removesuffix('.dvc'))}",
                words.change(member),
                words.old_and_new(member, words.size),
                f"{code(words.source(member)[:200])} |",
            ]
        )
        for member in sorted(members, key=lambda member: not member.changed)
    ]
    hashes = [
        f"{m.snapshot.key}  {words.old_and_new(m, lambda pointer: f'{pointer.md5} ({pointer.size} B)')}"
        for m in members
        if m.changed
    ]
    table = fitting(rows, room // 2 - 100, "| and {} more | | | |")
    listing = block(fitting(hashes, room // 2 - 100, "and {} more"))
    full = _folded("Hashes", listing)
    return f"| Snapshot | Change | Size | Source |\n|---|---|---|---|\n{table}\n\n{full}"


def _details(member: Member, room: int, *, titled: bool) -> str:
    title = f"### {code(member.snapshot.name)}" if titled else ""
    readers = ", ".join(map(code, member.dependents[:15]))
    more = f", and {len(member.dependents) - 15} more" if len(member.dependents) > 15 else ""
    used_by = f"**Merging changes the input of:** {readers}{more}" if readers else ""
    output = _command_output(member, room // 3)
    budget = room - len(title) - len(used_by) - len(output) - 70
    if budget < 0:
        return ""
    details = diff_markdown.details(member.comparison, member.show_values, budget) if member.comparison else ""
    parts = [part for part in (output, _folded("Details", details), used_by) if part]
    return "\n\n".join([title, *parts]).strip() if parts else ""


def _command_output(member: Member, room: int) -> str:
    text = "\n".join(finding.output for finding in member.findings if finding.output)
    if not text or not member.show_values or room < 400:
        return ""
    return _folded("What the command printed", block(text[200 - room :]))


def withdrawal(result: Result) -> str:
    cause = "the source is back to what the base has" if result.update.snapshots else "this update no longer exists"
    return f"**Withdrawn:** {cause}, so the pointers are restored. This does not count as a refusal."


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(map(code, paths[:10]))


def conflicts(paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return (
        f"> [!IMPORTANT]\n> This branch conflicts with the base in {_listed(paths)}. "
        "It has the newest data, but a person must resolve that."
    )


def pushed_settings(paths: Sequence[str]) -> str:
    """For `.dvc` files whose `autoupdate` block a person changed on the branch."""
    if not paths:
        return ""
    return (
        f"> [!NOTE]\n> This branch changes the settings in {_listed(paths)}. They take effect only "
        "after merging, so this report used those of the base. To use them now, commit them to the base."
    )


def job_summary(results: Sequence[Result], dry_run: bool) -> str:
    ordered = sorted(results, key=lambda result: (result.outcome is not Outcome.FAILED, not result.changed))
    rows = [
        f"| {code(r.update.name)} | {words.outcome(r)} | {link(r.pull_request, r.pull_request_url)} | "
        f"{' '.join(code(reason) for reason in words.reasons(r)[:3])} |"
        for r in ordered
    ]
    table = fitting(rows, SUMMARY_LIMIT // 3, "| and {} more | | | |")
    parts = [
        "## autoupdate (dry run)" if dry_run else "## autoupdate",
        f"| Update | Outcome | Pull request | Notes |\n|---|---|---|---|\n{table}",
    ]
    return encodable("\n\n".join([*parts, *_summary_details(ordered)]))


def _summary_details(results: Sequence[Result]) -> Iterator[str]:
    shown = [r for r in results if r.outcome is Outcome.PROPOSED or (r.private and r.show_private)][:50]
    for result in shown:
        room = min(SUMMARY_LIMIT // 2 // len(shown), 30_000)
        yield f"## {code(result.update.name)}"
        yield proposal(result, room) if result.outcome is Outcome.PROPOSED else block(result.private[-room:])


def link(number: int | None, url: str | None) -> str:
    return f"[{number}]({url})" if url else ""
