"""The `expect` setting, and the Table Schema files that it names."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt

from autoupdate.base.errors import UpdateError
from autoupdate.compare.expectations import TYPES, ColumnRule, Expectations, TableRules
from autoupdate.snapshot.section import ANY_CASE, Regex, Section, Text


def _valid_type(text: str) -> str:
    if text not in TYPES:
        raise ValueError(f"{text!r} is no type. Write one of {', '.join(TYPES)}")
    return text


def _valid_bound(text: str) -> str:
    if not re.fullmatch(r"[-+]?[\d_.]+(e[-+]?\d+)?|\d{4}-\d\d-\d\d.*", text, re.IGNORECASE):
        raise ValueError(f"{text!r} is neither a number nor a date. Write one such as 100 or 2020-01-31")
    return text


def _as_text(value: Any) -> Any:
    """TOML and JSON have numbers, dates and booleans where a `.dvc` file has text."""
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, list | dict | None) else str(value)


Value = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Bound = Annotated[Value, AfterValidator(_valid_bound)]


class Constraints(Section):
    required: bool = False
    """No cell is blank."""
    unique: bool = False
    """No value repeats."""
    type: Annotated[str, ANY_CASE, AfterValidator(_valid_type)] = "any"
    minimum: Bound | None = None
    maximum: Bound | None = None
    exclusive_minimum: Bound | None = Field(None, alias="exclusiveMinimum")
    exclusive_maximum: Bound | None = Field(None, alias="exclusiveMaximum")
    min_length: NonNegativeInt | None = Field(None, alias="minLength")
    max_length: NonNegativeInt | None = Field(None, alias="maxLength")
    pattern: Regex | None = None
    """A regular expression that each whole cell matches."""
    enum: tuple[Value, ...] | None = None
    """The allowed values."""


class RowBounds(Section):
    minimum: NonNegativeInt | None = None
    maximum: NonNegativeInt | None = None


class ExpectTable(Section):
    columns: dict[str, Constraints] = Field(default_factory=dict)
    """Rules by column name."""
    rows: RowBounds = Field(default_factory=RowBounds)
    """How many rows there may be."""
    table_schema: Text | None = None
    """A Frictionless Table Schema file, relative to the .dvc file."""


class Expect(ExpectTable):
    tables: dict[str, ExpectTable] = Field(default_factory=dict)
    """Rules by table name, where a file has several."""
    command: Text | tuple[str, ...] | None = None
    """A command that must exit with 0, with the update's new files in place."""

    @property
    def schema_files(self) -> list[str]:
        return [table.table_schema for table in (self, *self.tables.values()) if table.table_schema]

    def expectations(self, read: Callable[[str], bytes]) -> Expectations:
        """`read` gives the content of one of `schema_files`."""
        named = {"": self, **self.tables}
        return Expectations(tuple((name, rules) for name, table in named.items() for rules in _rules(table, read)))


def _rules(table: ExpectTable, read: Callable[[str], bytes]) -> Iterator[TableRules]:
    columns = {name: ColumnRule(**vars(constraints)) for name, constraints in table.columns.items()}
    if (rules := TableRules(columns, table.rows.minimum, table.rows.maximum)) != TableRules():
        yield rules
    if table.table_schema:
        try:
            yield _table_schema(json.loads(read(table.table_schema)))
        except ValueError, KeyError, TypeError, AttributeError:
            raise UpdateError(
                f"{table.table_schema} is no Table Schema. It must be JSON with a list of `fields`, each with a `name` "
                "and valid `constraints`."
            ) from None


def _table_schema(schema: dict[str, Any]) -> TableRules:
    key = schema.get("primaryKey") or []
    key = [key] if isinstance(key, str) else key
    known = {field.alias or name for name, field in Constraints.model_fields.items()}
    columns = {}
    for field in schema["fields"]:
        given = {name: value for name, value in (field.get("constraints") or {}).items() if name in known}
        has_own_words = "trueValues" in field or "falseValues" in field
        kind = field.get("type") if field.get("type") in TYPES and not has_own_words else "any"
        constraints = Constraints.model_validate(
            given | {"type": kind} | ({"required": True} if field["name"] in key else {})
        )
        missing = field.get("missingValues", schema.get("missingValues", [""]))
        columns[field["name"]] = ColumnRule(
            **vars(constraints),
            format=field.get("format", "").removeprefix("default").removeprefix("fmt:"),
            missing=tuple(mark["value"] if isinstance(mark, dict) else mark for mark in missing),
            decimal_mark=field.get("decimalChar", ""),
            group_mark=field.get("groupChar", ""),
        )
    return TableRules(columns, primary_key=tuple(key))
