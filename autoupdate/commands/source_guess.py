"""What `add` makes of an address: the settings that fetch it, the name of its data, and what else is there."""

import posixpath
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct
from pydantic import ValidationError

from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.base.escape import one_line
from autoupdate.commands.add import Addition
from autoupdate.snapshot.problems import explain
from autoupdate.snapshot.settings import Settings
from autoupdate.tables.file_names import ARCHIVE_ENDING, SERVER_SCRIPTS, suffix
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import from_root

if TYPE_CHECKING:
    from autoupdate.sources.look import Choice, Sighting

_CREDENTIAL = re.compile(r"(?i)(api|access|auth|secret)?[-_]?(key|token|secret|password|signature|sig)")
_DATE = re.compile(r"([-_ ]?(\{(year|month|day)\}|(?<!\d)(19|20)\d\d([-_]?\d\d){0,2}(?!\d)))+")
_PAGES = (".html", ".htm")
_MOST_CHOICES = 30


class SourceAddress(Struct, frozen=True):
    """One address, and what the person said about it."""

    url: str
    block: Mapping[str, Any] = {}  # More settings, such as `link`.
    path: str | None = None  # A file that may exist already.
    to: str | None = None  # A new file, or the folder for it.
    arcgis: bool = False
    flags: Sequence[str] = ()  # As typed, for the lines that we suggest.

    @property
    def file(self) -> str | None:
        if self.to and not is_folder(self.to):
            return self.to
        return self.path

    @property
    def own_name(self) -> str:
        """The file's name, where the address alone tells it."""
        name = posixpath.basename(unquote(urlsplit(self.url).path))
        return name if _is_typed(name) and suffix(name) not in _PAGES and "link" not in self.block else ""


def is_folder(to: str) -> bool:
    return to.endswith("/") or Path(to).is_dir()


def request_for(checkout: Checkout, address: SourceAddress) -> Addition:
    _refuse_credentials(address.url)
    folder = address.to or ("snapshots" if from_root(checkout, "here") == "here" else ".")
    place = posixpath.dirname(from_root(checkout, address.file or Path(folder, "_")))
    block = {"url": address.url, **address.block}
    if ca_file := block.get("tls", {}).get("ca_file"):
        block["tls"] = block["tls"] | {"ca_file": posixpath.relpath(from_root(checkout, ca_file), place or ".")}
    name, note, is_layer = address.own_name, "", address.arcgis
    try:
        sighting = _look(checkout, block, place) if _needs_a_look(address) else None
    except UpdateError as error:
        if not (address.file or name or _member_name(block)):
            raise SetupError(f"{error} To add it all the same, give the data's file name with --to.") from None
        sighting, note = None, f"Could not look at the address: {error}"
    if sighting:
        _refuse_what_is_no_data(address, sighting)
        is_layer = is_layer or sighting.kind == "arcgis"
        name = name or sighting.name
        if sighting.kind == "arcgis":
            name = sighting.choices[0].name
        if sighting.kind == "archive" and "extract" not in block:
            note = "It is an archive, and is kept whole. To keep one file instead, delete the .dvc file and run:"
            note += _listing(address, sighting.choices)
    if is_layer:
        block = {"api": {"url": block.pop("url"), "paging": "arcgis"}, **block}
    return Addition(address.file or Path(folder, _lasting_name(name, block)), block, None, bool(address.path), note)


def _needs_a_look(address: SourceAddress) -> bool:
    """An address that names a plain file is added without a request."""
    if address.arcgis and address.file:
        return False
    return not address.own_name or (bool(ARCHIVE_ENDING.search(address.own_name)) and "extract" not in address.block)


def _look(checkout: Checkout, block: Mapping[str, Any], folder: str) -> Sighting:
    from autoupdate.sources.look import look

    try:
        settings = Settings.model_validate({"name": "add", "timeout": 300, **block})
    except ValidationError as error:
        raise SetupError("\n".join(explain(error, Settings, lambda _: "add"))) from None
    return look(settings, checkout.tree, folder, Path(tempfile.mkdtemp(dir=checkout.scratch)))


def _refuse_what_is_no_data(address: SourceAddress, sighting: Sighting) -> None:
    if sighting.kind == "arcgis" and len(sighting.choices) != 1:
        found = f"an ArcGIS service with {len(sighting.choices)} layers"
        raise SetupError(f"that address is {found}. Add one layer:{_listing(address, sighting.choices)}")
    if sighting.kind != "page" or suffix(address.file or "") in _PAGES:
        return
    if "link" in address.block:
        raise SetupError("that link leads to another page. Give that page's address, or narrow --link.")
    if not sighting.choices:
        raise SetupError(
            "that address is a page with no link to a data file. Copy the download's own address from a browser. "
            "To keep the page itself, use --to NAME.html."
        )
    raise SetupError(
        f"that address is a page. Add one of the files that it links to:{_listing(address, sighting.choices)}"
    )


def _listing(address: SourceAddress, choices: Sequence[Choice]) -> str:
    lines = []
    for choice in choices[:_MOST_CHOICES]:
        url = choice.settings.get("api", {}).get("url", address.url)
        words = [address.path, "--url", url] if address.path else [url]
        for key in ("link", "extract"):
            if key in choice.settings:
                words += [f"--{key}", choice.settings[key]]
        lines += [f"  {one_line(choice.label)}", f"    autoupdate add {one_line(shlex.join([*words, *address.flags]))}"]
    if len(choices) > _MOST_CHOICES:
        lines.append(f"  And {len(choices) - _MOST_CHOICES} more.")
    return "".join(f"\n{line}" for line in lines)


def _member_name(block: Mapping[str, Any]) -> str:
    name = re.sub(r"[-_ ]?[*?]+", "", posixpath.basename(block.get("extract", "")))
    return name if _is_typed(name) else ""


def _lasting_name(name: str, block: Mapping[str, Any]) -> str:
    """Without the date of today's release, where later releases will have other dates."""
    if "extract" in block:
        name = _member_name(block)
    elif "link" in block or "{" in block.get("url", ""):
        undated = _DATE.sub("", name).lstrip("-_ ")
        name = f"data{undated}" if undated.startswith(".") else undated
    if not _is_typed(name):
        raise SetupError(
            "the file's name and type are not known. Give them with --to, such as --to snapshots/fires.csv."
        )
    return name


def _is_typed(name: str) -> bool:
    return "." in name.strip(".") and suffix(name) not in SERVER_SCRIPTS


def _refuse_credentials(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SetupError("that is not an address. Check its host, and put it in single quotes.") from None
    long_keys = [value for key, value in parse_qsl(parts.query) if _CREDENTIAL.fullmatch(key) and len(value) >= 16]
    if any(value and "${" not in value for value in (parts.password, *long_keys)):
        raise SetupError(
            "the URL seems to hold a secret, which would be committed. Write '${NAME}' for it, in single quotes."
        )
