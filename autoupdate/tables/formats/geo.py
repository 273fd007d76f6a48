"""GeoPackage and shapefiles, through the optional pyogrio. Each layer is a table."""

import importlib.util
import warnings
from pathlib import Path

from autoupdate.base.records import replace
from autoupdate.tables import signatures
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import suffix
from autoupdate.tables.formats.columnar import arrow_to_parquet, read_parquet
from autoupdate.tables.formats.format import Format
from autoupdate.tables.pieces import same_tables
from autoupdate.tables.raw import head
from autoupdate.tables.table import Contents, Geometry, Remark, reading

_SIDECARS = (".shx", ".dbf", ".prj", ".cpg")
_NO_EXTRA = Remark("note", "bytes", "was compared by bytes. To check its layers, install the geo extra.")


def _can_read() -> bool:
    return importlib.util.find_spec("pyogrio") is not None


def _recognise(file: DataFile) -> bool:
    if file.ending == ".shp":
        return head(file.path, 4) == b"\0\0\x27\x0a"
    return file.signature is signatures.SQLITE and (file.ending == ".gpkg" or head(file.path, 72).endswith(b"GPKG"))


def _sidecars(file: DataFile) -> dict[str, Path]:
    """The other files of a shapefile, by name."""
    if file.ending != ".shp" or not _can_read():
        return {}
    names = (file.name[:-4] + spelling for ending in _SIDECARS for spelling in (ending, ending.upper()))
    return {other: file.neighbours[other] for other in names if other in file.neighbours}


def _read(file: DataFile) -> Contents:
    with reading(file.name, "a map layer"), warnings.catch_warnings(action="ignore"):
        if not _recognise(file):  # GDAL goes by content, and some of its formats point to other files or to URLs.
            raise ValueError("wrong signature")
        if not _can_read():
            return Contents(remarks=[_NO_EXTRA])
        import pyogrio

        link = file.scratch.path(".shp" if file.ending == ".shp" else ".gpkg")
        link.symlink_to(file.path.absolute())
        for other, path in _sidecars(file).items():
            signature = signatures.signature_of(path)
            if signature and signature.is_whole and not signature.is_whole(path):
                raise ValueError("a part is cut off")
            link.with_suffix(suffix(other)).symlink_to(path.absolute())

        tables = []
        for layer, _ in pyogrio.list_layers(link):
            with pyogrio.raw.open_arrow(link, layer=layer, use_pyarrow=False) as (about, stream):
                shapes = about["geometry_name"] or "wkb_geometry"
                table = read_parquet(arrow_to_parquet(stream, file.scratch), file.name, shapes)
            shape = about["geometry_type"]
            geometry = Geometry(about["crs"] or "none", frozenset([shape])) if shape else None
            tables.append(replace(table, name=layer if link.suffix == ".gpkg" else "", geometry=geometry))
    return Contents(tables)


def _same(old: DataFile, new: DataFile) -> bool:
    """These files can hold more than their layers, so those decide only under `ignore`."""
    return new.rules.ignores_cells and _can_read() and same_tables(_read(old).tables, _read(new).tables, new.rules)


MAP_LAYERS = Format("map", "map layers", (".gpkg", ".shp"), _recognise, _read, _same, companions=_sidecars)
