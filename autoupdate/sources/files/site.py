"""What finding a file needs of a protocol."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from autoupdate.sources.job import Fetched, Job, Validator

_DATA = re.compile(
    r"(?i)[.=/](csv|tsv|tab|psv|txt|dat|xlsx?|xlsm|ods|(geo|nd)?json|jsonl|xml|parquet|feather|arrow|sqlite|gpkg"
    r"|dta|sav|sas7bdat|xpt|nc|zip|tar|tgz|gz|bz2|xz|zst)($|[?&])"
)


class Link(Struct, frozen=True):
    url: str
    text: str = ""

    @property
    def name(self) -> str:
        return posixpath.basename(unquote(urlsplit(self.url).path).rstrip("/"))

    @property
    def looks_like_data(self) -> bool:
        return bool(_DATA.search(self.url))


class Site(Protocol):
    """Both methods raise `NotFound` where nothing is."""

    url: str  # The configured address, with its variables expanded.

    def links(self) -> list[Link]:
        """Those on the page at `url`, or the files in that folder."""

    def download(self, url: str, target: Path, validator: Validator) -> Fetched: ...


SiteAt = Callable[[Job, str], Site]  # Given the address as it is configured.
