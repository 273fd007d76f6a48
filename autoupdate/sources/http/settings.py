"""The keys that every source over HTTP has."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from autoupdate.snapshot.section import Section, Text


class Auth(Section):
    bearer: Text | None = None
    """A token, such as `${TOKEN}`."""
    username: Text | None = None
    """With `password`, for basic authentication."""
    password: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.bearer) == bool(self.username):
            raise ValueError("give either `bearer`, or `username` and `password`")
        return self


class Tls(Section):
    ca_file: Text | None = None
    """A file of certificates to trust for this source, beside the .dvc file or relative to the repository's root."""
    fingerprint: Text | None = None
    """The SHA-256 fingerprint of the one certificate that the server must show."""

    @field_validator("fingerprint")
    @classmethod
    def _only_digits(cls, text: str | None) -> str | None:
        digits = re.sub(r"^sha-?256( fingerprint)?|[:=\s]", "", (text or "").lower())
        if text and not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ValueError("give the 64 hexadecimal digits that `openssl x509 -fingerprint -sha256` prints")
        return digits or None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.ca_file) == bool(self.fingerprint):
            raise ValueError("give either `ca_file` or `fingerprint`")
        return self


class HttpSettings(Section):
    headers: dict[str, str] = Field(default_factory=dict)
    """Request headers."""
    auth: Auth | None = None
    """Bearer or basic authentication."""
    tls: Tls | None = None
    """How to trust a server whose certificate no usual authority has signed."""

    def logs_in_to(self, url: str) -> bool:
        return bool(self.headers or self.auth or re.search(r"://[^/]*@", url))
