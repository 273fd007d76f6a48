"""What a column's name hints at."""

import re

_TIME = (
    "year|yr|date|month|week|day|quarter|period|time|datetime|timestamp|season|jahr|datum|monat|woche|anno|data|año|fecha"
    "|année|annee|ano|år"
)
is_time_name = re.compile(rf"(?i:(^|[\W_])({_TIME})($|[\W_]))|[a-z](Year|Date|Time|Month)\b|^(?i:dt|ts|ym)$").search
is_id_name = re.compile(
    r"(?i:(^|[\W_])(id|key|code|iso\d?|uuid|symbol|fips|zip|sku|no|nr|geoid|cik|isin|isbn|ean|plz|postcode|phone)($|[\W_]))|[a-z]I[dD]$"
).search
is_row_number_name = re.compile(
    r"(?i)index|row|row.?(number|num|no)|unnamed: 0|column 1|#|_id|fid|objectid|(\w+ )?position"
).fullmatch
is_stamp_name = re.compile(r"(?i)updat|modif|fetch|retriev|scrap|aggiorn|aktualis").search
is_name_name = re.compile(r"(?i)name|title|label|nom[eb]?\b").search

# The parts of a date that is spread over several columns.
is_year_name = re.compile(r"(?i)(.*[\W_])?(year|yr|yyyy|jahr|anno|año|ano|année|annee|år)").fullmatch
is_month_name = re.compile(r"(?i)(.*[\W_])?(month|mo|mon|mm|monat|mese|mes|mois)").fullmatch
is_day_name = re.compile(r"(?i)(.*[\W_])?(day|date|dd|tag|giorno|d[ií]a|jour)").fullmatch
is_quarter_name = re.compile(r"(?i)(.*[\W_])?(quarter|qtr|quartal|trimestre)").fullmatch
is_week_name = re.compile(r"(?i)(.*[\W_])?(week|woche|kw|semana|semaine)").fullmatch


def stem(name: str) -> str:
    """What a column's name has before an underscore and its period: "cases" in "cases_2024"."""
    return name.rpartition("_")[0].rstrip("0123456789_")
