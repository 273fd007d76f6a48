"""Lets each update go through by itself, and gathers those that are ready together."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from queue import Empty, SimpleQueue

from autoupdate.model.options import Options
from autoupdate.model.results import Result
from autoupdate.run.propose import Judged
from autoupdate.run.room import Room, expected_size, is_large
from autoupdate.snapshot.update import Update

_GATHERING_SECONDS = 5  # How long new data waits for company, so that it shares a push.
_GLANCE_SECONDS = 0.05
_CHECKS_AT_ONCE, _LARGE_CHECKS_AT_ONCE = 4, 2
_SMALL_CHECKS_AT_ONCE = 12  # Most of them are waiting for the store, or for their turn to compare.
_LARGE_THREADS = 8


class Flow:
    """Scripts, large data and small data have a lane each, so that none of them queues behind another."""

    def __init__(self, options: Options) -> None:
        self.room = Room()
        self._scripts = ThreadPoolExecutor(options.scripts_at_once + _CHECKS_AT_ONCE)
        self._large = ThreadPoolExecutor(options.jobs or _LARGE_THREADS)
        self._small = ThreadPoolExecutor(options.downloads_at_once + _CHECKS_AT_ONCE)
        self._small_checks = threading.Semaphore(options.jobs or _SMALL_CHECKS_AT_ONCE)
        self._large_checks = threading.Semaphore(min(options.downloads_at_once, _LARGE_CHECKS_AT_ONCE))
        if options.jobs == 1:
            self._scripts = self._small = self._large
        self._finished: SimpleQueue[Future[Judged]] = SimpleQueue()
        self.unfinished = 0

    def __enter__(self) -> Flow:
        return self

    def __exit__(self, *_: object) -> None:
        """After an interrupt nothing more starts, and the work under way is not waited for."""
        self.room.close()
        for lane in (self._scripts, self._large, self._small):
            lane.shutdown(wait=False, cancel_futures=True)

    def start(self, updates: Sequence[Update], work: Callable[[Update], Judged]) -> None:
        self.unfinished += len(updates)
        for update in updates:
            self._lane_of(update).submit(work, update).add_done_callback(self._finished.put)

    def _lane_of(self, update: Update) -> ThreadPoolExecutor:
        if any(snapshot.source.runs_code for snapshot in update.snapshots):
            return self._scripts
        return self._large if is_large(expected_size(update)) else self._small

    def turn_to_check(self, result: Result) -> AbstractContextManager[object]:
        """Checks take memory and processors, so few run at once."""
        if not result.changed:
            return nullcontext()
        size = sum(member.pointer.size or 0 for member in result.changed if member.pointer)
        return self._large_checks if is_large(size) else self._small_checks

    def batches(self, can_afford: Callable[[int, int], bool]) -> Iterator[list[Judged]]:
        """`can_afford(ready, unfinished)` says whether that much new data may go ahead of the rest."""
        batch: list[Judged] = []
        news, first_news = 0, 0.0
        while self.unfinished:
            for judged in self._arrivals():
                batch.append(judged)
                if judged.is_news:
                    first_news = first_news if news else time.monotonic()
                    news += 1
            has_waited = news > 0 and time.monotonic() - first_news >= _GATHERING_SECONDS
            is_in_the_way = self.room.is_crowded and any(judged.size for judged in batch)
            if not self.unfinished or is_in_the_way or (has_waited and can_afford(news, self.unfinished)):
                yield sorted(batch, key=lambda judged: judged.update.name)
                batch, news = [], 0

    def _arrivals(self) -> Iterator[Judged]:
        try:
            future = self._finished.get(timeout=_GLANCE_SECONDS)
            while True:
                self.unfinished -= 1
                yield future.result()
                future = self._finished.get_nowait()
        except Empty:
            return
