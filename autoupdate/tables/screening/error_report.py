"""Tells a server's error report, in JSON, XML or plain text, from data that happens to speak of errors."""

import json
import re
from typing import Any

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import JSON_LINES_ENDINGS
from autoupdate.tables.raw import tail
from autoupdate.tables.values import is_number

_USUAL_REPORT = 1 << 16
_LARGEST_REPORT = 1 << 22
_MOST_LINES = 3
_LONGEST_MESSAGE = 600

# What no footnote says. These may also follow the last row that a server managed to send.
CERTAIN_ERROR = re.compile(
    r"(?im)<(!doctype|html|head|body|h1|title)\b|<b>(warning|notice|[a-z ]*error)</b>|^traceback \(most recent"
    r"|^\W*((php |fatal |parse |sql |server |database |internal |runtime )+)?(error|fatal|exception)( ?\d+)?\s*[:!\[(]"
    r"|\b(internal server error|bad gateway|gateway time-?out|service (temporarily )?unavailable|too many requests"
    r"|an? (unexpected |internal |unknown )?error (has )?occurred|fatal error|upstream (connect|request|prematurely)"
    r"|connection (reset|refused|timed out|closed)|(query|request|statement) (timed out|timeout|was cancell?ed)"
    r"|rate limit (exceeded|reached)|access denied|out of memory|maximum execution time|ORA-\d{5}|SQLSTATE)"
    r"|(?-i:\b[A-Z][A-Za-z]+(Exception|Error)(:|$))|\{\s*\"(errors?|message)\"\s*:"
    r"|\b(warning|notice|deprecated): .* on line \d+|^\W*(http\S* )?[45]\d\d:? (not|forb|unau|bad)"
)
# What an error message says, and now and then a footnote.
POSSIBLE_ERROR = re.compile(
    r"(?i)\b(errors?|erreur|errore|erro|fehler|exception|fail(ed|ure)|denied|forbidden|unauthori[sz]ed|invalid|expired"
    r"|not (be )?found|no such|does not exist|not (available|allowed|authori[sz]ed)|unavailable|time(d )?out|try again"
    r"|maintenance|exceeded|went wrong|abort(ed)?|interrupted|truncated|killed|bad request|no healthy|blocked|sorry"
    r"|unable to|could not|cannot|(log|sign) ?in|(key|token|authentication) (is )?(required|missing))\b"
)
_EARLY_SIGN = re.compile(r'(?i)error|exception|fault|"(success|ok)"\s*:\s*false')
_XML_PRELUDE = r"(?:\s|<!--.*?-->|<[?!].*?>)*+"
_XML_ROOT = re.compile(rf"{_XML_PRELUDE}<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_XML_ERROR_NAME = re.compile(r"(?i)\w*(error|exception|fault)(report|response|message|result|details?)?")
_XML_ERROR_INSIDE = re.compile(
    r"(?i)<(\w+:)?(error|errormessage|fault|exception)(\s[^>]*)?>\s*(<\w|[^\W\d]+\W+\w)|<(\w+:)?error\s[^>]*(code|message)="
    r"|(\bstat(us)?=\"|<status>)(error|fail)|(\bsuccess=\"|<success>)false"
)
_ERROR_KEY = re.compile(r"(odata|api)?(error|err|exception|fault)s?(message|msg|code|description|text|type)?")
_LONE_MESSAGE_KEYS = {"message", "msg", "detail", "information"}  # An answer that has nothing else is no data.
_MESSAGE_KEYS = _LONE_MESSAGE_KEYS | {"messages", "details", "description", "reason", "title", "documentationurl"}
_STATUS_KEYS = {"status", "statuscode", "code", "httpstatus", "cod", "result", "stat", "state"}
_ENVELOPE_KEYS = {"success", "ok", "type", "instance", "timestamp", "path", "requestid", "traceid", "help"}
_FAILED = re.compile(r"(?i)error|fail(ed|ure)?|[45]\d\d|\w*(denied|not_processed|invalid_\w+|over_query_limit)")


def error_report_in(file: DataFile) -> str:
    """What kind of report the file is; empty if it is none."""
    text = file.start.strip()
    if file.rules.read.format == "text" or file.size > _LARGEST_REPORT:
        return ""
    if file.size > _USUAL_REPORT:  # With a long stack trace, or with data beside it.
        if not _EARLY_SIGN.search(text, 0, 500) or text[0] not in "{<":
            return ""
        text = file.utf8.read_text("utf-8-sig", "replace").strip()
    if root := _XML_ROOT.match(text):
        return "an XML error report" if _is_xml_report(root[1], text) else ""
    try:
        document = json.loads(text, strict=False)
    except ValueError, RecursionError:
        is_document = file.is_member and file.ending not in (".csv", ".tsv")  # Such as a log.
        return "an error message" if not is_document and _is_message(text) else ""
    return "a JSON error message" if _is_json_report(document, is_record=file.ending in JSON_LINES_ENDINGS) else ""


def ends_in_report(file: DataFile) -> bool:
    """Whether the last line of JSON Lines is an error report, with none of the fields of the record before it."""
    try:
        before, last = map(json.loads, tail(file.utf8).rstrip().splitlines()[-2:])
    except ValueError, RecursionError:
        return False
    is_stranger = isinstance(before, dict) and isinstance(last, dict) and before.keys().isdisjoint(last)
    return is_stranger and _is_json_report(last, is_record=True)


def _is_xml_report(root: str, text: str) -> bool:
    if _XML_ERROR_NAME.fullmatch(root):
        return True
    tags = re.findall(r"<(\w[\w:.-]*)", text)
    has_records = len(tags) > 30 or any(tags.count(tag) > 1 for tag in tags if "error" not in tag.lower())
    names = {_plain_key(tag.rpartition(":")[2]) for tag in tags[1:]}
    is_only_message = bool(names & _LONE_MESSAGE_KEYS) and names <= _MESSAGE_KEYS | _STATUS_KEYS | _ENVELOPE_KEYS
    return not has_records and (is_only_message or bool(_XML_ERROR_INSIDE.search(text)))


def _plain_key(key: str) -> str:
    return re.sub(r"[^a-z]", "", key.lower())


def _is_message(text: str) -> bool:
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines or text[0] in "{#" or _is_table(lines):
        return False
    is_short = len(lines) <= _MOST_LINES and len(text) <= _LONGEST_MESSAGE
    return bool(CERTAIN_ERROR.match(text) or (is_short and (CERTAIN_ERROR.search(text) or POSSIBLE_ERROR.search(text))))


def _is_table(lines: list[str]) -> bool:
    """Cells, unlike clauses, have no space after their delimiter."""
    if len(lines) < 2:
        return False
    widths = {len(re.split(r"[,;|](?! \D)|\t", re.sub(r'"[^"]*"', "", line))) for line in lines[:_MOST_LINES]}
    is_one_column = " " not in lines[0].strip() and ":" not in lines[0]
    return min(widths) > 1 or is_one_column or any(map(is_number, lines[1:]))


def _is_json_report(document: Any, is_record: bool) -> bool:
    if isinstance(document, str):
        return _is_message(document)
    if isinstance(document, list) and len(document) == 1:
        (document,), is_record = document, True
    if not isinstance(document, dict):
        return False
    said = {_plain_key(key): value for key, value in document.items()}
    errors = {key for key, value in said.items() if _ERROR_KEY.fullmatch(key) and _tells_of_error(key, value)}
    refused = any(said.get(key) in (False, "false") for key in ("success", "ok"))
    failed = any(_FAILED.fullmatch(str(said.get(key))) for key in _STATUS_KEYS)
    rest = [value for key, value in said.items() if key not in errors | _MESSAGE_KEYS | _STATUS_KEYS | _ENVELOPE_KEYS]
    if not rest:
        messages = [said[key] for key in said.keys() & _LONE_MESSAGE_KEYS]
        return bool(errors or refused or failed) or any(not is_record or type(text) is list for text in messages)
    if is_record:
        return False
    has_data = len(said) >= 10 or any(map(_holds_records, rest))
    return refused or (not has_data and bool(errors or (failed and not _is_measurement(said))))


def _tells_of_error(key: str, value: Any) -> bool:
    """A number named `error` is a margin of error, or a count."""
    if type(value) in (int, float):
        return bool(value) and (key.endswith("code") or bool(_FAILED.fullmatch(str(value))))
    return bool(value) and value not in ("0", "false", "none", "OK")


def _is_measurement(said: dict[str, Any]) -> bool:
    """`code: 404` beside other facts may well be a region's code, unless a message comes with it."""
    return not said.keys() & _MESSAGE_KEYS and not _FAILED.fullmatch(str(said.get("status")))


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return len(value) >= 10 or any(map(_holds_records, value.values()))
    return isinstance(value, list) and bool(value)
