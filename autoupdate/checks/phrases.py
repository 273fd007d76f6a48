"""Sizes in words, for the checks' messages."""


def times(ratio: float) -> str:
    """Completes "… its old value": "1,000 times", "1/100 of" or "12% below"."""
    if ratio < 0:
        return "the negative of" if abs(ratio + 1) < 0.05 else f"−{_round(-ratio)} times"
    if ratio >= 1.95:
        return f"{_round(ratio)} times"
    if 0 < ratio < 1e-12:
        return "a vanishing fraction of"
    if 0 < ratio <= 0.15:
        return f"1/{_round(1 / ratio)} of"
    return f"{_round(abs(ratio - 1) * 100)}% {'above' if ratio > 1 else 'below'}"


def _round(number: float) -> str:
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e15 else f"{rounded:g}"


def of_rows(count: int, total: int) -> str:
    if count >= total:
        return f"all {total:,} rows" if total > 1 else "its one row"
    return f"{count:,} of {total:,} rows"
