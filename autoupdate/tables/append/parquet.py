"""Writes an appended Parquet file, with the column types of its previous version."""

from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.tables.engine import Session, identifier, parquet_scan
from autoupdate.tables.formats.columnar import parquet_frame
from autoupdate.tables.formats.write_parquet import copy_to_parquet
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Table


def with_shared_types(
    previous: Path, new: Path, tables: tuple[Table, Table], session: Session, scratch: Scratch
) -> tuple[Path, Path]:
    """Both files with the same columns in the same order, so that equal values read as equal text."""
    if parquet_frame(previous) is None or parquet_frame(new) is None:
        raise UpdateError(
            "appending would round this Parquet file's nanosecond times or decimals of over 38 digits. "
            "Use narrower types, or `mode: replace`."
        )
    old_types, new_types = _types(previous, session), _types(new, session)
    numbers = tables[0].numbers & tables[1].numbers
    shared = {}
    for column, old_type in old_types.items():
        new_type = new_types[column]
        if old_type == new_type:
            shared[column] = old_type
        elif old_type in ("VARCHAR", '"NULL"') and not _count(previous, f"{identifier(column)} is not null", session):
            shared[column] = new_type  # With no value so far, the old type was only a guess.
        elif _fits(new, column, new_type, old_type, session):
            shared[column] = old_type
        elif column in numbers and _fits(previous, column, old_type, new_type, session):
            shared[column] = new_type  # Such as the first fraction after whole numbers.
        else:
            raise UpdateError(
                f"column {list(old_types).index(column) + 1} is {_plain(old_type)}, which can't hold the new "
                f"{_plain(new_type)} values exactly. Fix the new rows, or replace the whole file.",
                private=f"The column is {column!r}.",
            )

    def converted(path: Path, types: dict[str, str]) -> Path:
        if list(types.items()) == list(shared.items()):
            return path
        cells = ", ".join(f"{identifier(column)}::{kind} as {identifier(column)}" for column, kind in shared.items())
        copy_to_parquet(session, f"select {cells} from {parquet_scan(path)}", target := scratch.path())
        return target

    return converted(previous, old_types), converted(new, new_types)


def write_parquet(previous: Path, new: Path, target: Path, session: Session) -> None:
    cells = ", ".join(f"cells.{identifier(column)}" for column in _types(previous, session))
    # Each row travels as one struct, so that no name in the data can clash with ours.
    old_rows, new_rows = (
        f"(select row_number() over () - 1 as place, struct_pack(*columns(*)) as cells from {parquet_scan(path)})"
        for path in (previous, new)
    )
    query = f"""
        select {cells} from (
            select place as old_place, 0 as new_place, cells from {old_rows} anti join edits on place = old_place
            union all
            select old_place, new_place, cells from {new_rows} join edits on place = new_place
        ) merged order by merged.old_place nulls last, merged.new_place
    """
    copy_to_parquet(session, query, target)


def _plain(kind: str) -> str:
    """Without the names of its fields or members, which come from the data."""
    return kind if kind.startswith("DECIMAL") else kind.partition("(")[0]


def _types(path: Path, session: Session) -> dict[str, str]:
    return {column: kind for column, kind, *_ in session.all(f"describe from {parquet_scan(path)}")}


def _count(path: Path, condition: str, session: Session) -> int:
    return int(session.one(f"select count(*) from {parquet_scan(path)} where {condition}")[0])


def _fits(path: Path, column: str, own_type: str, other_type: str, session: Session) -> bool:
    """Whether every value comes back unchanged from the other type."""
    cell = identifier(column)
    there_and_back = f"try_cast(try_cast({cell} as {other_type}) as {own_type})"
    return not _count(path, f"{there_and_back} is distinct from {cell}", session)
