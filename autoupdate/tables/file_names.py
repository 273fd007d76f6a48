"""What a file's name says."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

SERVER_SCRIPTS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm")  # These say nothing of what they serve.
VAGUE_ENDINGS = ("", ".dat", ".data", ".bin", *SERVER_SCRIPTS)


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def matches(member: str, globs: Iterable[str]) -> bool:
    """Whether a glob names a member of an archive: by its path, by its own name, or by a folder that holds it."""
    path = PurePosixPath(member)
    spellings = [member, path.name, *map(str, path.parents[:-1])]
    return any(fnmatchcase(spelling, glob.rstrip("/")) for glob in globs for spelling in spellings)
