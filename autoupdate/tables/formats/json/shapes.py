"""Which parts of a JSON file are tables. Where the last version settled that, its word counts."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.json.lossless import Place, is_array, is_object, label

MEMBERS_NEEDED = 51  # Up to 50 arrays in one object are each a table. Past that, their keys are data.
GEOMETRY = "geometry"
USUAL_PLACES = {"", "data", "results", "result", "features", "items", "records", "rows", "value", "values", "1"}
is_aside = re.compile(
    r"(?i)(^|\.)_?(schema|meta|metadata|links|fields|columns|errors?|warnings|facets|messages?)(\.|$)"
).search

MANY_RECORDS = 10
MANY_VALUES = 20


def is_keyed(place: Place, pairs: Sequence[tuple[str, Any]], file: DataFile) -> bool:
    """Whether an object, which starts with these pairs, is a table whose keys are the ids of its records."""
    name = label(place)
    if file.flat or is_aside(name):
        return False
    if earlier := next((table for table in file.earlier_tables if table.keyed and table.name == name), None):
        had_records = earlier.columns != ("key", "value")
        return all((type(value) in (tuple, list)) == had_records for _, value in pairs if value is not None)
    if any(table.name.startswith(f"{name}." if name else "") for table in file.earlier_tables):
        return False
    values = [value for _, value in pairs if value is not None]
    if values and all(type(value) is bytes for value in values):
        return len(values) >= MANY_VALUES
    if values and all(type(value) is list for value in values):
        return len(pairs) >= MEMBERS_NEEDED and _are_alike([value[0] for value in values if value])
    if not _are_alike(values):
        return False
    if any(is_array(item) and _is_record(next(iter(item), None)) for value in values for _, item in value):
        return len(pairs) >= MEMBERS_NEEDED
    are_ids = all(re.search(r"\d|^[A-Z]{2,3}$", key) for key, _ in pairs)
    return len(pairs) >= (2 if are_ids else MANY_RECORDS)


def _are_alike(values: Sequence[Any]) -> bool:
    """Whether they are objects, and all have some field in common."""
    if not values or not all(type(value) is tuple for value in values):
        return False
    names = [{key for key, _ in value} for value in values if value]
    return bool(names) and bool(set.intersection(*names))


def _is_record(item: Any) -> bool:
    return type(item) is tuple


def is_row(item: Any) -> bool:
    return type(item) is list and bool(item) and not any(map(is_array, item))


def is_nested_table(value: Any) -> bool:
    """Whether one field of a record is too much for a cell: a series of observations, say."""
    if is_object(value):
        return _has_data_for_keys(value) or any(is_nested_table(item) for _, item in value)
    if not is_array(value):
        return False
    if len(value) < MANY_RECORDS:
        return any(is_object(item) and is_nested_table(item) for item in value)
    first = next(iter(value))
    return _is_record(first) or is_row(first) or (type(first) is bytes and len(value) >= MANY_VALUES)


def _has_data_for_keys(value: Any) -> bool:
    return len(value) >= MANY_VALUES and all(key[:1].isdigit() for key, _ in islice(value, MANY_VALUES))


def is_feature(record: Any) -> bool:
    return type(record) is tuple and ("type", "Feature") in record


def fields(record: Any, whole: Collection[str] = (), prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's values by column name.

    Nested objects become `outer.inner`, unless they are named in `whole`. A feature's properties come up a level.
    """
    if is_array(record):
        yield from ((f"column {position}", value) for position, value in enumerate(record, start=1))
    elif not is_object(record):
        yield "value", record
    elif not prefix and is_feature(record):
        for key, value in record:
            if key == "properties" and type(value) is tuple:
                yield from value
            elif key not in ("type", "properties"):
                yield key, value
    else:
        for key, value in record:
            if spreads(value, prefix) and prefix + key not in whole:
                yield from fields(value, whole, f"{prefix}{key}.")
            else:
                yield prefix + key, value


def spreads(value: Any, prefix: str) -> bool:
    """Whether a field's value gives a column for each of its own fields."""
    return type(value) is tuple and bool(value) and prefix.count(".") < 2 and not _has_data_for_keys(value)
