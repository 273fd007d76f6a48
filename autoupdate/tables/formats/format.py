"""What a format must offer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.table import Contents
from autoupdate.tables.write_text import Batch

Writer = Callable[[Path, str, Sequence[str], Iterable[Batch]], None]  # The target, its name, the columns, the rows.


class Format(Struct, frozen=True):
    name: str  # As `read.format` spells it.
    description: str  # Completes "The file holds…".
    endings: tuple[str, ...]
    recognise: Callable[[DataFile], bool]  # By the content. It may be lenient where the name agrees.
    read: Callable[[DataFile], Contents]  # Raises `Unreadable` for a file that is cut off or damaged.
    same: Callable[[DataFile, DataFile], bool]  # For two versions whose bytes differ. In doubt, False.
    write: Writer | None = None
    companions: Callable[[DataFile], Mapping[str, Path]] = lambda _: {}  # Other files that are part of this one.
