"""The program that `statistical` runs: writes a file's rows as JSON arrays, and prints what it says about them."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import msgspec

from autoupdate.tables.cells import sheet_text

_CELLS_AT_A_TIME = 2_000_000


def _text(value: Any) -> str | None:
    is_missing = value is None or (type(value) is float and math.isnan(value))
    return None if is_missing else sheet_text(value)


def main(reader: str, source: str, target: str, encoding: str) -> None:
    import pyreadstat

    options: dict[str, Any] = {"output_format": "dict", "encoding": encoding or None}
    if reader != "read_xport":
        options["user_missing"] = True  # Keeps the reason why a value is missing.
    read = getattr(pyreadstat, reader)
    _, about = read(source, metadataonly=True, **options)
    step = _CELLS_AT_A_TIME // max(1, about.number_columns) + 1
    count = 0
    with Path(target).open("wb") as lines:
        while count % step == 0 and count != about.number_rows:
            columns, _ = read(source, row_offset=count, row_limit=step, **options)
            rows = list(zip(*(map(_text, column) for column in columns.values()), strict=True))
            if not rows:
                break
            lines.write(msgspec.json.Encoder().encode_lines(rows))
            count += len(rows)
    if about.number_rows not in (None, count):
        sys.exit("rows are missing")
    facts = {key: value for key, value in vars(about).items() if not key.endswith("_time")}
    json.dump(facts, sys.stdout, default=str)


if __name__ == "__main__":
    main(*sys.argv[1:])
