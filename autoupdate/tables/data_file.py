"""One unpacked file, with all that a format needs to read it."""

import codecs
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from autoupdate.base.records import replace
from autoupdate.tables.file_names import suffix
from autoupdate.tables.raw import BLOCK, blocks, guess_encoding, head, unusual_text
from autoupdate.tables.rules import Reading, Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.signatures import Signature, signature_of
from autoupdate.tables.table import Table, Unreadable

CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]")
_FOREIGN_WORD = re.compile(rb"[a-zA-Z]*[\x80-\xff][a-zA-Z\x80-\xff]*")
_ENOUGH_WORDS = 5


class DataFile(Struct, eq=False, dict=True):
    name: str
    path: Path
    scratch: Scratch
    rules: Rules = field(default_factory=Rules)
    neighbours: Mapping[str, Path] = {}  # The files of its archive or folder, by name.
    is_member: bool = False  # Of an archive or folder.
    flat: bool = False  # What is nested in a record stays in its cells, and makes no table of its own.
    previous: DataFile | None = None  # Its last version,
    earlier_tables: Sequence[Table] = ()  # and the tables in that, so that both are read in the same way.

    @property
    def ending(self) -> str:
        return suffix(self.name)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def is_blank(self) -> bool:
        return not any(block.removeprefix(codecs.BOM_UTF8).strip() for block in blocks(self.path))

    @cached_property
    def signature(self) -> Signature | None:
        return signature_of(self.path)

    @cached_property
    def encoding(self) -> str:
        told = self.rules.read.encoding
        return codecs.lookup(told).name.removesuffix("-sig") if told else guess_encoding(self._sample)

    @cached_property
    def _sample(self) -> bytes:
        return unusual_text(self.path)

    @cached_property
    def start(self) -> str:
        """The first lines, for telling what the file is. Empty for a binary file."""
        if self.signature:
            return ""
        text = head(self.path).decode(self.encoding, "replace").removeprefix("\ufeff").rstrip("\0")
        strays = len(CONTROL_CHARACTER.findall(text, 0, 2048))
        return "" if strays > (min(len(text), 2048) + 12) // 20 else text

    @property
    def is_text(self) -> bool:
        return bool(self.start)

    @cached_property
    def utf8(self) -> Path:
        """The text as UTF-8, so that no reader has to know of encodings. Bytes that mean nothing stay as they are."""
        if self.encoding in ("ascii", "utf-8"):
            return self.path
        target = self.scratch.path()
        errors = "strict" if self.rules.read.encoding else "surrogateescape"
        try:
            with (
                self.path.open(encoding=self.encoding, errors=errors, newline="") as source,
                target.open("w", encoding="utf-8", errors=errors, newline="") as copy,
            ):
                shutil.copyfileobj(source, copy, BLOCK)
        except UnicodeError:
            cause = "it is cut off, or has another encoding. Name that in read.encoding"
            raise Unreadable(f"{self.name} is not valid {self.encoding}: {cause}.") from None
        return target

    def read_as(self, read: Reading) -> DataFile:
        """The same file under other `read` settings, in the encoding that was found for it."""
        other = replace(self, rules=replace(self.rules, read=read))
        other.encoding = self.encoding
        return other

    def follow(self, previous: DataFile) -> None:
        """Makes this the version after `previous`. Two guesses at one code page may differ, so they share one."""
        self.previous = previous
        if self.is_recoded and self._has_code_page and previous._has_code_page:
            before, after = (set(_FOREIGN_WORD.findall(file._sample)) for file in (previous, self))
            if before & after or min(len(before), len(after)) < _ENOUGH_WORDS:
                self.encoding = previous.encoding = guess_encoding(previous._sample + b"\n" + self._sample)
                del self.start, previous.start

    @property
    def _has_code_page(self) -> bool:
        return not self.encoding.startswith(("utf", "ascii"))

    @property
    def is_recoded(self) -> bool:
        """Whether the last version had another encoding. ASCII is part of all but UTF-16 and UTF-32."""
        if not (self.previous and self.previous.is_text and self.is_text):
            return False
        both = {self.encoding, self.previous.encoding}
        is_wide = any(encoding.startswith(("utf-16", "utf-32")) for encoding in both)
        return len(both) == 2 and (is_wide or "ascii" not in both)
