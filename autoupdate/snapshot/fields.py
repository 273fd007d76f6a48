"""Which values of a `.dvc` file are ours to write."""

import json
from collections.abc import Iterator
from typing import Any

from autoupdate.base import clock
from autoupdate.base.content import Pointer, md5_of_bytes
from autoupdate.snapshot.document import Bare, Document, Place
from autoupdate.snapshot.edit import REMOVE, Edits, edit
from autoupdate.snapshot.outputs import FETCHED_MD5
from autoupdate.snapshot.update import Output

SPELLINGS = ("autoupdate", "auto_update", "auto-update")  # The first is right; the others must not go unnoticed.
BLOCK_PLACES: tuple[Place, ...] = (("meta", "autoupdate"), ("autoupdate",))
_DATE_PLACES: tuple[Place, ...] = (("meta", "origin", "date_accessed"), ("meta", "source", "date_accessed"))
_NOT_IN_STAGE_HASH = {"desc", "type", "labels", "meta", "persist", "isexec", "size", "nfiles"}


def block_place(document: Document) -> Place | None:
    return next((place for place in BLOCK_PLACES if document.has(*place)), None)


def name_in(document: Document, block: Place) -> str | None:
    name = document.get(*block, "name")
    return " ".join(name.split()) if isinstance(name, str) and name.strip() else None


def without_block(document: Document) -> Document:
    alone = isinstance(meta := document.get("meta"), dict) and list(meta) == ["autoupdate"]
    return edit(document, dict.fromkeys([("meta",)] if alone else BLOCK_PLACES, REMOVE))


def pointing_at(output: Output, pointer: Pointer) -> dict[Place, Any]:
    """For a version that is stored the way this output stores new ones."""
    entry: Place = ("outs", output.index)
    values = {
        "md5": pointer.md5,
        "size": pointer.size,
        "nfiles": pointer.nfiles,
        "hash": None if output.flat else "md5",
    }
    edits: dict[Place, Any] = {(*entry, key): REMOVE if value is None else value for key, value in values.items()}
    if output.notes_fetches:
        edits[(*entry, *FETCHED_MD5)] = pointer.md5
    return edits | {(*entry, "path"): output.name}


def new_version(document: Document, output: Output, pointer: Pointer, url: str, etag: str | None) -> dict[Place, Any]:
    edits = pointing_at(output, pointer)
    edits |= {place: clock.today() for place in _DATE_PLACES if document.has(*place)}
    if document.get("deps", 0, "path") == url:
        key, tag = ("checksum", etag) if url.startswith("http") else ("etag", etag and etag.strip('"'))
        edits |= {("deps", 0, key): tag or REMOVE, ("deps", 0, "size"): pointer.size}
    return edits


def copied_from(document: Document, output: Output, index: int) -> dict[Place, Any]:
    """The edits that give another version of the file, where the output is at `index`, this one's values."""

    def value(*place: str | int) -> Any:
        return document.get(*place) if document.has(*place) else REMOVE

    if not document.has("outs"):
        return {("outs",): REMOVE}
    edits: dict[Place, Any] = {
        ("outs", index, key): value("outs", output.index, key) for key in ("md5", "size", "nfiles", "hash")
    }
    edits |= {("deps", 0, key): value("deps", 0, key) for key in ("checksum", "etag", "size")}
    fetched = value("outs", output.index, *FETCHED_MD5) if output.notes_fetches else REMOVE
    edits[("outs", index, *FETCHED_MD5)] = fetched
    edits[("outs", index, "path")] = document.get("outs", output.index, "path")
    return edits | {place: document.get(*place) for place in _DATE_PLACES if document.has(*place)}


def apply(document: Document, edits: Edits) -> Document:
    """Edits, and then renews the stage hash that `dvc import-url` files carry, or `dvc status` would complain."""
    edited = edit(document, {place: value for place, value in edits.items() if _is_ours(document, place)})
    if edited is document or not edited.has("md5"):
        return edited
    stage = {
        key: _hashed(edited.data[key]) for key in ("wdir", "deps", "outs") if edited.data.get(key) not in (None, ".")
    }
    return edit(edited, {("md5",): md5_of_bytes(json.dumps(stage, sort_keys=True).encode())})


def _is_ours(document: Document, place: Place) -> bool:
    """A date that a person took out stays out, and a path that a person gave stays."""
    if place in _DATE_PLACES:
        return document.has(*place)
    return not (place[0] == "outs" and place[-1] == "path" and document.has(*place))


def _hashed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hashed(item) for key, item in value.items() if key not in _NOT_IN_STAGE_HASH}
    if isinstance(value, list):
        return [_hashed(item) for item in value]
    return value == "true" if isinstance(value, Bare) and value in ("true", "false") else value


def meta_edits(before: Document, after: Document) -> dict[Place, Any]:
    """What a script changed under `meta`, less what it may not change."""
    changes = _differences(("meta",), before.get("meta") or {}, after.get("meta") or {})
    return {place: value for place, value in changes if place[1:2] not in (("autoupdate",), ("is_public",), ())}


def _differences(place: Place, old: Any, new: Any) -> Iterator[tuple[Place, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences((*place, key), old.get(key, REMOVE), new.get(key, REMOVE))
    elif old != new:
        yield place, new
