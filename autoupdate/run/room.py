"""Bounds the temporary space that the updates in flight take together."""

import threading
from concurrent.futures import CancelledError

from autoupdate.snapshot.update import Update

# Comparing takes about twice as much again, for the old version and the engine. A hosted runner has 14 GB.
_ROOM = 4 << 30
_LARGE = 4 << 20
_LARGE_AT_ONCE, _UNKNOWN_AT_ONCE = 6, 8
_LARGEST_SHARE = _ROOM * 3 // 4  # A giant goes without other giants, but small updates still pass it.


def expected_size(update: Update) -> int | None:
    """Going by its last version."""
    sizes = [snapshot.pointer.size if snapshot.pointer else None for snapshot in update.snapshots]
    return None if None in sizes else sum(size or 0 for size in sizes)


def is_large(size: int | None) -> bool:
    return size is None or size >= _LARGE


def _share(size: int | None) -> int:
    if size is None:
        return _ROOM // _UNKNOWN_AT_ONCE
    if not is_large(size):
        return size
    return min(max(size, _ROOM // _LARGE_AT_ONCE), _LARGEST_SHARE)


class Room:
    """An update waits only before it starts. From then on it can finish, so nothing waits in a circle."""

    def __init__(self) -> None:
        self._shares: dict[str, int] = {}
        self._change = threading.Condition()
        self._waiting = 0
        self._closed = False

    @property
    def is_crowded(self) -> bool:
        """Whether some update is waiting for others to go."""
        with self._change:
            return self._waiting > 0

    def enter(self, update: Update) -> None:
        size = expected_size(update)
        share = _share(size) if is_large(size) else 0
        with self._change:
            self._waiting += 1
            self._change.wait_for(lambda: self._closed or sum(self._shares.values()) + share <= _ROOM)
            self._waiting -= 1
            if self._closed:
                raise CancelledError
            self._shares[update.name] = share

    def grow(self, update: Update, size: int) -> None:
        """For a download that turns out larger than its last version."""
        with self._change:
            self._shares[update.name] = max(self._shares.get(update.name, 0), _share(size))

    def resize(self, update: Update, size: int) -> None:
        with self._change:
            self._shares[update.name] = _share(size)
            self._change.notify_all()

    def leave(self, update: Update) -> None:
        with self._change:
            self._shares.pop(update.name, None)
            self._change.notify_all()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()
