"""A backtest, printed a version at a time, so that a long one shows progress and needs no more memory."""

import sys
from collections import Counter
from collections.abc import Sequence

from autoupdate.base.escape import inert_json, one_line
from autoupdate.compare.differences import Comparison, counted

_WORDS = {"pass": "passed", "hold": "held", "fail": "failed", "not checked": "not checked", "same": "unchanged"}
_STYLES = {"pass": "green", "hold": "bold yellow", "fail": "bold red", "not checked": "cyan", "same": "dim"}


class TextSteps:
    def step(self, label: str, comparison: Comparison, show_values: bool) -> None:
        from autoupdate.report import console, diff_words

        outcome = comparison.outcome
        lines = [
            console.line(f"{_WORDS[outcome]:<11} {one_line(label)}: {diff_words.summary(comparison)}", _STYLES[outcome])
        ]
        for finding in comparison.findings:
            if finding.verdict != "note" or finding.is_habit:
                lines.append(console.line(f"{'':<13} {finding.check}: {one_line(finding.text(show_values))}"))
        console.show(*lines)

    def end(self, outcomes: Counter[str], settings: Sequence[tuple[str, str]]) -> None:
        from autoupdate.report import console

        counts = ", ".join(f"{outcomes[outcome]:,} {word}" for outcome, word in _WORDS.items() if outcomes[outcome])
        lines = ["", f"{counted(outcomes.total(), 'update')}: {counts}."]
        if not outcomes:
            lines = ["There is nothing to replay, since that takes two versions."]
        if settings:
            lines += ["", "Worth adding to the snapshot's `autoupdate` block:"]
            lines += [f"  {one_line(line)}  # {reason.capitalize()}." for line, reason in settings]
        console.show(*map(console.line, lines))


class JsonSteps:
    def __init__(self) -> None:
        self._before = '{"steps": [\n'

    def step(self, label: str, comparison: Comparison, show_values: bool) -> None:
        sys.stdout.write(self._before + inert_json({"version": label, **comparison.to_json(show_values)}))
        self._before = ",\n"

    def end(self, outcomes: Counter[str], settings: Sequence[tuple[str, str]]) -> None:
        totals = {outcome.replace(" ", "_"): outcomes[outcome] for outcome in _WORDS}
        rest = inert_json({"totals": totals, "settings": [line for line, _ in settings]})
        opening = "" if outcomes else self._before
        sys.stdout.write(f"{opening}\n],{rest.removeprefix('{')}\n")
