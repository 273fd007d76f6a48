"""Parquet from typed values. Each column gets the first type that holds all of its values exactly."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.tables.cells import Number
from autoupdate.tables.engine import EngineError, Session, file_literal, identifier, literal
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.write_text import Batch, delimited_lines, write_text

_MOST_DIGITS = 38
_SIMPLE_TYPES: dict[type, str] = {bool: "boolean", date: "date", bytes: "blob", bytearray: "blob", memoryview: "blob"}


def copy_to_parquet(session: Session, query: str, target: Path) -> None:
    session.run(f"copy ({query}) to {literal(str(target))} (format parquet, compression zstd, use_tmp_file false)")


def write_parquet(target: Path, name: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    if not columns:
        raise UpdateError("the source gave no rows and no columns, and Parquet needs a column. Check the source.")
    if len({column.lower() for column in columns}) < len(columns) or not all(columns):
        raise UpdateError(f"{name}: Parquet's column names must not be blank or differ only in case. Use CSV or JSON.")
    profiles = [_Profile() for _ in columns]
    longest = 1 << 19

    def text() -> Iterator[str]:
        nonlocal longest
        for batch in filter(None, batches):
            for profile, values in zip(profiles, zip(*batch, strict=True), strict=True):
                profile.add(values)
            lines = delimited_lines(batch, ",")
            longest = max(longest, *map(len, lines))
            # A spare first column, so that a lone null is no blank line and no cell is taken for a BOM.
            yield "," + "\n,".join(lines) + "\n"

    # The types are known only at the end, so the rows wait on disk as CSV.
    with Scratch() as scratch, Session() as session:
        write_text(spool := scratch.path(), "the result", text())
        cells = ", ".join(
            f"{profile.cast(f'c{index}')} as {identifier(column)}"
            for index, (column, profile) in enumerate(zip(columns, profiles, strict=True), start=1)
        )
        texts = ", ".join(f"c{index}: varchar" for index in range(len(columns) + 1))
        scan = f"""read_csv({file_literal(spool)}, columns = {{{texts}}}, auto_detect = false, header = false,
            new_line = '\\n', quote = '"', escape = '"', allow_quoted_nulls = false, max_line_size = {4 * longest},
            buffer_size = {8 * longest}, parallel = false, hive_partitioning = false)"""
        try:
            copy_to_parquet(session, f"select {cells} from {scan}", target)
        except EngineError as error:
            raise UpdateError(f"{name} can't be written ({error}). Check the free disk space, or use CSV.") from None


class _Profile:
    """What one column has held so far."""

    def __init__(self) -> None:
        self._types: set[str] = set()
        self._whole_digits = self._scale = 0.0
        self._fits_bigint = self._fits_double = True

    def add(self, values: Sequence[Any]) -> None:
        filled = [value for value in values if value is not None]
        kinds = set(map(type, filled))
        for kind in kinds:
            alike: list[Any] = filled if len(kinds) == 1 else [value for value in filled if type(value) is kind]
            if kind is datetime:
                self._types.update("timestamptz" if value.tzinfo else "timestamp" for value in alike)
            elif kind in (int, float, Decimal, Number):
                self._types.add("number")
                self._add_numbers(kind, alike)
            else:
                self._types.add(_SIMPLE_TYPES.get(kind, "varchar"))

    def _add_numbers(self, kind: type, values: Sequence[Any]) -> None:
        if kind is float:  # Never worth a decimal: it was not exact to begin with.
            self._fits_bigint, self._scale = False, math.inf
            return
        numbers = list(map(Decimal, (min(values), max(values)) if kind is int else values))
        if not all(map(Decimal.is_finite, numbers)):
            self._fits_bigint, self._fits_double, self._scale = False, False, math.inf
            return
        self._whole_digits = max(self._whole_digits, max(map(Decimal.adjusted, numbers)) + 1)
        self._scale = max(self._scale, -min(int(number.as_tuple().exponent) for number in numbers))
        if kind is Decimal:  # A database's decimal stays one.
            self._fits_bigint = self._fits_double = False
        self._fits_bigint &= not self._scale and min(numbers) >= -(2**63) and max(numbers) < 2**63
        self._fits_double = self._fits_double and all(map(_is_double, numbers))

    def cast(self, cell: str) -> str:
        kind = next(iter(self._types)) if len(self._types) == 1 else "varchar"
        if kind == "blob":
            return f"unhex({cell})"
        return f"{cell}::{self._number_type() if kind == 'number' else kind}"

    def _number_type(self) -> str:
        if self._fits_bigint:
            return "bigint"
        if self._fits_double:
            return "double"
        fits_decimal = self._whole_digits + self._scale <= _MOST_DIGITS
        return f"decimal({_MOST_DIGITS}, {self._scale:.0f})" if fits_decimal else "varchar"


def _is_double(number: Decimal) -> bool:
    is_long_integer = number.as_tuple().exponent == 0 and abs(number) > 2**53
    return not is_long_integer and Decimal(repr(float(number))) == number
