from pathlib import Path
from typing import Protocol

from msgspec import Struct

from autoupdate.base.content import Pointer


def key_of(md5: str, legacy: bool) -> str:
    return f"{'' if legacy else 'files/md5/'}{md5[:2]}/{md5[2:]}"


def keys_of(pointer: Pointer) -> tuple[str, str]:
    """Where the pointer says its object is, and where the other layout would have it."""
    return key_of(pointer.md5, pointer.legacy), key_of(pointer.md5, not pointer.legacy)


class Found(Struct, frozen=True):
    """What a store says of an object without a download."""

    size: int
    md5: str | None = None  # If the store can tell.


class Backend(Protocol):
    url: str

    def find(self, key: str) -> Found | None:
        """None if there is no such object."""

    def get(self, key: str, target: Path) -> Path | None:
        """Where the object can be read, which need not be `target`. None if there is no such object."""

    def put(self, key: str, source: Path, md5: str) -> None:
        """All of it appears or none of it, and an object that is there already stays."""
