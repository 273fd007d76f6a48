"""Runs the sources side by side."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from autoupdate.base import log
from autoupdate.base.content import Pointer, hash_path
from autoupdate.base.disk import copy
from autoupdate.base.errors import Error, UpdateError
from autoupdate.base.parallel import each
from autoupdate.model.results import Download, expected
from autoupdate.model.state import Seen
from autoupdate.proposal.survey import ProposalState
from autoupdate.report.progress import Progress
from autoupdate.snapshot.ignored import dvc_ignored
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.sources import process, source_for
from autoupdate.sources.job import Fetched, Job
from autoupdate.workspace.checkout import Workspace
from autoupdate.workspace.lookup import find_snapshot

_FETCHES_AT_ONCE, _SCRIPTS_AT_ONCE = 16, 4
_VALIDATOR_LIFE = timedelta(days=7)


class _Wanted(NamedTuple):
    snapshot: Snapshot
    latest: Pointer | None  # The open proposal's version, else the base's.
    seen: Seen | None


class Fetcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._options = workspace.options
        self._progress = Progress()
        self._checkouts = workspace.checkouts

    def fetch(self, updates: Sequence[Update], standings: Mapping[str, ProposalState]) -> dict[str, Download]:
        """By snapshot key. Manual snapshots are left out, and under `put` all but the one named."""
        by_source: dict[str, list[_Wanted]] = defaultdict(list)
        named = self._options.upload and find_snapshot(self._workspace, self._options.upload.snapshot)
        for update in updates:
            standing, seen = standings.get(update.name, ProposalState()), self._workspace.ledger[update.slug].seen
            for snapshot in update.snapshots:
                if snapshot == named if named else snapshot.source.kind != "manual":
                    wanted = _Wanted(
                        snapshot, standing.latest(snapshot), self._trusted(snapshot, seen.get(snapshot.key))
                    )
                    by_source[snapshot.source.owner].append(wanted)
        # Each kind has its own lane, so that scripts waiting their turn hold up no download.
        lanes: dict[bool, list[list[_Wanted]]] = defaultdict(list)
        for wanted_together in by_source.values():
            lanes[wanted_together[0].snapshot.source.kind in ("script", "command")].append(wanted_together)
        run_lane = partial(each, self._fetch_together, at_once=self._options.jobs or _FETCHES_AT_ONCE)
        try:
            with self._progress.showing(len(by_source)):
                finished = each(run_lane, lanes.values(), at_once=1 if self._options.jobs == 1 else 2)
        finally:
            process.end_all()
        return {key: download for lane in finished for downloads in lane for key, download in downloads.items()}

    def again(self, snapshot: Snapshot, standing: ProposalState) -> Download:
        """Without a validator, for when "unchanged" turns out to mean content that nobody has."""
        return self._fetch_together([_Wanted(snapshot, standing.latest(snapshot), None)])[snapshot.key]

    def _trusted(self, snapshot: Snapshot, seen: Seen | None) -> Seen | None:
        if not seen or self._options.no_cache or self._options.upload or seen.settings != snapshot.fingerprint:
            return None
        return seen if timedelta(0) <= self._workspace.started - seen.downloaded < _VALIDATOR_LIFE else None

    def _fetch_together(self, wanted: Sequence[_Wanted]) -> dict[str, Download]:
        first, started = wanted[0], time.monotonic()
        staging = Path(tempfile.mkdtemp(dir=self._workspace.scratch, prefix="fetch-"))
        previous = {
            one.snapshot.key: cache(partial(self._workspace.needed_version, one.snapshot, one.latest)) for one in wanted
        }
        results: Sequence[Fetched | Error]
        with self._progress.task(first.snapshot.name) as progress:
            job = Job(
                snapshots=tuple(one.snapshot for one in wanted),
                staging=staging,
                validator=first.seen.validator if first.seen else {},
                previous=previous[first.snapshot.key],
                progress=progress,
                checkouts=self._checkouts,
                full=self._options.full,
            )
            try:
                results = self._run(job)
            except Exception as error:
                results = [expected(error)] * len(wanted)
                shutil.rmtree(staging, ignore_errors=True)
        downloads = {}
        for (snapshot, latest, seen), result in zip(wanted, results, strict=True):
            try:
                result = (
                    self._finish(snapshot, result, previous[snapshot.key]) if isinstance(result, Fetched) else result
                )
            except Exception as error:
                result = expected(error)
            downloads[snapshot.key] = Download(result, seen, latest, time.monotonic() - started)
            log.info("fetched" if isinstance(result, Fetched) else "fetch failed", snapshot=snapshot.key)
        return downloads

    def _run(self, job: Job) -> Sequence[Fetched | Error]:
        if upload := self._options.upload:
            copy(upload.file.resolve(), job.target)
            return [Fetched(hash_path(job.target), origin=str(upload.file))]
        fresh_until = job.validator.get("fresh_until")
        if self._options.due and fresh_until and self._workspace.started < datetime.fromisoformat(fresh_until):
            return [Fetched(None, job.validator)]
        return source_for(job.snapshot.source.kind).fetch(job)

    def _finish(self, snapshot: Snapshot, fetched: Fetched, previous: Callable[[], Path | None]) -> Fetched:
        content, upload, settings = fetched.content, self._options.upload, snapshot.settings
        if not content:
            return fetched
        members = {f"{snapshot.path}/{name}": content.path / name for name in content.files}
        if unseen := dvc_ignored(self._workspace.tree, members):  # Or `dvc status` would call the folder modified.
            for path in unseen:
                members[path].unlink()
            content = hash_path(content.path)
        if upload and not upload.any_columns and (before := previous()):
            from autoupdate.tables.append import require_same_columns

            require_same_columns(before, content.path, snapshot.name)
        source_appends = settings.sql and settings.sql.incremental and not upload
        wants_append = (settings.mode == "append" and not source_appends) or (upload and upload.append)
        if wants_append and (before := previous()):
            from autoupdate.tables.append import append

            if not isinstance(settings.key, tuple) or not settings.key:
                raise UpdateError("appending needs `key`, a list of the columns that identify a row. Add it.")
            joined = content.path.with_name(f"appended-{content.path.name}")
            append(before, content.path, joined, snapshot.name, settings.key)
            content.path.unlink()
            content = hash_path(joined)
        if content.pointer == snapshot.pointer and content.path.is_file():
            content.path.unlink()  # Most days most data is unchanged, and all of it together may not fit on the disk.
        return replace(fetched, content=content)
