"""Works out what a batch changes in a table, whatever the format. The engine does the matching, so it can spill."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile
from operator import not_
from pathlib import Path
from typing import IO

from autoupdate.tables.engine import Session, file_literal
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Row, Table

_SLOTS = 1 << 23

# A key changes when the batch has a row for it that the table lacks. Its old and new rows then pair up in order.
_PLAN = """
create temp table edits as
with old_rows as ({old}), new_rows as ({new}),
     changed as (select key from new_rows anti join old_rows using (key, content, nth_copy))
select old_row.place as old_place, new_row.place as new_place
from (from old_rows semi join changed using (key)) old_row
full join (from new_rows semi join changed using (key)) new_row using (key, nth)
"""
_NUMBERED = """
select *, row_number() over (partition by key order by place) as nth,
          row_number() over (partition by key, content order by place) as nth_copy
from read_csv({file}, auto_detect = false, header = false, hive_partitioning = false,
              columns = {{place: bigint, key: uuid, content: uuid}})
"""


def plan_edits(old: Table, new: Table, key: Sequence[str], session: Session, scratch: Scratch) -> tuple[int, int]:
    """Fills the session's table `edits`. Gives its length, and how many rows the table has after them.

    An edit has two row numbers. With no `old_place` it adds a row, and with no `new_place` it removes one.
    """
    wanted = bytearray(_SLOTS)  # A filter of fixed size that spares most old rows the trip to the engine.
    old_count = 0

    def new_rows() -> Iterator[tuple[int, Row, Row]]:
        for place, identity, row in _identified(new, key):
            wanted[hash(identity) % _SLOTS] = 1
            yield place, identity, row

    def old_rows() -> Iterator[tuple[int, Row, Row]]:
        nonlocal old_count
        for place, identity, row in _identified(old, key):
            old_count += 1
            if wanted[hash(identity) % _SLOTS]:
                yield place, identity, row

    new_file = _write_hashes(new_rows(), new, scratch.path())
    old_file = _write_hashes(old_rows(), old, scratch.path())
    session.run(_PLAN.format(old=_NUMBERED.format(file=old_file), new=_NUMBERED.format(file=new_file)))
    edits, gain = session.one("select count(*), count(new_place) - count(old_place) from edits")
    return edits, old_count + gain


def _identified(table: Table, key: Sequence[str]) -> Iterator[tuple[int, Row, Row]]:
    places = [table.columns.index(column) for column in key if column in table.columns]
    for place, row in enumerate(table.rows()):
        if table.empty_is_null and None in row:  # A row that stops short equals one with blank cells.
            row = [cell or "" for cell in row]
        yield place, tuple([row[index] for index in places]), row


def _write_hashes(rows: Iterable[tuple[int, Row, Row]], table: Table, target: Path) -> str:
    order = sorted((column, index) for index, column in enumerate(table.columns))
    with target.open("w") as file:
        for place, identity, row in rows:
            cells = [(column, row[index]) for column, index in order if row[index] is not None]
            content = _hash((cells, list(dropwhile(not_, reversed(row[len(order) :])))))
            # Rows with a blank key are not one row, so only their content identifies them.
            file.write(f"{place},{_hash(identity) if any(identity) else content},{content}\n")
    return file_literal(target)


def _hash(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()


class Editor:
    """Applies the planned edits to rows that are text. Pass it each old row in turn, then take the added ones."""

    def __init__(self, session: Session, new_rows: Iterable[str], shelf: IO[bytes]) -> None:
        """The new rows wait in `shelf`, an empty file, because the old rows call for them in any order."""
        self._shelf = shelf
        self._starts = array("Q", [0])
        for row in new_rows:
            self._starts.append(self._starts[-1] + shelf.write(row.encode(errors="surrogatepass")))
        query = "select old_place, new_place from edits order by old_place nulls last, new_place"
        self._edits = chain.from_iterable(session.batches(query))
        self._next = next(self._edits, None)
        self._place = -1

    def edited(self, old_row: str) -> str:
        """The row that stands in this one's place: empty if there is none."""
        self._place += 1
        if not self._next or self._next[0] != self._place:
            return old_row
        replacement, self._next = self._next[1], next(self._edits, None)
        return "" if replacement is None else self._new_row(replacement)

    def added(self) -> Iterator[str]:
        for _, place in chain([self._next] if self._next else [], self._edits):
            yield self._new_row(place)

    def _new_row(self, place: int) -> str:
        self._shelf.seek(self._starts[place])
        return self._shelf.read(self._starts[place + 1] - self._starts[place]).decode(errors="surrogatepass")
