"""A file's type, which only its name tells."""

from enum import Enum
from pathlib import PurePosixPath

from autoupdate.tables.names import SERVER_SCRIPTS, suffix

__all__ = ["SERVER_SCRIPTS", "Kind", "kind_of", "suffix"]


class Kind(Enum):
    DELIMITED = (".csv", ".tsv", ".tab", ".psv")
    JSON = (".json", ".geojson")
    JSON_LINES = (".jsonl", ".ndjson", ".geojsonl")
    COLUMNAR = (".parquet", ".pq", ".feather", ".arrow")
    WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
    GEO = (".gpkg", ".shp")
    HTML = (".html", ".htm", ".xhtml")
    TEXT = (".txt", ".md", ".rst", ".xml", ".svg", ".kml", ".gml", ".rdf", ".ttl", ".yaml", ".yml", ".toml", ".sql")
    OTHER = ("",)  # Not (), which early releases of Python 3.11 replace with a bare object.


_BY_SUFFIX = {ending: kind for kind in Kind for ending in kind.value}


def kind_of(name: str) -> Kind:
    if PurePosixPath(name).name.startswith("._"):  # macOS keeps a file's attributes under this name.
        return Kind.OTHER
    return _BY_SUFFIX.get(suffix(name), Kind.OTHER)
