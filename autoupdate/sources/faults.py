"""The failures that every protocol has, and how often a download is tried."""

from collections.abc import Callable

from autoupdate.base import retries
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.sources.deadline import Deadline

SILENCE_SECONDS = 120
_ATTEMPTS = 4


class NotFound(UpdateError):
    """There is nothing at that address. An earlier date may have something, or an API's last page has been read."""


def persist[T](action: Callable[[], T], deadline: Deadline) -> T:
    """Tries again while `action` raises `retries.Temporary`, and the time allows."""

    def wait(error: BaseException, attempt: int) -> float:
        seconds = retries.growing_wait(error, attempt)
        Limit.MAX_WAIT_SECONDS.check(seconds, f"{error} It asks for a wait of {seconds:.0f} s")
        if seconds >= deadline.seconds_left():
            raise UpdateError(f"{error} The fetch timed out before it could be tried again.")
        return seconds

    try:
        return retries.retry(action, attempts=_ATTEMPTS, wait=wait)
    except retries.Temporary as error:
        raise UpdateError(f"{error} Gave up after {_ATTEMPTS} attempts; the next run tries again.") from None
