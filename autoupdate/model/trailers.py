"""The record of a proposal: the trailers of its commit. Users keep these for ever, so the format is versioned."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from msgspec import Struct

from autoupdate.base.content import MD5, Pointer, digest
from autoupdate.base.errors import UpdateError

FORMAT = 1
FIRST_TRAILER = "Autoupdate-Format:"
_TRAILER = re.compile(r"(?m)^[ \t]*Autoupdate-(\w+): (.*?)\s*$")


class Entry(Struct, frozen=True):
    pointer: Pointer | None
    was: str | None  # The base's MD5 at the time.
    refused: bool = False
    source: str | None = None  # A fingerprint of the settings that it was fetched with. Older records have none.

    @property
    def changed(self) -> bool:
        return self.pointer is not None and self.pointer.md5 != self.was


class Record(Struct, frozen=True):
    name: str
    entries: Mapping[str, Entry] = {}  # By snapshot key. A withdrawal has none.
    holds: tuple[str, ...] = ()
    basis: str = ""  # A fingerprint of the base and the settings that the checks ran against.
    folder: str | None = None  # Of a dated version.
    not_checked: bool = False  # Some content could be compared only by bytes or lines, so automerge leaves it.

    @property
    def changes(self) -> dict[str, Entry]:
        return {key: entry for key, entry in self.entries.items() if entry.changed}

    @property
    def fingerprint(self) -> str:
        return digest(self.trailers())

    def trailers(self) -> str:
        lines = [("Format", str(FORMAT)), ("Name", self.name)]
        for key, entry in sorted(self.entries.items()):
            pointer = vars(entry.pointer) if entry.pointer else {}
            values = {name: pointer.get(name) for name in ("md5", "size", "nfiles")}
            values |= {"was": entry.was, "refused": "yes" if entry.refused else None, "source": entry.source}
            words = [f"{name}={value}" for name, value in values.items() if value is not None]
            lines.append(("Snapshot", " ".join([quote(key, errors="surrogateescape"), *words])))
        lines += [("Hold", hold) for hold in self.holds]
        lines += [("Checked", "no")] if self.not_checked else []
        lines += [("Basis", self.basis), ("Folder", self.folder or ""), ("Withdrawn", "" if self.entries else "yes")]
        return "".join(f"Autoupdate-{key}: {value}\n" for key, value in lines if value)


def parse(message: str) -> Record | None:
    """The last record in a commit message; a squash may hold several."""
    if FIRST_TRAILER not in message:
        return None
    trailers = _TRAILER.findall(message[message.rindex(FIRST_TRAILER) :])
    single = dict(trailers)
    if single.get("Format", "").isdecimal() and int(single["Format"]) > FORMAT:
        raise UpdateError("a newer release of autoupdate wrote this proposal. Upgrade autoupdate.")
    try:
        entries = dict(_entry(value) for key, value in trailers if key == "Snapshot")
        folder = single.get("Folder")
        if not (entries or "Withdrawn" in single) or (folder and not re.fullmatch(r"[\d-]+", folder)):
            return None
        holds = tuple(value for key, value in trailers if key == "Hold")
        return Record(single["Name"], entries, holds, single.get("Basis", ""), folder, single.get("Checked") == "no")
    except KeyError, ValueError:  # A person edited the message.
        return None


def _entry(text: str) -> tuple[str, Entry]:
    key, *words = text.split()
    values = dict(word.split("=", 1) for word in words)
    if "md5" in values and not MD5.fullmatch(values["md5"]):
        raise ValueError(text)
    size, nfiles = (int(values[name]) if name in values else None for name in ("size", "nfiles"))
    pointer = Pointer(values["md5"], size, nfiles) if "md5" in values else None
    entry = Entry(pointer, values.get("was"), "refused" in values, values.get("source"))
    return unquote(key, errors="surrogateescape"), entry
