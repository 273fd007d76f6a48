"""Whether two JSON or XML documents have the same parts."""

import glob
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

from autoupdate.base.records import replace
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.json.lossless import Part, is_array, is_object, label, to_text
from autoupdate.tables.formats.json.shapes import is_feature
from autoupdate.tables.pieces import Piece, key_columns
from autoupdate.tables.rules import Rules
from autoupdate.tables.table import Contents


def rules_for(old: DataFile, read: Callable[[DataFile], Contents]) -> Rules:
    """The rules, with the tables that `read.sheet` passes over among the ignored ones.

    A table that holds the chosen one, or is nested in it, still counts.
    """
    rules = old.rules
    if rules.read.sheet is None:
        return rules
    names = [table.name for table in read(old).tables]
    chosen = rules.chosen(names, old.name)
    others = (glob.escape(name) for name in names if not any(_are_nested(name, one) for one in chosen))
    return replace(rules, ignore_tables=(*rules.ignore_tables, *others))


def _are_nested(one: str, other: str) -> bool:
    outer, inner = sorted((one, other), key=len)
    return not outer or f"{inner}.".startswith(f"{outer}.")


def pieces(parts: Iterable[Part], rules: Rules) -> Iterator[Piece]:
    exact = key_columns(rules)
    prunes = bool(rules.ignore_columns or rules.ignore_tables or rules.ignore_members)
    for place, index, value in parts:
        is_record = index is not None and is_object(value)
        if prunes:
            name = label(place)
            if rules.leaves_out(name) or (index is None and name in rules.ignore_columns):
                continue
            if is_record:
                value = _without(value, rules, f"{name}." if name else "", "")
        content = _comparable(value, exact) if rules.tolerance else to_text(value)
        if rules.ignore_row_order and is_record and type(index) is int and "coordinates" not in place:
            yield None, (place, content)
        elif type(index) is str:  # Whether an object is taken as keyed makes no difference here.
            yield ((*place, index), None), content
        else:
            yield (place, index), content


def _without(record: Any, rules: Rules, table: str, prefix: str) -> tuple[Any, ...]:
    """The record without its ignored columns and nested tables."""
    kept = []
    for key, value in record:
        column = prefix + key
        if column in rules.ignore_columns or (is_array(value) and rules.leaves_out(table + column)):
            continue
        if is_object(value):
            value = _without(value, rules, table, "" if key == "properties" and is_feature(record) else f"{column}.")
        elif is_array(value):
            value = [_without(item, rules, f"{table}{column}.", "") if is_object(item) else item for item in value]
        kept.append((key, value))
    return tuple(kept)


def _comparable(value: Any, exact: set[str]) -> Any:
    """With its keys in order, and its numbers still open to the tolerance."""
    if is_array(value):
        return [_comparable(item, exact) for item in value]
    if is_object(value):
        pairs = sorted(value, key=itemgetter(0))
        return tuple((key, to_text(item) if key in exact else _comparable(item, exact)) for key, item in pairs)
    return value
