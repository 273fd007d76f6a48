"""Made-up datasets, and ways to spoil them."""

from datetime import date, timedelta
from random import Random

from tests.compare.samples import as_csv

HEADER = ["region", "day", "cases", "rate"]
REGIONS = ["Åland", "Bergen", "Córdoba", "Dakar", "Évora", "Fez", "Genève", "Hué", "Izmir", "Jaén", "Kraków", "León"]


def series(days=40, first=0, regions=REGIONS):
    """Sorted by day. A day's values are the same in every version."""
    rows = []
    for day in range(first, days):
        for region in regions:
            dice, size = Random(f"{region}{day}"), 200 + 150 * REGIONS.index(region)
            cases, rate = round(size * dice.uniform(0.8, 1.2)), round(size / 70 * dice.uniform(0.8, 1.2), 2)
            rows.append([region, str(date(2024, 1, 1) + timedelta(days=day)), cases, rate])
    return rows


def table(rows, header=HEADER):
    return as_csv(rows, header)


def changed(rows, column, change, where=lambda row: True):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] if where(row) else row for row in rows]


def holds(comparison):
    return {finding.check for finding in comparison.findings if finding.verdict != "note"}


def said(comparison, show_values=True):
    return " ".join(finding.text(show_values) for finding in comparison.findings)
