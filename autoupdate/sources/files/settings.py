"""The keys of every source that is one file at an address."""

from typing import Annotated

from pydantic import AfterValidator

from autoupdate.snapshot.section import Section, Text, compiles

_Link = Annotated[Text, AfterValidator(lambda text: compiles(text, r". For any CSV file, write \.csv$"))]


class FileSettings(Section):
    url: Text | None = None
    """An http(s)://, ftp://, s3:// or r2:// address. It may hold {year}, {month} and {day}."""
    link: _Link | None = None
    """A regular expression. `url` is then a page, and the data is behind its latest link that matches."""
    extract: Text | None = None
    """A glob. The download is then an archive, and the data is its one member that matches."""
