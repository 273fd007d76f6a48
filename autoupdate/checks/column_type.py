from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, quoted
from autoupdate.compare.measures import Measures


def _turned_to_text(_table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    retyped = dict.fromkeys(measures.retyped, "")
    share = 1.0 if retyped else 0.0
    for column in measures.kinds:
        old, new = column.old, column.new
        had_only_numbers = old.filled and not old.texts
        had_little_text = old.filled and old.texts <= old.filled / 10
        if (had_only_numbers and new.texts) or (had_little_text and new.texts > new.filled / 2):
            retyped[column.name] = column.new_text
            share = max(share, new.texts / new.filled)
    if retyped:
        message = f"Numbers turned to text in {quoted(list(retyped))}."
        yield Finding(
            "hold", "column_type", message, tuple(filter(None, retyped.values())), "text", tuple(retyped), (share,)
        )


CHECK = Check(
    "column_type",
    "A column of numbers has text in it. Marks for a missing value, such as `NA` or `..`, are not text.",
    _turned_to_text,
)
