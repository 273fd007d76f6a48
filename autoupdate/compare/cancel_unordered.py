"""Strikes out the lines that two large files share in another order. Lines join far more quickly than cells."""

from itertools import chain, repeat

from autoupdate.compare.scans import line_scan
from autoupdate.tables.engine import EngineError, Session
from autoupdate.tables.raw import has_open_quote
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Lines

_GLANCED_AT = 1 / 64  # Of the old file,
_LONGEST_GLANCE = 1 << 23  # up to so many bytes.
_SHARED = 3 / 4  # Of the lines, for this to be worth trying.
_MOST_PAIRS = 3  # For each new row. Lines that repeat on both sides would pair up without end.


def cancel_unordered(
    session: Session, old: Lines, new: Lines, new_rows: int, scratch: Scratch
) -> tuple[Lines, Lines] | None:
    """As `cancel`, provided that no two of the `new_rows` are equal."""
    if not _seem_to_share_most(old, new):
        return None
    sides = (f"(from {line_scan(file)} where text is not null)" for file in (old, new))
    joined = "select a.text as was, b.text as now from {} a full join {} b on a.text = b.text".format(*sides)
    most = _MOST_PAIRS * new_rows
    try:
        pairs, with_new_line = session.one(
            "create temp table unmatched as "
            "select if(now is null, was, null) as gone, if(was is null, now, null) as came, count(*) as n "
            f"from ({joined} limit {most}) group by all; "
            "select sum(n), sum(n) filter (gone is null) from unmatched"
        )
    except EngineError:
        return None
    # More would show that an old line repeats, or that a line is not always a row.
    if pairs == most or with_new_line != new_rows:
        return None
    gone, came = _written(session, "gone", old, scratch), _written(session, "came", new, scratch)
    return None if old.delimiter and has_open_quote(gone.path) else (gone, came)


def _seem_to_share_most(old: Lines, new: Lines) -> bool:
    """If they do, the starts of both files have some lines in common by chance."""
    size = old.path.stat().st_size
    glance = min(int(size * _GLANCED_AT), _LONGEST_GLANCE)
    before, after = old.read(glance).splitlines(), new.read(glance).splitlines()
    return len(set(before).intersection(after)) * size > len(after) * glance * _SHARED


def _written(session: Session, column: str, source: Lines, scratch: Scratch) -> Lines:
    path = scratch.path()
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in session.batches(f"select {column} || chr(10), n from unmatched where {column} is not null"):
            file.writelines(chain.from_iterable(repeat(line, count) for line, count in batch))
    return source.alike_in(path)
