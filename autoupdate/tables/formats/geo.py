"""GeoPackage and shapefiles, through the optional pyogrio. Each layer is a table."""

import importlib.util
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autoupdate.tables.formats.columnar import arrow_to_parquet, read_parquet
from autoupdate.tables.kinds import suffix
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Geometry, Table, reading
from autoupdate.tables.text import head

SIDECARS = (".shx", ".dbf", ".prj", ".cpg")
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


def can_read_geo() -> bool:
    return importlib.util.find_spec("pyogrio") is not None


def sidecars(name: str, files: Mapping[str, Path]) -> dict[str, Path]:
    """The other files of a shapefile, by name."""
    if suffix(name) != ".shp":
        return {}
    names = (name[:-4] + spelling for ending in SIDECARS for spelling in (ending, ending.upper()))
    return {other: files[other] for other in names if other in files}


def read_geo(name: str, files: Mapping[str, Path], scratch: Scratch) -> list[Table]:
    import pyogrio

    with reading(name, "a map layer"), warnings.catch_warnings(action="ignore"):
        # GDAL goes by content, and some of its formats point to other files or to URLs.
        if not head(files[name], 16).startswith(_SIGNATURES[suffix(name)]):
            raise ValueError("wrong signature")
        link = scratch.path(suffix(name))
        for other, path in {name: files[name], **sidecars(name, files)}.items():
            link.with_suffix(suffix(other)).symlink_to(path.absolute())

        tables = []
        for layer, _ in pyogrio.list_layers(link):
            with pyogrio.raw.open_arrow(link, layer=layer, use_pyarrow=False) as (about, stream):
                table = read_parquet(arrow_to_parquet(stream, scratch), name)
            shape = about["geometry_type"]
            geometry = Geometry(about["crs"] or "none", frozenset([shape])) if shape else None
            tables.append(replace(table, name=layer if suffix(name) == ".gpkg" else "", geometry=geometry))
    return tables
