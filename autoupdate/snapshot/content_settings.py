"""The keys of an `autoupdate` block that say how to read the data, and what counts as a change."""

from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from autoupdate.snapshot.section import ONE_OR_MANY, Regex, Section, Texts
from autoupdate.tables.rules import Reading, Rules, valid_delimiter, valid_encoding, valid_format


def _shape(value: Any) -> str:
    return "[mapping]" if isinstance(value, dict) else "[list]"


Key = Annotated[Annotated[Texts, Tag("[list]")] | Annotated[dict[str, Texts], Tag("[mapping]")], Discriminator(_shape)]


class Ignore(Section):
    columns: Texts = ()
    """Columns, or fields of a JSON file."""
    row_order: bool = False
    """Whether the same rows in another order are no change."""
    lines: Annotated[tuple[Regex, ...], ONE_OR_MANY] = ()
    """Regular expressions for lines of a text file."""
    members: Texts = ()
    """Globs for members of an archive or folder."""
    tables: Texts = ()
    """Globs for sheets, layers and other tables."""
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0
    """The relative difference up to which two numbers are the same, such as 1e-9."""


class Read(Section):
    format: Annotated[str, AfterValidator(valid_format)] | None = None
    """The format, where the file's name and content mislead."""
    encoding: Annotated[str, AfterValidator(valid_encoding)] | None = None
    """The text encoding, such as cp1252 or shift_jis."""
    delimiter: Annotated[str, AfterValidator(valid_delimiter)] | None = None
    """The character between cells, or `tab` or `space`."""
    sheet: str | int | None = None
    """The one sheet or table that matters, by name or by its number from 1."""
    header_row: Annotated[int, Field(ge=1)] | None = None
    """The row where the header starts, counted from 1."""
    header_rows: Annotated[int, Field(ge=0)] | None = None
    """How many rows the header has: 0 if there is none."""
    footer_rows: Annotated[int, Field(ge=0)] | None = None
    """How many rows at the end are notes, not counting blank ones."""


class ContentSettings(Section):
    key: Key = ()
    """Columns that identify a row, by table name where a file has several."""
    ignore: Ignore = Field(default_factory=Ignore)
    """Differences that are no change."""
    read: Read = Field(default_factory=Read)
    """How to read the file, where the guess is wrong."""

    @property
    def reading_rules(self) -> Rules:
        return Rules(
            key=self.key,
            ignore_columns=self.ignore.columns,
            ignore_row_order=self.ignore.row_order,
            ignore_lines=self.ignore.lines,
            ignore_members=self.ignore.members,
            ignore_tables=self.ignore.tables,
            tolerance=self.ignore.tolerance,
            read=Reading(**self.read.model_dump()),
        )
