"""The keys of every source that is one file at an address."""

import re

from pydantic import field_validator

from autoupdate.snapshot.section import Section, Text


class FileSettings(Section):
    url: Text | None = None
    """An http(s)://, ftp://, s3:// or r2:// address. It may hold {year}, {month} and {day}."""
    link: Text | None = None
    """A regular expression. `url` is then a page, and the data is behind its latest link that matches."""
    extract: Text | None = None
    """A glob. The download is then an archive, and the data is its one member that matches."""

    @field_validator("link")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(
                rf"{pattern!r} is not a regular expression ({error}). For any CSV file, write \.csv$"
            ) from None
        return pattern
