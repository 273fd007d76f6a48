"""How many more requests a run may make before the forge turns it away."""

import math
import time
from collections import deque
from collections.abc import Mapping

from autoupdate.base.errors import UpdateError

_RESERVE = 40  # For the dashboard and alerts.
_SMALLEST_RESERVE = 3
_GITHUB_WRITES_AN_HOUR = 500  # A secondary limit, of which no header tells.
_HOUR = 3600


class BudgetSpent(Exception):
    """The update is left for the next run."""


class Budget:
    def __init__(self, *, is_github: bool) -> None:
        self._most_writes = _GITHUB_WRITES_AN_HOUR if is_github else math.inf
        self._writes: deque[float] = deque()
        self._remaining = math.inf
        self._reserve = _RESERVE
        self.at_start = self.left
        self.stopped: str | None = None  # Why the run gave up on the forge, if it did.

    def count(self, verb: str, headers: Mapping[str, str]) -> None:
        """Takes note of one answered request."""
        now = time.monotonic()
        if verb != "GET":
            self._writes.append(now)
        while self._writes and self._writes[0] < now - _HOUR:
            self._writes.popleft()
        if not (remaining := headers.get("x-ratelimit-remaining", "")).isdecimal():
            return
        is_first = self._remaining == math.inf
        self._remaining = int(remaining)
        if is_first:  # However little there is, some of it goes to proposals.
            self._reserve = min(_RESERVE, max(_SMALLEST_RESERVE, int(remaining) // 5))
            self.at_start = self.left

    @property
    def left(self) -> float:
        """What proposals and merges may still spend, were it all on writes."""
        return min(self._remaining, self._most_writes - len(self._writes)) - self._reserve

    def affords(self, requests: float) -> bool:
        return not self.stopped and requests <= self.left

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise UpdateError(self.stopped)
