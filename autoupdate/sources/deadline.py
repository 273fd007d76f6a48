"""The time that one fetch may take."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from autoupdate.base.errors import UpdateError


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def seconds_left(self) -> float:
        """Raises once the time is up, so a source calls it in every loop."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self._passed()
        return left

    @contextmanager
    def holding(self, slot: threading.Semaphore) -> Iterator[None]:
        """The wait for a turn is other fetches' doing, so it doesn't count."""
        queued = time.monotonic()
        with slot:
            self._end += time.monotonic() - queued
            yield

    def enforce[T](self, action: Callable[[], T]) -> T:
        """Gives up on time even while `action` is stuck in a library, as when a server drips its headers.

        A socket's time-out can't do that, since each byte starts it afresh. So `action` runs on a thread that can be
        left behind, and it ends when it next asks for `seconds_left`.
        """
        results: list[T] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(action())
            except BaseException as error:
                errors.append(error)

        left = self.seconds_left()
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        thread.join(left)
        if errors:
            raise errors[0]
        if not results:
            raise self._passed()
        return results[0]

    def _passed(self) -> UpdateError:
        return UpdateError(f"the fetch timed out after {self._seconds:g} s. Raise `timeout` if it needs longer.")
