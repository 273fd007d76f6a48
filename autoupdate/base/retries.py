"""Every retry and wait. Tests set AUTOUPDATE_NO_WAITS, so that they don't sit through the pauses."""

import os
import time
from collections.abc import Callable

from autoupdate.base.errors import UpdateError

_SHORTEST_POLL = 0.02


class Temporary(UpdateError):
    """A fault that may pass. `wait` is the pause that the other side asked for, in seconds."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def is_temporary(error: BaseException) -> bool:
    return isinstance(error, Temporary)


def growing_wait(error: BaseException, attempt: int) -> float:
    """What the other side asked for, or else 0.25 s, tripled after each attempt."""
    if isinstance(error, Temporary) and error.wait is not None:
        return error.wait
    return 0.25 * 3.0 ** (attempt - 1)


def retry[T](
    action: Callable[[], T],
    *,
    attempts: int,
    when: Callable[[BaseException], bool] = is_temporary,
    wait: Callable[[BaseException, int], float] = growing_wait,
) -> T:
    """Calls `action` again while it raises what `when` accepts. The last attempt's error is raised as it is.

    `wait` gets the error and the number of the attempt that failed, from 1. It may raise, to give up early.
    """
    import tenacity

    def seconds(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        assert error
        is_last = state.attempt_number == attempts  # tenacity asks for a wait even then.
        return 0 if is_last else wait(error, state.attempt_number)

    stop, again = tenacity.stop_after_attempt(attempts), tenacity.retry_if_exception(when)
    return tenacity.Retrying(retry=again, stop=stop, wait=seconds, sleep=pause, reraise=True)(action)


def poll[T](look: Callable[[], T], *, seconds: float, every: float) -> T | None:
    """Calls `look` until it gives something true, or returns None after `seconds`.

    It waits for something real to happen, so AUTOUPDATE_NO_WAITS only makes it look more often.
    """
    import tenacity

    polling = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda found: not found),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(_SHORTEST_POLL if _waits_are_off() else every),
        retry_error_callback=lambda _state: None,
    )
    return polling(look)


def pause(seconds: float) -> None:
    if not _waits_are_off():
        time.sleep(seconds)


def _waits_are_off() -> bool:
    return bool(os.environ.get("AUTOUPDATE_NO_WAITS"))
