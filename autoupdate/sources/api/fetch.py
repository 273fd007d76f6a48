"""Writes an API's records to the snapshot's file."""

import shutil
from itertools import chain

from autoupdate.base.content import hash_path
from autoupdate.base.redact import safe_url
from autoupdate.sources.api import ApiSettings
from autoupdate.sources.api.arcgis import Layer, write_feature_collection
from autoupdate.sources.api.records import Reader
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Fetched, Job
from autoupdate.tables.write import format_of, write_records


def fetch(job: Job) -> Fetched:
    api, name = job.settings(ApiSettings).api, job.snapshot.name
    assert api
    format_of(name)  # Refuses a name that we can't write, before the first request.
    client = Client.of(job, api.url)
    reader = Layer(job, api, client) if api.paging == "arcgis" else Reader(job, api, client)
    write = write_feature_collection if isinstance(reader, Layer) and reader.as_geojson else write_records
    batches = filter(None, reader.batches())
    if first := next(batches, None):
        write(job.target, name, chain([first], batches))
    elif job.snapshot.appends and (previous := job.previous()):
        shutil.copyfile(previous, job.target)  # With no record there is no header, and so no batch to append.
    else:
        write(job.target, name, [])
    return Fetched(hash_path(job.target), origin=safe_url(client.url), notes=tuple(reader.notes))
