"""The decision. It reads nothing and writes nothing."""

from collections.abc import Sequence
from typing import Protocol

from autoupdate.model.results import Outcome


class Resolved(Protocol):
    @property
    def changed(self) -> bool:
        """It differs from the base."""

    @property
    def as_proposed(self) -> bool:
        """It equals what our last proposal has for it."""

    @property
    def refused(self) -> bool:
        """People turned this content down."""


def decide(members: Sequence[Resolved], *, failed: bool, is_open: bool, member_left: bool = False) -> Outcome:
    """`member_left`: the open proposal changes a snapshot that is no longer in the update."""
    changed = [member for member in members if member.changed]
    if failed:
        return Outcome.FAILED
    if not changed:
        return Outcome.WITHDRAWN if is_open else Outcome.UNCHANGED
    if all(member.refused for member in changed):
        return Outcome.DECLINED
    if is_open and not member_left and all(member.as_proposed for member in members):
        return Outcome.PENDING
    return Outcome.PROPOSED
