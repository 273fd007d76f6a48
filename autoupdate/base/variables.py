"""`${NAME}` in settings. Whatever is read this way is treated as a secret."""

import os
import re
from urllib.parse import quote

from autoupdate.base import redact
from autoupdate.base.errors import UpdateError

_REFERENCE = re.compile(r"\$\{(\w+)\}")


def names(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def read(name: str) -> str:
    value = os.environ.get(name, "").strip("\r\n")
    if not value:
        raise UpdateError(f"the environment variable {name} is unset or empty. Set it, in Actions under `env:`.")
    redact.register(value)
    return value


def expand(text: str) -> str:
    return _REFERENCE.sub(lambda match: read(match[1]), text)


def expand_url(url: str) -> str:
    """Like `expand`, but a user, password or query value is percent-encoded, so that it stays one value."""

    def replace(match: re.Match[str]) -> str:
        before, after, value = url[: match.start()], url[match.end() :], read(match[1])
        if re.search(r"://[^/@]*$", before) and re.match(r"[^/]*@", after):
            return quote(value, safe="")
        if "?" in before and before.endswith("="):
            return quote(value, safe="%")
        return value

    return _REFERENCE.sub(replace, url)
