"""Works out, once, what a table is about: its period, its entities and their names, and its measurements."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from autoupdate.compare.column_names import is_id_name, is_name_name, is_row_number_name, is_stamp_name, is_time_name
from autoupdate.compare.delta import Delta
from autoupdate.compare.periods import Dating, Period, count_periods, period_columns
from autoupdate.compare.relations import BEYOND_HEADER
from autoupdate.compare.sample import Sample
from autoupdate.compare.spellings import Grain
from autoupdate.tables.values import is_year

_MOST_CATEGORIES = 3


class Shape(Struct, frozen=True):
    """Columns are given by their position in the pair."""

    period: Period | None
    is_series: bool  # The period is part of the key, so that each entity has a value for each period.
    entities: tuple[int, ...]
    names: tuple[int, ...]  # For each of `entities`, the column that says it in words; often the column itself.
    categories: tuple[int, ...]  # Other columns that group the rows.
    measurements: tuple[int, ...]
    dates: tuple[Dating, ...]  # All columns of dates, the period among them.
    period_columns: dict[str, datetime]  # Where each period is a column: their starts, in order. Of both versions.
    column_grain: Grain = "day"

    def entity(self, prefix: str) -> str:
        """SQL for the name of a row's entity."""
        return name_of(self.names, prefix)


def name_of(columns: Sequence[int], prefix: str) -> str:
    return " || ', ' || ".join(f"coalesce({prefix}{column}, '(empty)')" for column in columns) or "''"


def find_shape(delta: Delta, datings: Sequence[Dating], sample: Sample) -> Shape:
    pair, key = delta.pair, delta.key
    dating = _dating_of_rows(delta, datings)
    dated = set(dating.columns) if dating else set()
    period = count_periods(pair, dating, delta.differing_in(dating.columns)) if dating else None
    is_series = bool(period) and dated <= set(key)
    others = [column for column in pair.shared if column not in {*key, *dated} and pair.names[column] != BEYOND_HEADER]
    dates = {column for each in datings for column in each.columns}
    texts = [column for column in others if column not in dates and _is_text(pair.names[column], sample)]
    categories = [column for column in texts if _groups_rows(pair.names[column], sample)]
    entities = tuple(column for column in key if column not in dated)
    is_serial = len(key) == 1 and _is_serial(pair.names[key[0]], sample)
    if period and not is_series and is_serial and categories and _in_words(key[0], texts, pair.names, sample) == key[0]:
        entities = (categories[0],)  # The key only numbers the observations.
    names = tuple(_in_words(column, texts, pair.names, sample) for column in entities)
    measurements = tuple(
        column for column in others if column not in {*dates, *texts} and _is_measurement(pair.names[column], sample)
    )
    wide = None if is_series else period_columns(pair.session, pair.names)
    return Shape(
        period,
        is_series,
        entities,
        names,
        tuple(column for column in categories if column not in {*entities, *names})[:_MOST_CATEGORIES],
        measurements,
        tuple(datings),
        wide[1] if wide else {},
        wide[0].grain if wide else "day",
    )


def _dating_of_rows(delta: Delta, datings: Sequence[Dating]) -> Dating | None:
    """One in the key, the finest first; else one that is named so, and is no stamp that changes with each version."""
    grains = ("time", "day", "week", "month", "quarter", "half", "year")
    in_key = [dating for dating in datings if set(dating.columns) <= set(delta.key)]
    if in_key:
        return min(in_key, key=lambda dating: grains.index(dating.spellings[0].grain))
    for dating in datings:
        revised = sum(delta.cells_changed.get(column, 0) for column in dating.columns)
        name = delta.pair.names[dating.columns[0]]
        if (is_time_name(name) or not delta.key) and not is_stamp_name(name) and revised <= delta.rows.new / 10:
            return dating
    return None


def _is_text(name: str, sample: Sample) -> bool:
    return bool(sample.glance(name)) and not sample.is_quantity(name)


def _is_serial(name: str, sample: Sample) -> bool:
    return sample.is_numeric(name) and bool(is_id_name(name) or is_row_number_name(name))


def _is_measurement(name: str, sample: Sample) -> bool:
    glance = sample.glance(name)
    has_leading_zeros = any(cell[:1] == "0" and cell[1:2].isdigit() for cell in glance)
    are_years = len(glance) >= 20 and all(is_year(cell) and cell < "2100" for cell in glance)
    is_flag = sample.complete and sample.size >= 20 and len(set(sample.column(name))) == 2
    return not (is_id_name(name) or is_row_number_name(name) or has_leading_zeros or are_years or is_flag)


def _groups_rows(name: str, sample: Sample) -> bool:
    return 2 <= len(set(sample.column(name))) <= sample.size / 3 and max(map(len, sample.glance(name))) < 80


def _could_be_a_name(cell: str) -> bool:
    return len(cell) < 80 and "://" not in cell and cell[0] not in "[{"


def _in_words(column: int, texts: Sequence[int], names: Sequence[str], sample: Sample) -> int:
    """For a column of codes, the column of text that goes with it one to one."""
    glance = sample.glance(names[column])
    is_code = is_id_name(names[column]) or all(cell == cell.upper() for cell in glance)
    if not is_code:
        return column
    codes = sample.column(names[column])
    variety = len(set(codes))

    def goes_with(other: int) -> bool:
        words = sample.column(names[other])
        glance = sample.glance(names[other])
        are_words = any(cell != cell.upper() for cell in glance) and all(map(_could_be_a_name, glance))
        return are_words and len(set(zip(codes, words, strict=True))) == variety and len(set(words)) >= 0.8 * variety

    fitting = [other for other in texts[:20] if goes_with(other)]
    return min(fitting, key=lambda other: not is_name_name(names[other]), default=column)
