"""Keeps secrets out of everything we write. A value is registered when it is read, and masked on the way out."""

import base64
import html
import json
import re
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

MASK = "***"
_SHORTEST = 6  # Masking `true` or `2024` would garble reports and protect nothing.
_spellings: set[str] = set()


def register(secret: str | None) -> None:
    if not secret:
        return
    passwords = re.findall(r"://[^/:@\s]*:([^/@\s]+)@", secret)
    for part in {secret.strip(), *secret.splitlines(), *passwords}:
        if len(part) >= _SHORTEST:
            raw = part.encode(errors="surrogateescape")
            encoded = (quote(raw), quote(raw, safe=""), quote_plus(raw), base64.b64encode(raw).decode().rstrip("="))
            _spellings.update((part, *encoded, json.dumps(part)[1:-1], repr(part)[1:-1], html.escape(part)))


def redact(text: str) -> str:
    spellings = sorted(_spellings.copy(), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, spellings)), MASK, text, flags=re.IGNORECASE) if spellings else text


def redact_values(data: Any) -> Any:
    """Masks every string in JSON-like data."""
    if isinstance(data, dict):
        return {redact_values(key): redact_values(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [redact_values(value) for value in data]
    return redact(data) if isinstance(data, str) else data


def safe_url(url: str) -> str:
    """A URL without the parts that carry credentials: the user, the password and the query."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "an invalid URL"
    return redact(parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl())
