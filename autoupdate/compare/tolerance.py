"""Takes the cells that are within `ignore.tolerance` out of a row diff, by the rules that sameness follows."""

from autoupdate.base.records import replace
from autoupdate.compare.delta import REVISED, Delta, find_delta
from autoupdate.compare.joining import drop_unchanged
from autoupdate.compare.key_count import KeyCount
from autoupdate.compare.packing import Packing
from autoupdate.tables.engine import literal
from autoupdate.tables.pieces import COORDINATE, HOLDS_COORDINATES, PLAIN_NUMBER
from autoupdate.tables.values import PERIOD

_MACROS = """
create or replace temp macro is_near(a, b) as a = b or (
    not (regexp_full_match(a, {period}) and regexp_full_match(b, {period}))
    and isfinite(try_cast(a as double))
    and abs(try_cast(b as double) - try_cast(a as double)) <= {tolerance} * abs(try_cast(a as double)));
create or replace temp macro forgiven(a, b) as case
    when a = b then a
    when regexp_full_match(a, {number}) and regexp_full_match(b, {number}) and is_near(a, b) then a
    when regexp_matches(a, {shape}) and not regexp_matches(a, '[0-9]"')
        and regexp_replace(a, {coordinate}, '', 'g') = regexp_replace(b, {coordinate}, '', 'g')
        and list_bool_and([is_near(each[1], each[2]) is true
            for each in list_zip(regexp_extract_all(a, {coordinate}), regexp_extract_all(b, {coordinate}))]) then a
    else b end
"""


def within_tolerance(delta: Delta, key_count: KeyCount, tolerance: float) -> Delta:
    """Each new cell that is close enough gets its old value back, and rows that are then equal leave the delta."""
    if not tolerance or not delta.rows.changed:
        return delta
    pair = delta.pair
    packing = Packing(pair.shared, delta.key)
    columns = [column for column in packing.values if column in delta.cells_changed or packing.members(column)]
    macros = _MACROS.format(
        tolerance=f"{tolerance!r}::double",
        period=literal(PERIOD),
        number=literal(PLAIN_NUMBER),
        shape=literal(f"^({HOLDS_COORDINATES})"),
        coordinate=literal(COORDINATE),
    )
    changes = ", ".join(f"n{column} = {_forgiven(column, packing)}" for column in columns)
    flags = ", ".join(f"r{column} = o{column} is distinct from n{column}" for column in columns)
    pair.session.run(macros)
    for assignments in (changes, flags):
        pair.session.run(f"update {packing.table} set {assignments} where {REVISED}")
    drop_unchanged(pair, delta.key)
    return find_delta(pair, replace(key_count, is_joined=True))


def _forgiven(column: int, packing: Packing) -> str:
    if not packing.members(column):
        return f"forgiven(o{column}, n{column})"
    cells = f"list_zip(o{column}::json::varchar[], n{column}::json::varchar[])"
    return f"to_json([forgiven(cell[1], cell[2]) for cell in {cells}])::varchar"
