"""The keys of an `autoupdate` block that say how to read the data, and what counts as a change."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from autoupdate.snapshot.schema import ONE_OR_MANY, Section, Texts


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression ({error})") from None
    return text


def _shape(value: Any) -> str:
    return "[mapping]" if isinstance(value, dict) else "[list]"


Key = Annotated[Annotated[Texts, Tag("[list]")] | Annotated[dict[str, Texts], Tag("[mapping]")], Discriminator(_shape)]


class Ignore(Section):
    columns: Texts = ()
    row_order: bool = False
    lines: Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], ONE_OR_MANY] = ()
    members: Texts = ()


class ContentSettings(Section):
    key: Key = ()
    """Columns that identify a row, by table name where a file has several."""
    ignore: Ignore = Field(default_factory=Ignore)
    """Differences that are no change."""
