"""Figures and lists in words, for the story and the reports."""

import re
from collections.abc import Sequence

from autoupdate.compare.differences import FileDiff, counted, quoted

# What rows are often about. Any other column's name stays out of our sentences, since we can't tell its plural.
_PLURALS = {
    **{f"{stem}y": f"{stem}ies" for stem in ("countr", "count", "cit", "compan", "entit", "municipalit", "currenc")},
    **{
        noun: f"{noun}s"
        for noun in (
            *("area", "region", "state", "province", "prefecture", "district", "town", "location", "site", "station"),
            *("product", "item", "store", "school", "hospital", "team", "sector", "indicator", "symbol", "customer"),
        )
    },
}
_ONLY_LABELS = {"name", "code", "id", "iso", "label"}


def percent(change: float | None, sign: str = "+") -> str:
    """With two figures that matter, or more where it is over 100%."""
    if change is None:
        return ""
    size = abs(change) * 100
    if 0 < size < 0.01:
        return "<0.01%"
    if size >= 1e8:
        text = f"{change:{sign}.0e}×"
    elif size >= 9.95:
        text = f"{change:{sign},.0%}"
    else:
        text = f"{change * 100:{sign}.2g}%"
    return text.replace("-", "−")


def share(part: int, whole: int) -> str:
    """Never rounded up to all, or down to none."""
    if 0.995 * whole <= part < whole:
        return "over 99%"
    return "under 0.01%" if part < whole / 10_000 else percent(part / whole, "")


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def file_change(file: FileDiff) -> str:
    if file.new_size is None:
        return "removed"
    if file.old_size is None:
        return f"new, {size_text(file.new_size)}"
    if file.lines:
        return f"+{counted(file.lines.added, 'line')}, −{counted(file.lines.removed, 'line')}"
    return f"{size_text(file.old_size)} → {size_text(file.new_size)}, compared by bytes"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def named(names: Sequence[str], total: int = 0, most: int = 6) -> str:
    """Such as: “Chad”, “Peru” and “Togo”. `total` counts those that `names` is a part of."""
    if max(total, len(names)) > len(names[:most]):
        return quoted(names, most - 1, total)
    return joined([quoted([name]) for name in names])


def stretch(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def entities(count: int, columns: Sequence[str]) -> str:
    """Such as "246 countries" for a column named "Country Code"."""
    words = {word.lower() for name in columns for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]{2,}(?![a-z])", name)}
    noun = " ".join(words - _ONLY_LABELS)
    if len(columns) == 1 and noun in _PLURALS:
        return f"1 {noun}" if count == 1 else f"{count:,} {_PLURALS[noun]}"
    return f"{count:,} series"
