"""Keeps secrets out of everything we write.

A secret is registered when it is read. Text from outside goes through `redact` where it enters, before it is cut,
split or escaped. Our own words never do, so a secret that happens to be one of them garbles nothing.
"""

import base64
import re
from typing import Any
from urllib.parse import urlsplit

from autoupdate.base.fragments import Fragments, Span

MASK = "***"
_SHORTEST = 6  # Masking `true` or `2024` would garble reports and protect nothing.
_LONGEST_WORDS = 20
_LOOK_AHEAD = 200  # Enough to see the rest of a fragment in its longest spelling.

_SCHEME = re.compile(r"[A-Za-z][\w+.:-]*://(www\.)?")
_WEB_SCHEME = re.compile(r"https?://(?:www\.)?")  # Inside a longer secret, such as a JSON key file.
_CONNECTION_STRING = re.compile(r"(?is)(?=[\w ]+=.*[; ]\w+=)(.*[; ])?(host|server|password|pwd|accountkey)=")
_PASSWORD = re.compile(r"://[^/:@\s]*:(.+)@")
_NAMED_SECRET = re.compile(r"""(?i)(?:pass|pwd|key|token|secret|sig|auth|cred|code)\w*=('[^']*'|\{[^}]*\}|[^&;\s]+)""")
_WORD = re.compile(r"([A-Z]?[a-z]{0,12}|[A-Z]{1,12})[0-9]{0,5}")

_registered: set[str] = set()
_secrets = Fragments(shortest=8)
_long_stretches = Fragments(shortest=16)  # Of text in which eight characters would match by chance.


def register(secret: str | None) -> None:
    secret = (secret or "").strip()
    if len(secret) < _SHORTEST or secret in _registered:
        return
    scheme = _SCHEME.match(secret)
    if scheme or _CONNECTION_STRING.match(secret):
        _long_stretches.add(secret[scheme.end() :] if scheme else secret)
        _long_stretches.add(*_in_base64(secret))
        parts = _secret_parts(secret)
    else:
        _long_stretches.add(secret)
        parts = [part for text in (secret, *secret.splitlines()) for part in _WEB_SCHEME.split(text.strip())]
    for part in parts:
        if len(part) >= _SHORTEST:
            _secrets.add(part, part.upper(), _as_bytes(part).decode("latin-1"), *_in_base64(part))
            _long_stretches.add(_as_bytes(part).hex())
    _registered.add(secret)


def registered() -> tuple[str, ...]:
    """For a process of ours that is to mask the same."""
    return tuple(_registered)


def _secret_parts(address: str) -> list[str]:
    """Much of a URL or connection string is ordinary words, such as `download`, which other text has too."""
    random_looking = [part for part in re.split(r"[/:@?&=;#.\s]", address) if not _is_words(part)]
    return [*_PASSWORD.findall(address), *_NAMED_SECRET.findall(address), *random_looking]


def _is_words(text: str) -> bool:
    return all(_WORD.fullmatch(word) for word in re.split(r"[\W_]", text))


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _in_base64(text: str) -> list[str]:
    """Inside longer text, its spelling depends on where among three bytes it starts."""
    data = _as_bytes(text)
    encoders = (base64.b64encode, base64.urlsafe_b64encode)
    return [encode(data[start:]).decode().rstrip("=") for start in range(3) for encode in encoders]


def redact(text: str) -> str:
    """Outside text, with every eight characters of a secret masked, in any spelling or case."""
    return _masked(text, _find(text))


def excerpt(text: str, length: int) -> str:
    """The masked start of outside text. It costs the same however long the text is."""
    start = text[: length + _LOOK_AHEAD]
    spans = [span for span in _find(start) if span[0] < length]
    return _masked(start[:length], spans)[:length]


def redact_values(data: Any) -> Any:
    """Masks every string, keys too, in JSON-like data that came from outside as a whole."""
    if isinstance(data, dict):
        return {redact_values(key): redact_values(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [redact_values(value) for value in data]
    return redact(data) if isinstance(data, str) else data


def redact_tokens(message: str) -> str:
    """A second guard for our errors and logs. It masks only what can't be our own words."""
    tokens = [
        (start, end)
        for start, end in _find(message)
        if end - start > _LONGEST_WORDS or not _is_words(message[start:end])
    ]
    return _masked(message, tokens)


def safe_url(url: str) -> str:
    """A URL without the parts that carry credentials: the user, the password and the query."""
    try:
        parts = urlsplit(without_login(url))
    except ValueError:
        return "an invalid URL"
    return redact(parts._replace(query="", fragment="").geturl())


def without_login(url: str) -> str:
    return re.sub(r"^([^/]*//)[^/?#]*@", r"\1", url)


def _find(text: str) -> list[Span]:
    return _secrets.find(text) + _long_stretches.find(text)


def _masked(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
