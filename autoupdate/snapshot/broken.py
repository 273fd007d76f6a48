"""Finds the update of a `.dvc` file that can't be read, so that the rest of the update doesn't move without it."""

import codecs
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.fields import SPELLINGS, block_place, name_in
from autoupdate.snapshot.update import slug_of

_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_BLOCK = re.compile(f"(?i){'|'.join(SPELLINGS)}")
_NAME = re.compile(r"""(?i)(?<![\w-])['"]?name['"]?[ \t]*[:=](?=(?P<value>.*))""")
_IN_BRACES = re.compile(r"""\s*("(?:\\.|[^"\\])*"|'(?:''|[^'])*'|[^,}'"][^,}]*)(?=\s*(?:[,}]|$))""")
_NAMES_TRIED = _VERSIONS_TRIED = 10


def _text(source: bytes) -> str:
    is_utf16 = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return source.decode("utf-16" if is_utf16 else "utf-8", errors="replace")


def mentions_block(source: bytes) -> bool:
    text = _text(source).lower()
    return any(spelling in text for spelling in SPELLINGS)


def updates_of(tree: Tree, path: str, source: bytes, known: Collection[str]) -> list[str]:
    """Those of the `known` updates that the file was in or names; else the name that it alone has, if any."""
    text = _COMMENT.sub("", _text(source[:100_000]))
    block = _BLOCK.search(text)
    lines = list(islice(_NAME.finditer(text, block.end()), _NAMES_TRIED)) if block else []
    readings = [list(_readings(line)) for line in lines]
    names = [*_last_committed_name(tree, path), *(name for reading in readings for name in reading)]
    slugs = set(map(slug_of, names))
    if matched := [name for name in known if slug_of(name) in slugs]:
        return matched
    # The mistake may be in the name itself, such as a quote too many or a letter in another encoding.
    for line, reading in zip(lines, readings, strict=True):
        if not reading or "\ufffd" in line["value"]:
            alike = [name for name in known if _starts_like(line["value"], name)]
            if alike:
                return [max(alike, key=len)]
    return names[:1]


def _readings(line: re.Match[str]) -> Iterator[str]:
    """What a `name:` line may mean: alone, and with the indented lines that follow it."""
    before = line.string[: line.start()]
    if before.count("{") > before.count("}"):
        value = _IN_BRACES.match(line.string, line.end())
        values = [" ".join(value[0].split())] if value else []
    else:
        indent = len(before) - before.rfind("\n") - 1
        whole = re.compile(rf".*(\n {{{indent + 1}}}.*)*").match(line.string, line.end())
        values = [whole[0] if whole else "", line["value"]]
    for value_text in values:
        with suppress(UpdateError):
            if name := name_in(Document("", f"name: {value_text}".encode()), ()):
                yield name


def _starts_like(text: str, name: str) -> bool:
    """By letters and digits alone, and by those of ASCII where others could not be decoded."""
    noise = re.compile(r"[\W_]", re.ASCII if "\ufffd" in text else re.UNICODE)
    letters = noise.sub("", name.lower())
    return bool(letters) and noise.sub("", text.lower()).startswith(letters)


def _last_committed_name(tree: Tree, path: str) -> list[str]:
    """A shallow clone may not have it."""
    options = (f"-{_VERSIONS_TRIED}", "--format=%H", "--no-show-signature")
    commits = tree.git.text("--literal-pathspecs", "log", *options, tree.commit or "HEAD", "--", path, ok=(0, 128))
    for source in tree.git.blobs(f"{commit}:{path}" for commit in commits.split()):
        with suppress(UpdateError):
            document = Document(path, source or b"")
            if (place := block_place(document)) and (name := name_in(document, place)):
                return [name]
    return []
