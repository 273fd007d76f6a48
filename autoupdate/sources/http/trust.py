"""Reads a source's `tls` setting."""

import posixpath
import re

from autoupdate.base.errors import UpdateError
from autoupdate.sources.http.connections import Trust
from autoupdate.sources.http.settings import HttpSettings
from autoupdate.sources.job import Job

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


def trust_of(job: Job) -> Trust:
    tls = job.settings(HttpSettings).tls
    if not tls:
        return Trust()
    if not tls.ca_file:
        return Trust(fingerprint=tls.fingerprint)
    data = _read(job, tls.ca_file)
    # Bundles have comments between their certificates, in any encoding.
    return Trust(certificates=b"\n".join(_PEM.findall(data)).decode() or data)


def _read(job: Job, name: str) -> bytes:
    """From the commit that the run reads, or else from this machine."""
    tree = job.checkouts.tree
    for folder in (job.snapshot.folder, ""):
        path = posixpath.normpath(posixpath.join(folder, name))
        if tree.commit and tree.has(path):
            return tree.read([path])[path]
        if (tree.git.root / path).is_file():
            return (tree.git.root / path).read_bytes()
    raise UpdateError(f"`tls.ca_file` names {name}, which is missing. Commit it beside the .dvc file.")
