"""Makes sure that a query is one statement that only reads. That stops what a read-only session allows."""

import re

from autoupdate.base.errors import UpdateError

_BLOCK_COMMENT = r"/\*(?!M?!).*?\*/"  # MySQL runs one that starts with an exclamation mark, so that counts as code.
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_ESCAPED = r"'(?:[^'\\]|\\.|'')*'"
_DOLLAR_QUOTED = r"(?P<tag>\$\w*\$).*?(?P=tag)"
_MYSQL_COMMENT = r"(?:--(?=\s|$)|#)[^\n]*"

# For each language: its comments that end with the line, and its quoted text.
_STANDARD = (r"--[^\n]*", rf"\b[eE]{_ESCAPED}|{_QUOTED}|{_DOLLAR_QUOTED}")
_LANGUAGES = {
    "mysql": (_MYSQL_COMMENT, rf'{_ESCAPED}|"(?:[^"\\]|\\.)*"|`[^`]*`'),
    "mysql without escapes": (_MYSQL_COMMENT, _QUOTED),
    "snowflake": (r"(?:--|//)[^\n]*", rf"{_ESCAPED}|{_QUOTED}|{_DOLLAR_QUOTED}"),
}


def one_reading_statement(query: str, language: str) -> str:
    """The query without its final semicolon."""
    line_comment, quoted = _LANGUAGES.get(language, _STANDARD)
    not_code = re.compile(f"(?P<comment>{line_comment}|{_BLOCK_COMMENT})|{quoted}", re.DOTALL)
    code = re.sub(r"[\s;]+$", "", not_code.sub(_blanked, query))
    reads = re.match(r"(?i)[\s(]*(select|with|values|table|from)\b", code)
    if not reads or re.search(r"(?i);|(?<![.\w])into\b", code):
        raise UpdateError("`sql.query` must be one statement that only reads, such as SELECT. Remove the rest.")
    return query[: len(code)]


def _blanked(match: re.Match[str]) -> str:
    filler = " " if match["comment"] else "'"
    return filler * len(match[0])
