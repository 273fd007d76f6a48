"""What a file's name says."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

SERVER_SCRIPTS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm")  # These say nothing of what they serve.
VAGUE_ENDINGS = ("", ".dat", ".data", ".bin", *SERVER_SCRIPTS)
JSON_LINES_ENDINGS = (".jsonl", ".ndjson", ".geojsonl")
ARCHIVE_ENDING = re.compile(r"(?i)\.(zip|tar(\.\w+)?|tgz|tbz2|txz|tzst)$")


def is_litter(member: str) -> bool:
    """What macOS adds to an archive."""
    return member.startswith("__MACOSX/")


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def matches(member: str, globs: Iterable[str]) -> bool:
    """Whether a glob names a member of an archive: by its path, by its own name, or by a folder that holds it."""
    path = PurePosixPath(member)
    spellings = [member, path.name, *map(str, path.parents[:-1])]
    return any(fnmatchcase(spelling, glob.rstrip("/")) for glob in globs for spelling in spellings)
