"""Looks at an address for `add`: is it the data, or a page, an archive or a service that leads to it?"""

import posixpath
import re
from email.message import Message
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from autoupdate.base.content import write_stream
from autoupdate.base.redact import excerpt, redact
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import Layout
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.source import source_of
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.api.arcgis import describe, layers_of
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.sources.files.fetch import fetch_file
from autoupdate.sources.files.site import Link
from autoupdate.sources.files.suggest import glob_for, patterns_for
from autoupdate.sources.http.answer import Answer
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Fetched, Job, Validator
from autoupdate.sources.url.ftp import FtpSite
from autoupdate.sources.url.links import links_in
from autoupdate.sources.url.web import WebSite
from autoupdate.tables.file_names import ARCHIVE_ENDING, is_litter, suffix
from autoupdate.tables.raw import head
from autoupdate.tables.unpack import member_sizes
from autoupdate.tables.web_page import is_web_page

_MOST_MEMBERS = 200
_ARCGIS = re.compile(r"(?i)(?P<service>.*/(Feature|Map)Server)(?P<layer>/[0-9]+(/query)?)?/?(?P<query>\?.*)?")


class Choice(Struct, frozen=True):
    """One file that the address leads to."""

    label: str  # For a person to choose by.
    settings: dict[str, Any]  # The keys that fetch it, now and after the publisher's next release.
    name: str  # The file's name, or "" if nothing tells it.


class Sighting(Struct, frozen=True):
    kind: Literal["data", "page", "archive", "arcgis"]
    name: str = ""  # What the publisher calls the file.
    choices: tuple[Choice, ...] = ()  # A page's data links, an archive's members, or a service's layers.


def look(settings: Settings, tree: Tree, folder: str, scratch: Path) -> Sighting:
    """Follows `link` and dated addresses first. `folder` is where the .dvc file will be."""
    job = _job(settings.model_copy(update={"extract": None}), tree, folder, scratch)
    url = str(job.snapshot.source.target)
    if service := _ARCGIS.fullmatch(url):
        return _arcgis(job, service)
    if url.lower().startswith("ftp://") and url.endswith("/") and not settings.link:
        return _page(FtpSite(job, url).links())
    if job.snapshot.source.kind != "url" or not url.lower().startswith("http"):
        return Sighting("data", "" if settings.link else Link(url).name)
    answers: list[Answer] = []
    fetch_file(job, partial(_Glimpse, answers))
    name = _name_in(answers[-1])
    if is_web_page(job.target, "") or (suffix(name) in (".html", ".htm") and not settings.link):
        return _page(links_in(job.target.read_bytes(), answers[-1].url))
    if _may_be_archive(head(job.target), name) and (sizes := member_sizes(job.target)):
        return Sighting("archive", name, _members(sizes))
    return Sighting("data", name)


class _Glimpse(WebSite):
    """Downloads only the start of a file, unless it is an archive or a page."""

    def __init__(self, answers: list[Answer], job: Job, url: str) -> None:
        super().__init__(job, url)
        self._answers = answers

    def download(self, url: str, target: Path, validator: Validator) -> Fetched:
        def read(answer: Answer) -> Fetched:
            chunks, name = answer.body(), _name_in(answer)
            first = next(chunks, b"")
            target.write_bytes(first)
            is_needed_whole = is_web_page(target, "") or _may_be_archive(first, name)
            content = write_stream(chain([first], chunks if is_needed_whole else ()), target, answer.origin)
            self._answers.append(answer)
            return Fetched(content)

        return self._client.get(url, read)


def _may_be_archive(start: bytes, name: str) -> bool:
    return start.startswith(b"PK") or bool(ARCHIVE_ENDING.search(name))


def _name_in(answer: Answer) -> str:
    header = Message()
    header["Content-Disposition"] = answer.headers.get("Content-Disposition", "")
    return _file_name(header.get_filename() or Link(answer.url).name)


def _file_name(text: str) -> str:
    """A name from outside must not lead into another folder, or carry a secret into a commit."""
    name = posixpath.basename(text.replace("\\", "/")).lstrip(".")
    return name if name.isprintable() and redact(name) == name else ""


def _page(links: list[Link]) -> Sighting:
    choices = []
    for pattern, link in patterns_for(links).items():
        label = f"{link.text}: {link.name}" if link.text and link.text != link.name else link.name
        if redact(pattern) == pattern:
            choices.append(Choice(excerpt(label, 200), {"link": pattern}, _file_name(link.name)))
    return Sighting("page", choices=tuple(choices))


def _members(sizes: dict[str, int]) -> tuple[Choice, ...]:
    names = [name for name in sizes if not is_litter(name) and redact(name) == name]
    return tuple(
        Choice(f"{name} ({sizes[name]:,} bytes)", {"extract": glob_for(name, names)}, _file_name(name))
        for name in names[:_MOST_MEMBERS]
    )


def _arcgis(job: Job, address: re.Match[str]) -> Sighting:
    facts = describe(Client(job, address[0]))

    def choice(url: str, title: str) -> Choice:
        stem = re.sub(r"\W+", "_", redact(title)).strip("_").lower() or "layer"
        return Choice(excerpt(title, 200), {"api": {"url": url, "paging": "arcgis"}}, f"{stem}.csv")

    if address["layer"]:
        return Sighting("arcgis", choices=(choice(address[0], str(facts.get("name") or "")),))
    query = address["query"] or ""
    layers = [choice(f"{address['service']}/{number}{query}", title) for number, title in layers_of(facts)]
    return Sighting("arcgis", choices=tuple(layers))


def _job(settings: Settings, tree: Tree, folder: str, scratch: Path) -> Job:
    """As for a snapshot that has yet to be written. Whoever runs `add` may see what is found."""
    document, project = Document(posixpath.join(folder, "download.dvc"), b"meta: {}\n"), ProjectSettings()
    [output] = Layout(tree, project).outputs(document)
    source = source_of(document, ("meta",), settings, tree)
    snapshot = Snapshot(**vars(output), settings=settings.model_copy(update={"show_values": True}), source=source)
    checkouts = ScratchCheckouts(tree, tree.git, project, scratch, at_once=1, claimed=(), stored=lambda _file: [])
    return Job((snapshot,), scratch, {}, lambda: None, lambda _done, _total: None, checkouts)
