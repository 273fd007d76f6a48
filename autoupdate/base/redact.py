"""Keeps secrets out of everything we write. A value is registered when it is read, and masked on the way out."""

import base64
import html
import json
import re
from typing import Any
from urllib.parse import urlsplit

MASK = "***"
_SHORTEST = 6  # Masking `true` or `2024` would garble reports and protect nothing.
_patterns: dict[str, str] = {}  # By spelling.


def register(secret: str | None) -> None:
    if not secret:
        return
    passwords = re.findall(r"://[^/:@\s]*:([^/@\s]+)@", secret)
    for part in {secret.strip(), *secret.splitlines(), *passwords}:
        if len(part) >= _SHORTEST:
            encoded = base64.b64encode(part.encode(errors="surrogateescape")).decode().rstrip("=")
            for spelling in (part, encoded, json.dumps(part)[1:-1], repr(part)[1:-1], html.escape(part)):
                _patterns[spelling] = "".join(map(_plain_or_quoted, spelling))


def _plain_or_quoted(character: str) -> str:
    """A URL may quote any character, and each redirect may quote that again."""
    if character.isascii() and character.isalnum():
        return character
    quoted = "".join(f"%(?:25)*{byte:02X}" for byte in character.encode(errors="surrogateescape"))
    plus = f"|{_plain_or_quoted('+')}" if character == " " else ""
    return f"(?:{quoted}|{re.escape(character)}{plus})"


def redact(text: str) -> str:
    longest_first = [_patterns[spelling] for spelling in sorted(_patterns.copy(), key=len, reverse=True)]
    return re.sub("|".join(longest_first), MASK, text, flags=re.IGNORECASE) if longest_first else text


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
