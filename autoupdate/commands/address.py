"""What `add` makes of an address: the settings that fetch it, and the name of its data."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from autoupdate.base.errors import SetupError
from autoupdate.commands.add import Request
from autoupdate.tables.kinds import SERVER_SCRIPTS, suffix
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import from_root

_CREDENTIAL = re.compile(r"(?i)(api|access|auth|secret)?[-_]?(key|token|secret|password|signature|sig)")
_DATE_PARTS = re.compile(r"([-_ ]?\{(year|month|day)\})+")


def request_for(checkout: Checkout, url: str, block: Mapping[str, Any], *, path: str | None, to: str | None) -> Request:
    """`path` is a file that may exist. `to` is a new file, or the folder for it."""
    _refuse_credentials(url)
    settings = {"url": url, **block}
    if path:
        return Request(path, settings, adopts=True)
    if to and not is_folder(to):
        return Request(to, settings)
    folder = to or ("snapshots" if from_root(checkout, "here") == "here" else ".")
    return Request(Path(folder, _file_name(url)), settings)


def is_folder(to: str) -> bool:
    return to.endswith("/") or Path(to).is_dir()


def _file_name(url: str) -> str:
    name = _DATE_PARTS.sub("", posixpath.basename(unquote(urlsplit(url).path))).lstrip("-_ ")
    if "." not in name.strip(".") or suffix(name) in SERVER_SCRIPTS:
        raise SetupError(
            "the file's name and type are not known. Give them with --to, such as --to snapshots/fires.csv."
        )
    return name


def _refuse_credentials(url: str) -> None:
    parts = urlsplit(url)
    long_keys = [value for key, value in parse_qsl(parts.query) if _CREDENTIAL.fullmatch(key) and len(value) >= 16]
    if any(value and "${" not in value for value in (parts.password, *long_keys)):
        raise SetupError(
            "the URL seems to hold a secret, which would be committed. Write '${NAME}' for it, in single quotes."
        )
