"""Measures new text that looks damaged on its way: by a wrong encoding, or by a spreadsheet."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from autoupdate.compare.changed_cells import RevisedCells, Texts, WholeRows
from autoupdate.compare.measures import Count, Garbling
from autoupdate.compare.sample import Sample
from autoupdate.tables.values import is_date

# The bytes of one UTF-8 character, each shown as a Latin-1 or Windows-1252 one.
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_is_encoded_twice = re.compile(f"[Â-ÅÎ-ÑØÙ]{_TRAIL}|[à-ï]{_TRAIL}{{2}}|ð{_TRAIL}{{3}}").search
_has_exponent = re.compile(r"\d(\.\d{1,5})?[eE]\+\d+").fullmatch
_is_padded = re.compile(r"0\d+").fullmatch
_has_lost_letters = re.compile(r"\ufffd|\\x[89a-f][0-9a-f]").search


def _is_damaged(text: str) -> bool:
    return bool(_is_encoded_twice(text) or _has_lost_letters(text))


def measure_garbling(
    names: Sequence[str], revised: Mapping[int, RevisedCells], removed: WholeRows, added: WholeRows, before: Sample
) -> Iterator[Garbling]:
    for column, name in enumerate(names):
        cells = revised.get(column) or RevisedCells(0, (), ())
        went = [*filter(None, cells.old), *filter(None, removed.column(column))]
        came = [*filter(None, cells.new), *filter(None, added.column(column))]
        if not came and not added.size:
            continue
        weight = (cells.total + added.total) / (len(cells.new) + added.size)
        twice = lost = Count()
        known = list(filter(None, before.column(name)))
        was_damaged = not went and _is_damaged("\n".join(known))  # Then more of the same is no news.
        if not was_damaged and (not "".join((*went, *came)).isascii() or "\\x" in "".join(came)):
            twice = _gained(_is_encoded_twice, went, came, weight)
            lost = _gained(_lost_letters_of(went), went, came, weight)
        stripped = _gained(_stripped_zeros_of(went, known), went, came, weight)
        digits_lost = _gained(_is_rounded_id_of(went), went, came, weight)
        fresh = added.column(column)
        respelt = _respelt(list(filter(None, fresh)), known)
        is_dated = len(known) == before.size and all(map(is_date, before.glance(name) or [""]))
        dates_missing = added.total if is_dated and added.size > 2 and not any(fresh) else 0
        found = Garbling(name, twice, lost, stripped, digits_lost, respelt, dates_missing)
        if found != Garbling(name):
            yield found


def _is_rounded_id_of(went: list[str]) -> Callable[[str], object] | None:
    """As a spreadsheet shows a long whole number."""
    return _has_exponent if any(len(text) > 6 and text.isdecimal() for text in went[:200]) else None


def _respelt(came: list[str], known: list[str]) -> Count:
    """Most of the new rows have a known name, spelt otherwise."""
    if len(came) < 3 or came[0][:1].isdigit():
        return Count()
    spelt = set(known)
    folded = {text.strip().casefold() for text in spelt}
    others = [text for text in came if text not in spelt and text.strip().casefold() in folded]
    return Count(len(others), tuple(dict.fromkeys(others))[:3]) if len(others) >= max(3, len(came) / 2) else Count()


def _gained(is_damaged: Callable[[str], object] | None, went: list[str], came: list[str], weight: float) -> Count:
    """Damage that the accepted version had as well is no news."""
    if not is_damaged:
        return Count()
    damaged = list(filter(is_damaged, came))
    more = len(damaged) - sum(1 for _ in filter(is_damaged, went))
    return Count(round(more * weight), tuple(dict.fromkeys(damaged))[:3]) if more > 0 else Count()


def _lost_letters_of(went: list[str]) -> Callable[[str], object]:
    """A letter became the replacement character, one question mark, or one for each of its bytes."""
    foreign = [text for text in went if not text.isascii()]
    questioned = {text.encode("ascii", "replace").decode() for text in foreign}
    questioned |= {re.sub(rb"[\x80-\xff]", b"?", text.encode(errors="replace")).decode() for text in foreign}
    return lambda text: text in questioned or _has_lost_letters(text)


def _stripped_zeros_of(went: list[str], known: Texts) -> Callable[[str], object] | None:
    """A code came back without its zeros, or is shorter than all codes were."""
    codes = [text for text in (*went, *known) if text and text[0] == "0" and _is_padded(text)]
    if not codes:
        return None
    bare = {text.lstrip("0") or "0" for text in set(codes) & set(went)}
    widths = {len(text) for text in (*went, *known) if text}
    width = widths.pop() if len(widths) == 1 else 0

    def is_stripped(text: str) -> bool:
        digits = text.removesuffix(".0")
        return digits in bare or (digits.isdecimal() and len(digits) < width)

    return is_stripped
