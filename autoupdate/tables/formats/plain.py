"""Files with no table: prose, code, and every type that no other format reads."""

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.format import Format
from autoupdate.tables.same_text import same_text
from autoupdate.tables.table import Contents

DOCUMENTS = (".html", ".htm", ".xhtml", ".md", ".rst", ".ttl", ".yaml", ".yml", ".toml", ".sql")  # Never tables.


def _same(old: DataFile, new: DataFile) -> bool:
    """In a file of unknown type, a line end may be data."""
    is_known_as_text = new.ending in TEXT.endings or new.rules.read.format == TEXT.name or new.rules.ignore_lines
    return bool(is_known_as_text) and same_text(old, new)


TEXT = Format(
    "text", "no table", (".txt", *DOCUMENTS), recognise=lambda _: False, read=lambda _: Contents(), same=_same
)
