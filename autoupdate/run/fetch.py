"""Runs an update's sources, and removes what they left once it is published."""

import shutil
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

from msgspec import Struct, field

from autoupdate.base import log
from autoupdate.base.content import Content, Pointer, hash_path
from autoupdate.base.disk import remove
from autoupdate.base.errors import Error
from autoupdate.base.parallel import each
from autoupdate.base.records import replace
from autoupdate.model.options import Options
from autoupdate.model.results import Download, expected
from autoupdate.model.state import Seen
from autoupdate.proposal.survey import ProposalState
from autoupdate.report.progress import Progress
from autoupdate.run.append import whole_version
from autoupdate.snapshot.ignored import dvc_ignored
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.sources import KINDS
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.sources.job import Fetched, Job
from autoupdate.store import Stores
from autoupdate.workspace.ledger import Ledger

_VALIDATOR_LIFE = timedelta(days=7)


class _Wanted(Struct, frozen=True):
    snapshot: Snapshot
    latest: Pointer | None  # The open proposal's version, else the base's.
    seen: Seen | None  # What the last run learned of the source.
    trusted: bool  # Whether the source may answer that nothing has changed since.


class _Shared(Struct):
    """One run of a source. A script may fill snapshots of several updates, and the first to get here runs it."""

    wanted: list[_Wanted] = []
    turn: threading.Lock = field(default_factory=threading.Lock)
    downloads: dict[str, Download] | None = None


