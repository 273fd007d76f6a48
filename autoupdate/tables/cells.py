"""Typed values as text. The same value always gives the same text, and no number passes through a float."""

import json
import math
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any


class Number(str):
    """A JSON number, as it was written."""


parse_json = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=float, strict=False).decode


def as_json(value: Any) -> str:
    if type(value) is str:  # The commonest by far.
        return encode_basestring(value)
    match value:
        case None:
            return "null"
        case Number():
            return value
        case dict():
            return "{" + ",".join([f"{as_json(as_text(key))}:{as_json(item)}" for key, item in value.items()]) + "}"
        case list() | tuple():
            return f"[{','.join(map(as_json, value))}]"
    # JSON has no NaN or infinity, so those become strings.
    is_bare = isinstance(value, int) or (isinstance(value, float | Decimal) and Decimal(value).is_finite())
    return as_text(value) if is_bare else encode_basestring(as_text(value))


def as_text(value: Any) -> str:
    return _TEXT.get(type(value), str)(value)


def sheet_text(cell: Any) -> str | None:
    """As a spreadsheet shows it: whole numbers with no point, and dates with no midnight."""
    if type(cell) is str:
        return cell or None
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e21 else repr(cell)
    if type(cell) is bool:
        return "TRUE" if cell else "FALSE"
    if type(cell) is datetime:
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


def column_as_text(values: Sequence[Any]) -> list[str]:
    """Null becomes empty. A column of one type is converted with no look-up for each cell."""
    kinds = set(map(type, values))
    filled = kinds - {type(None)}
    convert = _TEXT.get(next(iter(filled)), str) if len(filled) == 1 else as_text
    if kinds == filled:
        return list(map(convert, values))
    return ["" if value is None else convert(value) for value in values]


def _moment(value: datetime) -> str:
    text = (value.astimezone(UTC) if value.tzinfo else value).isoformat()
    return text[:26].rstrip("0") + text[26:] if value.microsecond else text  # As PostgreSQL spells it.


def _duration(value: timedelta) -> str:
    seconds, fraction = divmod(abs(value) // timedelta(microseconds=1), 1_000_000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}".removesuffix(".000000")
    return f"-{clock}" if value < timedelta() else clock


def _float(value: float) -> str:
    return repr(value) if math.isfinite(value) else str(Decimal(value))


_TEXT: dict[type, Callable[[Any], str]] = {
    bool: {True: "true", False: "false"}.__getitem__,
    float: _float,
    Decimal: "{:f}".format,
    datetime: _moment,
    date: date.isoformat,
    time: time.isoformat,
    timedelta: _duration,
    bytes: bytes.hex,
    bytearray: bytearray.hex,
    memoryview: memoryview.hex,
    dict: as_json,
    list: as_json,
    tuple: as_json,
}
