"""Lets a table of hundreds of columns be joined as one of a few dozen, with its cells packed in JSON arrays."""

from collections.abc import Sequence

from autoupdate.compare.relations import WIDEST_TABLE, cells
from autoupdate.tables.engine import Session

_PACKS = 30


class Packing:
    """A narrow table passes through as it is."""

    def __init__(self, shared: range, key: Sequence[int]) -> None:
        apart = {*key, *shared[:5]}
        rest = [column for column in shared if column not in apart] if len(shared) > WIDEST_TABLE else []
        size = len(rest) // _PACKS + 1
        self._loose = sorted(set(shared) - set(rest))
        self._packs = {len(shared) + start: rest[start : start + size] for start in range(0, len(rest), size)}
        self.columns = [*self._loose, *self._packs]
        self.values = [column for column in self.columns if column not in key] if key else []  # Can be revised.
        self.table = "packed_delta" if self._packs else "delta"

    def pack(self, rows: str) -> str:
        if not self._packs:
            return rows
        packs = (f"json_array({cells(members)})::varchar as c{number}" for number, members in self._packs.items())
        return f"(select {cells(self._loose)}, {', '.join(packs)} from {rows})"

    def members(self, column: int) -> list[int]:
        """The columns in a pack. Empty for a column that is by itself."""
        return self._packs.get(column, [])

    def store(self, session: Session, query: str) -> None:
        """Keeps packed rows, old (o) beside new (n), so that in `delta` they read as unpacked ones."""
        session.run(f"create or replace temp table {self.table} as {query}")
        if not self._packs:
            return
        packs = [(side, f"{side}{number}", members) for number, members in self._packs.items() for side in "on"]
        lists = ", ".join(f"{pack}::json::varchar[] as list_{pack}" for _, pack, _ in packs)
        columns = {
            f"{side}{column}": f"list_{pack}[{place}]"
            for side, pack, members in packs
            for place, column in enumerate(members, start=1)
        }
        session.define_wide_view("delta", f"(select *, {lists} from {self.table})", columns)
