"""Writes an API's records to the snapshot's file."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from autoupdate.base.content import hash_path
from autoupdate.base.redact import safe_url
from autoupdate.sources.api import ApiSettings
from autoupdate.sources.api.all_pages import Reader
from autoupdate.sources.api.arcgis import Layer
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Fetched, Job
from autoupdate.tables.cells import as_json
from autoupdate.tables.write import format_of, write_records
from autoupdate.tables.write_text import json_array, write_text


def fetch(job: Job) -> Fetched:
    api, name = job.settings(ApiSettings).api, job.snapshot.name
    assert api
    write = _write_features if format_of(name) == ".geojson" else write_records
    client = Client(job, api.url)
    reader = Layer(job, api, client) if api.paging == "arcgis" else Reader(job, api, client)
    batches = filter(None, reader.batches())
    if first := next(batches, None):
        write(job.target, name, chain([first], batches))
    elif job.snapshot.appends and (previous := job.previous()):
        shutil.copyfile(previous, job.target)  # With no record there is no header, and so no batch to append.
    else:
        write(job.target, name, [])
    return Fetched(hash_path(job.target), origin=safe_url(client.url), notes=tuple(reader.notes))


def _write_features(target: Path, name: str, batches: Iterable[Sequence[Any]]) -> None:
    features = json_array(list(map(as_json, batch)) for batch in batches)
    write_text(target, name, chain(['{"type":"FeatureCollection","features":'], features, ["}\n"]))
