"""What a check is, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import chain
from typing import Literal

from msgspec import Struct, field

from autoupdate.base import clock
from autoupdate.checks.history import History
from autoupdate.compare.differences import Comparison, Finding, TableDiff
from autoupdate.compare.expectations import Expectations
from autoupdate.compare.measures import Measures
from autoupdate.tables.rules import Rules

Action = Literal["hold", "allow", "fail"]


class Policy(Struct, frozen=True):
    """What the user set under `checks`. Whatever is left out has its default."""

    actions: Mapping[str, Action] = {}
    limits: Mapping[str, float] = {}


class Judging(Struct, frozen=True):
    """All that a verdict depends on, other than the two versions."""

    rules: Rules = field(default_factory=Rules)
    policy: Policy = field(default_factory=Policy)
    expect: Expectations = field(default_factory=Expectations)
    history: History = field(default_factory=History)
    returns_to: str = ""  # Names the earlier version of the base that has this very content, if there is one.
    now: datetime = field(default_factory=clock.now)

    @property
    def names_set(self) -> list[str]:
        """The names that a person wrote in the settings, which may be shown where values may not."""
        key = self.rules.key
        keys = [*key, *chain.from_iterable(key.values())] if isinstance(key, Mapping) else key
        ruled = (name for _, rules in self.expect.tables for name in (*rules.columns, *rules.primary_key))
        return [*keys, *self.rules.ignore_columns, *self.rules.ignore_members, *self.expect.names(), *ruled]


class Case(Judging, frozen=True, kw_only=True):
    comparison: Comparison


class Check(Struct, frozen=True):
    """One kind of hold. With neither function, it is raised while a file is read or a proposal is made."""

    name: str
    summary: str  # For the manual's table, and for editors.
    on_table: Callable[[TableDiff, Measures, Case], Iterable[Finding]] | None = None  # For each changed table.
    on_whole: Callable[[Case], Iterable[Finding]] | None = None
    limits: Mapping[str, float] = {}  # Shares that the user may set, with their defaults.
    parts: Mapping[str, str] = {}  # Patterns with a setting of their own, and their summaries.
