"""`backtest`: what the checks would have made of a dataset's past versions."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from autoupdate.base.content import hash_path
from autoupdate.base.records import replace
from autoupdate.checks.check import Judging
from autoupdate.checks.history import figures_of
from autoupdate.checks.verdict import assess
from autoupdate.compare.differences import Comparison
from autoupdate.compare.wanted import Wanted

_OFTEN = 0.2  # A hold on this share of the updates is not worth reading.


class PastVersion(Struct, frozen=True):
    label: str
    path: Path
    name: str  # Gives its format.
    time: datetime | None = None
    is_private: bool = False
    release: Callable[[], None] = lambda: None  # Frees the disk that it takes.


class Replay:
    """Lives through the versions as if a person merged each hold, and automerge took the rest."""

    def __init__(self, judging: Judging) -> None:
        self._judging = judging
        self.base: PastVersion | None = None  # The last version that did not fail. Its file must stay.
        self._base_md5: str | None = None
        self._earlier: dict[str, str] = {}  # Labels by MD5.

    def judge(self, version: PastVersion) -> tuple[Comparison, str]:
        """The verdict on a version, and its MD5. Nothing is merged."""
        md5, base = hash_path(version.path).pointer.md5, self.base
        judging = replace(self._judging, now=version.time or self._judging.now)
        if md5 in self._earlier:
            judging = replace(judging, returns_to=f"version {self._earlier[md5]}")
        old, old_name = (base.path, base.name) if base else (None, None)
        return assess(old, version.path, version.name, judging, Wanted(chart=False), old_name=old_name), md5

    def step(self, version: PastVersion) -> Comparison:
        comparison, md5 = self.judge(version)
        if comparison.verdict == "fail" or comparison.same:
            version.release()
            return comparison
        is_allowed = self._judging.policy.actions.get("unchecked") == "allow"
        by_person = comparison.first or comparison.verdict == "hold" or bool(comparison.not_checked and not is_allowed)
        figures = figures_of(comparison, md5, self._base_md5)
        history = self._judging.history.then(figures, version.time or self._judging.now, by_person=by_person)
        self._judging = replace(self._judging, history=history)
        if self.base:
            self.base.release()
        self.base, self._base_md5 = version, md5
        self._earlier.setdefault(md5, version.label)
        return comparison


class Totals:
    def __init__(self, *, has_automerge: bool = False) -> None:
        self._has_automerge = has_automerge
        self.outcomes: Counter[str] = Counter()
        self._holds: Counter[str] = Counter()
        self._ignores: Counter[str] = Counter()
        self._keys: set[tuple[str, ...]] = set()

    def add(self, comparison: Comparison) -> None:
        self.outcomes[comparison.outcome] += 1
        self._holds.update({finding.check for finding in comparison.findings if finding.verdict == "hold"})
        self._ignores.update(filter(None, [comparison.ignore]))
        if len(comparison.tables) == 1 and comparison.tables[0].key_inferred:
            self._keys.add(comparison.tables[0].key)

    def settings(self) -> Iterator[tuple[str, str]]:
        """Lines for the `autoupdate` block, each with its reason."""
        changes = self.outcomes.total() - self.outcomes["same"]
        if len(self._keys) == 1:
            yield f"key: {json.dumps(next(iter(self._keys)), ensure_ascii=False)}", "it identified the rows every time"
        for line, count in self._ignores.most_common(1):
            yield line, f"{count:,} of the updates changed nothing else"
        frequent = [check for check, count in self._holds.most_common() if count > max(3, _OFTEN * changes)]
        if frequent:
            allowed = ", ".join(f"{check}: allow" for check in frequent)
            yield f"checks: {{{allowed}}}", "only if those holds were all false alarms"
        if changes and not self._has_automerge and self.outcomes["pass"] >= changes / 2:
            yield "automerge: true", f"{self.outcomes['pass']:,} of {changes:,} updates would have merged by themselves"
