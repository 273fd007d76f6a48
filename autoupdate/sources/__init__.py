"""Where data comes from. Each kind is a module that fits `job.Source`, loaded when first used."""

from importlib import import_module
from typing import cast

from autoupdate.sources.job import Source

KINDS = {"url": "url", "script": "script", "command": "script", "api": "api", "sql": "sql", "bucket": "bucket"}


def source_for(kind: str) -> Source:
    return cast(Source, import_module(f"{__name__}.{KINDS[kind]}"))
