"""Compares two versions of one table."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.compare.breaches import find_breaches
from autoupdate.compare.delta import find_delta, lost_keys
from autoupdate.compare.differences import RowCounts, TableDiff
from autoupdate.compare.exhibits import ColumnProfile
from autoupdate.compare.expectations import Breach
from autoupdate.compare.extent import find_entities, find_span
from autoupdate.compare.first_look import first_look
from autoupdate.compare.key_count import count_keys
from autoupdate.compare.keys import infer_key
from autoupdate.compare.listings import changed_rows, example_rows, group_rows
from autoupdate.compare.measuring import measure
from autoupdate.compare.movements import movements, without_flags
from autoupdate.compare.periods import datings
from autoupdate.compare.profiles import profile
from autoupdate.compare.relations import WIDEST_TABLE, Pair, is_large, is_tiny, load, ragged_rows, relation, spooled
from autoupdate.compare.renames import plain_renames, renamed
from autoupdate.compare.sample import Sample
from autoupdate.compare.series import find_charts
from autoupdate.compare.shape import find_shape
from autoupdate.compare.tolerance import within_tolerance
from autoupdate.compare.wanted import Wanted
from autoupdate.tables.engine import EngineError, Session
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Lines, Table, Unreadable


class Request(Struct, frozen=True):
    rules: Rules
    scratch: Scratch
    wanted: Wanted
    is_same: bool = False  # The content did not change, so its tables need only be counted.


class TooLarge(Unreadable):
    """The data may be sound, but the engine could not get through it."""


def _spellings(name: str, table: Table) -> tuple[str, ...]:
    """The names by which a setting may mean this table."""
    return (name, table.name, name.removesuffix(f":{table.name}"), name.rpartition("/")[2])


def declared_key(rules: Rules, name: str, table: Table) -> tuple[str, ...]:
    if isinstance(rules.key, Mapping):
        return next((rules.key[spelling] for spelling in _spellings(name, table) if spelling in rules.key), ())
    return rules.key


def _with_breaches(diff: TableDiff, table: Table, request: Request) -> TableDiff:
    names = ("", *_spellings(diff.name, table))
    applying = [(name, rules) for name, rules in request.wanted.expect.tables if name in names]
    if not applying:
        return diff

    def work(session: Session, staged: Table) -> list[Breach]:
        found = (find_breaches(session, staged, rules, needs_all=bool(name)) for name, rules in applying)
        return list(chain.from_iterable(found))

    breaches = _with_engine(work, diff.name, [table], request.scratch)
    met = (name for of, rules in applying for name in (of, *rules.columns) if name == of or name in table.columns)
    return replace(diff, breaches=tuple(breaches), rules_met=tuple(met))


def describe(name: str, table: Table, request: Request) -> TableDiff:
    """A table that has no other version, as if all its rows were added."""
    key = declared_key(request.rules, name, table)
    count = table.count
    if count is None and (sample := Sample(table)).complete:
        count = sample.size
    if count is None:
        count = _count(table)
    described = TableDiff(
        name, RowCounts(0, count, added=count), table.columns, key=key if set(key) <= set(table.columns) else ()
    )
    if table.columns and count and not request.is_same:
        look = partial(first_look, bare=described, ignored=request.rules.ignore_columns)
        with suppress(TooLarge):  # No check needs this, so it is no reason for a hold.
            described = _with_engine(look, name, [table], request.scratch)
    if table.columns and (request.wanted.profile or request.wanted.export):
        described = _with_engine(partial(_in_full, described, request), name, [table], request.scratch)
    return _with_breaches(described, table, request)


def _in_full(described: TableDiff, request: Request, session: Session, table: Table) -> TableDiff:
    rows, wanted = relation(table, table.columns).rows, request.wanted
    if wanted.export and not request.is_same:
        wanted.export.add_table(described.name, session, rows, table.columns, described.key)
    profiles = profile(session, rows, table.columns, Sample(table)) if wanted.profile else {}
    return replace(described, profiles=tuple(ColumnProfile(name, None, each) for name, each in profiles.items()))


def _count(table: Table) -> int:
    if isinstance(table.source, Lines) and is_large(table):
        rows = relation(table, table.columns[:1])
        try:
            with Session() as session, session.heavy_work(len(table.columns)):
                count, filled = session.one(f"select count(*), count(c0) from {rows.with_blanks}")
                return int(count if count == filled else session.one(f"select count(*) from {rows.rows}")[0])
        except EngineError:
            pass  # Our own reader is slower, but takes ragged rows and stray quotes.
    return sum(1 for _ in table.rows())


def diff_table(name: str, old: Table, new: Table, request: Request) -> TableDiff:
    ignored = set(request.rules.ignore_columns)
    renames = {was: now for was, now in plain_renames(old, new).items() if not {was, now} & ignored}

    def work(session: Session, before: Table, after: Table) -> TableDiff:
        with load(session, before, after, request.rules.ignore_columns, request.scratch) as pair:
            return _diff(name, request, pair, before, after)

    diff = _with_engine(work, name, [renamed(old, renames), new], request.scratch)
    diff = replace(
        diff,
        columns_added=(*diff.columns_added, *renames.values()),
        columns_removed=(*diff.columns_removed, *renames),
        renamed=tuple(renames.items()),
    )
    return _with_breaches(diff, new, request)


def _with_engine[Result](work: Callable[..., Result], name: str, tables: list[Table], scratch: Scratch) -> Result:
    """Lets the engine read the files in place. It is strict, so if it refuses, our own reader feeds it."""
    readable_in_place = all(table.source and table.columns for table in tables)
    for in_place in (True, False) if readable_in_place else (False,):
        ready = tables if in_place else [spooled(table, scratch) for table in tables]
        width = max(len(table.columns) for table in ready)
        heavy = width > WIDEST_TABLE or any(map(is_large, ready))
        try:
            session = Session(is_tiny=not heavy and all(map(is_tiny, ready)))
            with session, session.heavy_work(width) if heavy else session.light_work():
                return work(session, *ready)
        except EngineError as error:
            if error.out_of_room:
                raise TooLarge(f"{name} needs more memory to compare. Raise AUTOUPDATE_MEMORY_MB.") from None
    raise Unreadable(f"{name} can't be read as a table: it is damaged, or has a type of column that we don't know.")


def _diff(name: str, request: Request, pair: Pair, old: Table, new: Table) -> TableDiff:
    before, after = Sample(old), Sample(new)
    compared = pair.names[: len(pair.shared)]
    dates = datings(compared, before if before.size else after)
    declared = declared_key(request.rules, name, new)
    inferred = not declared or not set(declared) <= set(compared)
    if inferred:
        key_count = infer_key(pair, before, after, dates, request.wanted.last_key(compared))
    else:
        key_count = count_keys(pair, tuple(map(compared.index, declared)), (before, after), dates, is_declared=True)
    delta = within_tolerance(find_delta(pair, key_count), key_count, request.rules.tolerance)
    shape = find_shape(delta, dates, before if before.size else after)
    span = find_span(delta, shape, before, after)
    amounts = without_flags(shape, pair.names, before, after)
    moved, revisions = movements(delta, amounts, before)
    totals, groups = group_rows(delta, shape)
    keys_lost, lost_examples = lost_keys(delta)
    diff = TableDiff(
        name,
        delta.rows,
        compared,
        key=tuple(compared[column] for column in delta.key),
        key_inferred=inferred and bool(delta.key),
        columns_added=_only_in(new, old, pair),
        columns_removed=_only_in(old, new, pair),
        moved=moved,
        revisions=revisions,
        lost_keys=lost_examples,
        totals=totals,
        groups=groups,
        examples=example_rows(delta, shape),
        long_rows=ragged_rows(new)[0],
        period=span,
        entities=find_entities(delta, shape, span, before, after),
        measurements=tuple(compared[column] for column in shape.measurements),
        measures=replace(measure(delta, shape, span, (old, new), (before, after)), keys_lost=keys_lost),
    )
    diff = replace(diff, is_reshaped=_is_reshaped(diff, before))
    wanted = request.wanted
    if diff.differs and diff.rows.new and not diff.is_reshaped:
        try:
            diff = replace(diff, charts=find_charts(delta, amounts, diff, (before, after), wanted))
        except EngineError as error:
            if not error.out_of_room:  # A chart that is too much for the memory is no reason for a hold.
                raise
    if wanted.profile:
        was = profile(pair.session, pair.old.rows, pair.names, before)
        now = profile(pair.session, pair.new.rows, pair.names, after)
        profiles = tuple(ColumnProfile(column, was.get(column), now.get(column)) for column in pair.names)
        diff = replace(diff, profiles=profiles, changed_rows=changed_rows(delta, amounts, before))
    if wanted.export:
        wanted.export.add_changes(name, delta)
    return diff


def _is_reshaped(diff: TableDiff, before: Sample) -> bool:
    """Whether the values went from some columns to others, as when a wide table becomes a long one."""
    continued = diff.measures.continued if diff.measures else ()
    gone = [name for name in diff.columns_removed if name not in continued]
    came = [name for name in diff.columns_added if name not in continued]
    if not (gone and came and diff.rows.old and diff.rows.new):
        return False
    has_no_values_left = not diff.columns or (not diff.measurements and any(map(before.is_quantity, gone)))
    fewer, more = sorted((diff.rows.old, diff.rows.new))
    is_pivoted = more >= 1.5 * fewer and max(len(gone), len(came)) >= len(diff.columns)
    return has_no_values_left or is_pivoted


def _only_in(table: Table, other: Table, pair: Pair) -> tuple[str, ...]:
    if not other.columns:  # An empty JSON array tells nothing of its columns.
        return ()
    return tuple(
        name for name in pair.names[len(pair.shared) :] if name in table.columns and name not in table.incidental
    )
