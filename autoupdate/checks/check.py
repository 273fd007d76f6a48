"""What a check is, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from autoupdate.compare.differences import Comparison, Finding, TableDiff
from autoupdate.compare.measures import Measures

Action = Literal["hold", "allow", "fail"]


@dataclass(frozen=True)
class Policy:
    """What the user set under `checks`. Whatever is left out has its default."""

    actions: Mapping[str, Action] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    comparison: Comparison
    policy: Policy


@dataclass(frozen=True)
class Check:
    """One kind of hold. With neither function, it is raised while a file is read or a proposal is made."""

    name: str
    summary: str  # For the manual's table, and for editors.
    on_table: Callable[[TableDiff, Measures, Case], Iterable[Finding]] | None = None  # For each changed table.
    on_whole: Callable[[Case], Iterable[Finding]] | None = None
    limits: Mapping[str, float] = field(default_factory=dict)  # Shares that the user may set, with their defaults.
