"""Writes every changed row to a CSV or Parquet file. The engine does all the copying, so size is no limit."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from autoupdate.compare.delta import Delta
from autoupdate.compare.listings import CHANGE, either
from autoupdate.tables.engine import Session, identifier, literal, parquet_scan

FORMATS = {".csv": "format csv, header", ".tsv": "format csv, header, delimiter '\t'", ".parquet": "format parquet"}


class _Part(Struct, frozen=True):
    """One table's changed rows. Its file has the columns `change`, p0, p1…"""

    path: Path
    headings: tuple[str, ...]


class Export:
    """Gathers the changed rows of each table in `folder`, while the engine has them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parts: dict[str, _Part] = {}

    def add_changes(self, name: str, delta: Delta) -> None:
        order = ", ".join(either(column) for column in delta.key) or "all"
        columns = [(delta.pair.names[column], either(column)) for column in delta.key]
        for column in delta.pair.shared:
            if column not in delta.key:
                heading = delta.pair.names[column]
                columns.append((f"{heading} (old)", f"case when in_old then o{column} end"))
                columns.append((f"{heading} (new)", f"case when in_new then n{column} end"))
        self._add(delta.pair.session, name, CHANGE, columns, f"delta order by {order}")

    def add_table(self, name: str, session: Session, rows: str, names: Sequence[str], key: Sequence[str]) -> None:
        """For a table with no last version, all of whose rows are added."""
        columns = [(heading, f"c{names.index(heading)}") for heading in key]
        for column, heading in enumerate(names):
            if heading not in key:
                columns += [(f"{heading} (old)", "null::varchar"), (f"{heading} (new)", f"c{column}")]
        self._add(session, name, "'added'", columns, rows)

    def _add(self, session: Session, name: str, change: str, columns: list[tuple[str, str]], rows: str) -> None:
        path = self._parts[name].path if name in self._parts else self._folder / f"{len(self._parts)}.parquet"
        chosen = "".join(f", {cell} as p{place}" for place, (_, cell) in enumerate(columns))
        session.run(f"copy (select {change} as change{chosen} from {rows}) to {literal(str(path))} (format parquet)")
        self._parts[name] = _Part(path, tuple(heading for heading, _ in columns))

    def write(self, target: Path, *, name_tables: bool) -> int:
        """Returns the number of rows. `target` is replaced whole, or not at all."""
        parts = self._parts
        headings = list(dict.fromkeys(heading for part in parts.values() for heading in part.headings))
        selects = []
        for name, part in parts.items():
            places = {heading: f"p{place}" for place, heading in enumerate(part.headings)}
            chosen = "".join(f", {places.get(heading, 'null::varchar')}" for heading in headings)
            table = f"{literal(name)}, " if name_tables else ""
            selects.append(f"select {table}change{chosen} from {parquet_scan(part.path)}")
        titles = ["table", "change", *headings] if name_tables and parts else ["change", *headings]
        rows = " union all ".join(selects) or "select '' where false"
        query = f"from ({rows}) as changes({', '.join(_identifiers(titles))})"
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".autoupdate-") as folder:
            draft = Path(folder, "changes").absolute()
            with Session() as session, session.heavy_work(len(titles)):
                (count,) = session.one(f"copy ({query}) to {literal(str(draft))} ({FORMATS[target.suffix.lower()]})")
            draft.replace(target)
        return int(count)


def _identifiers(titles: Sequence[str]) -> list[str]:
    """Quoted, and distinct even to the engine, which takes "a" and "A" for one name."""
    taken: dict[str, str] = {}
    for title in titles:
        name = title.encode(errors="replace").decode().replace("\0", " ")
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = identifier(name)
    return list(taken.values())
