"""The lines in `.gitignore` and `.gitattributes` that go with a snapshot's data."""

import posixpath
import re

from msgspec import Struct

from autoupdate.git.tree import Tree, folders_above

_KEEP_BYTES = "-text -filter -ident !working-tree-encoding"
_CHANGES_BYTES = re.compile(rb"(?m)^[^#\n]*\s(text|eol|crlf|filter|ident|working-tree-encoding)\b")


class Rule(Struct, frozen=True):
    file: str
    line: bytes

    def is_in(self, text: bytes) -> bool:
        return self.line in text.splitlines()

    def added_to(self, text: bytes) -> bytes:
        if self.is_in(text):
            return text
        if text and not text.endswith(b"\n"):
            text += b"\n"
        return text + self.line + b"\n"

    def removed_from(self, text: bytes) -> bytes:
        return b"".join(line for line in text.splitlines(keepends=True) if line.rstrip(b"\r\n") != self.line)


def _rule(path: str, file: str, line: str) -> Rule:
    return Rule(posixpath.join(posixpath.dirname(path), file), line.encode(errors="surrogateescape"))


def _pattern(path: str) -> str:
    return "/" + re.sub(r"([\[\]*?!#\\])", r"\\\1", posixpath.basename(path))


def ignoring(path: str) -> Rule:
    """As DVC writes it."""
    return _rule(path, ".gitignore", _pattern(path))


def not_ignoring(path: str) -> Rule:
    return _rule(path, ".gitignore", f"!{_pattern(path)}")


def keeping_bytes(path: str, is_folder: bool) -> Rule:
    """Stops git from converting line ends or running filters, which would give the checked-out data another MD5."""
    pattern = _pattern(path).replace(" ", "[[:space:]]")
    if is_folder:
        pattern += "/**"
    return _rule(path, ".gitattributes", f"{pattern} {_KEEP_BYTES}")


def may_change_bytes(tree: Tree, path: str) -> bool:
    """Whether some `.gitattributes` above the path asks git to convert files."""
    files = tree.read(posixpath.join(folder, ".gitattributes") for folder in folders_above(path))
    return any(_CHANGES_BYTES.search(text) for text in files.values())