class Fetcher:
    def __init__(
        self, ledger: Ledger, stores: Stores, checkouts: ScratchCheckouts, options: Options, started: datetime
    ) -> None:
        self._ledger = ledger
        self._stores = stores
        self._checkouts = checkouts
        self._options = options
        self._started = started
        self._progress = Progress()
        self._download_slots = threading.Semaphore(options.downloads_at_once)
        self._sources: dict[str, _Shared] = defaultdict(_Shared)
        self._folders: dict[str, list[Path]] = defaultdict(list)  # By snapshot key. A script's is shared.
        self._users: dict[Path, set[str]] = {}
        self._keys: set[str] = set()

    def plan(self, updates: Sequence[Update], standings: Mapping[str, ProposalState], named: Snapshot | None) -> None:
        """Manual snapshots are left out, and under `put` all but the one named."""
        for update in updates:
            seen = self._ledger[update.slug].seen
            for snapshot in update.snapshots:
                if snapshot == named or (not named and snapshot.source.kind != "manual"):
                    wanted = self._wanted(snapshot, seen.get(snapshot.key), standings[update.name])
                    self._sources[snapshot.source.owner].wanted.append(wanted)
                    self._keys.add(snapshot.key)

    def showing_progress(self) -> AbstractContextManager[None]:
        return self._progress.showing(len(self._sources))

    def fetch(self, update: Update, on_size: Callable[[int], None]) -> dict[str, Download]:
        """By snapshot key. `on_size` hears how large a download is, as soon as that shows."""
        keys = [snapshot.key for snapshot in update.snapshots if snapshot.key in self._keys]
        owners = dict.fromkeys(snapshot.source.owner for snapshot in update.snapshots if snapshot.key in keys)
        sources = [self._sources[owner] for owner in owners]
        fetched = each(partial(self._fetch_once, on_size), sources, self._options.downloads_at_once)
        return {key: download for downloads in fetched for key, download in downloads.items() if key in keys}

    def again(self, update: Update, snapshot: Snapshot, standing: ProposalState) -> Download:
        """Without a validator, for when "unchanged" turns out to mean content that nobody has."""
        seen = self._ledger[update.slug].seen.get(snapshot.key)
        wanted = _Wanted(snapshot, standing.latest(snapshot), seen, trusted=False)
        return self._fetch_together([wanted], lambda _size: None)[snapshot.key]

    def discard(self, update: Update, downloads: Mapping[str, Download]) -> None:
        for download in downloads.values():
            if download.content:
                remove(download.content.path)
        for snapshot in update.snapshots:
            for folder in self._folders.pop(snapshot.key, ()):
                self._users[folder].discard(snapshot.key)
                if not self._users[folder]:
                    shutil.rmtree(folder, ignore_errors=True)

    def _wanted(self, snapshot: Snapshot, seen: Seen | None, standing: ProposalState) -> _Wanted:
        if not seen or self._options.upload or seen.settings != snapshot.fingerprint:
            return _Wanted(snapshot, standing.latest(snapshot), seen, trusted=False)
        is_fresh = timedelta(0) <= self._started - seen.downloaded < _VALIDATOR_LIFE
        return _Wanted(snapshot, standing.latest(snapshot), seen, trusted=is_fresh and not self._options.no_cache)

    def _fetch_once(self, on_size: Callable[[int], None], source: _Shared) -> dict[str, Download]:
        with source.turn:
            if source.downloads is None:
                source.downloads = self._fetch_together(source.wanted, on_size)
            return source.downloads

    def _fetch_together(self, wanted: Sequence[_Wanted], on_size: Callable[[int], None]) -> dict[str, Download]:
        started, loaded = time.monotonic(), []

        @cache
        def previous(index: int) -> Path | None:
            one = wanted[index]
            if (path := self._stores.needed(one.snapshot, one.latest)) and one.latest:
                loaded.append(Content(path, one.latest))
            return path

        results: Sequence[Fetched | Error]
        try:
            results = self._run(wanted, partial(previous, 0), on_size)
        except Exception as error:
            results = [expected(error)] * len(wanted)
        downloads = {}
        for index, (one, result) in enumerate(zip(wanted, results, strict=True)):
            result = self._finished(one.snapshot, result, partial(previous, index))
            sent = one.seen if one.trusted else None
            downloads[one.snapshot.key] = Download(result, sent, one.latest, time.monotonic() - started)
            log.info("fetched" if isinstance(result, Fetched) else "fetch failed", snapshot=one.snapshot.key)
        for content in loaded:
            self._stores.release(content)
        return downloads

    def _run(
        self, wanted: Sequence[_Wanted], previous: Callable[[], Path | None], on_size: Callable[[int], None]
    ) -> Sequence[Fetched | Error]:
        first, upload = wanted[0], self._options.upload
        remembered = first.seen.validator if first.seen else {}
        validator = remembered if first.trusted else {}
        fresh_until = validator.get("fresh_until")
        if self._options.due and fresh_until and self._started < datetime.fromisoformat(fresh_until):
            return [Fetched(None, validator)]
        kind = KINDS["manual" if upload else first.snapshot.source.kind]
        slot = nullcontext() if kind.runs_code else self._download_slots  # Scripts wait for a checkout instead.
        with slot, self._progress.task(first.snapshot.name) as show:
            staging = self._new_folder({one.snapshot.key for one in wanted})

            def progress(done: int, total: int | None) -> None:
                show(done, total)
                on_size(total or done)

            job = Job(
                snapshots=tuple(one.snapshot for one in wanted),
                staging=staging,
                validator=validator,
                remembered=remembered,
                previous=previous,
                progress=progress,
                checkouts=self._checkouts,
                full=self._options.full,
                upload=upload.file if upload else None,
            )
            try:
                return kind.fetch(job)
            except Exception:
                shutil.rmtree(staging, ignore_errors=True)
                raise

    def _new_folder(self, keys: set[str]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._checkouts.folder, prefix="fetch-"))
        self._users[folder] = set(keys)
        for key in keys:
            self._folders[key].append(folder)
        return folder

    def _finished(
        self, snapshot: Snapshot, fetched: Fetched | Error, previous: Callable[[], Path | None]
    ) -> Fetched | Error:
        if isinstance(fetched, Error) or not fetched.content:
            return fetched
        try:
            fetched = replace(fetched, content=self._without_ignored(snapshot, fetched.content))
            content = whole_version(snapshot, fetched, self._options.upload, previous)
            if content.pointer == snapshot.pointer:  # Most days most data is unchanged, and needs no room.
                remove(content.path)
            return replace(fetched, content=content)
        except Exception as error:
            return expected(error)

    def _without_ignored(self, snapshot: Snapshot, content: Content) -> Content:
        """Or `dvc status` would call the folder modified."""
        members = {f"{snapshot.path}/{name}": content.path / name for name in content.files}
        unseen = dvc_ignored(self._checkouts.tree, members)
        for path in unseen:
            members[path].unlink()
        return hash_path(content.path) if unseen else content
