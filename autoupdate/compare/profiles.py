"""Nulls, distinct values and range of each column, for the HTML report."""

from collections.abc import Sequence

from autoupdate.compare.results import Profile, shorten
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import Session

_COLUMNS_A_SCAN = 25  # Each count of distinct values holds them all.


def profile(session: Session, rows: str, names: Sequence[str], sample: Sample) -> dict[str, Profile]:
    profiles = {}
    for start in range(0, len(names), _COLUMNS_A_SCAN):
        chosen = dict(enumerate(names[start : start + _COLUMNS_A_SCAN], start))
        figures = session.one(f"select {', '.join(_figures(*item, sample) for item in chosen.items())} from {rows}")
        for name, (nulls, distinct, *ends) in zip(chosen.values(), figures, strict=True):
            least, greatest = (end and shorten(end) for end in ends)
            profiles[name] = Profile(nulls, distinct, least, greatest)
    return profiles


def _figures(column: int, name: str, sample: Sample) -> str:
    cell = f"nullif(c{column}, '')"
    order = sample.as_number(name, cell) if sample.is_numeric(name) else cell
    return f"row(count(*) - count({cell}), count(distinct {cell}), min_by({cell}, {order}), max_by({cell}, {order}))"
