"""Binary types of file, told by their leading bytes, and how to see that one is whole."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from autoupdate.tables.raw import head, tail


class Signature(Struct, frozen=True):
    description: str
    start: bytes  # A regular expression.
    endings: tuple[str, ...]  # Of the names that promise this type.
    is_whole: Callable[[Path], bool] | None = None  # Only for types that no reader of ours goes through.


def _ends_with(mark: bytes, within: int = 4096) -> Callable[[Path], bool]:
    return lambda path: mark in tail(path, within)


def _has_size(declared: Callable[[bytes], int]) -> Callable[[Path], bool]:
    return lambda path: path.stat().st_size >= declared(head(path, 128))


def _little(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _sqlite_size(start: bytes) -> int:
    page = int.from_bytes(start[16:18])
    return max(1, int.from_bytes(start[28:32])) * (65536 if page == 1 else page)


def _hdf5_size(start: bytes) -> int:
    version = _little(start[8:9])
    width, first_address = (start[9:10], 12) if version > 1 else (start[13:14], 24 + 4 * version)
    return _little(start[first_address + 2 * _little(width) :][: _little(width)])


def _dbase_size(start: bytes) -> int:
    return _little(start[8:10]) + _little(start[4:8]) * _little(start[10:12])


def _jpeg_is_whole(path: Path) -> bool:
    """Cameras add data of any length after the end mark, which can't occur within the last picture."""
    end = tail(path, 1 << 24)
    return end.rfind(b"\xff\xd9") > end.rfind(b"\xff\xda")


_ZIP_BASED = (".zip", ".xlsx", ".xlsm", ".xlsb", ".ods", ".docx", ".pptx", ".odt", ".kmz", ".npz", ".epub", ".jar")
ZIP = Signature("a zip archive", rb"PK(\x03\x04|\x05\x06|\x07\x08)", _ZIP_BASED, zipfile.is_zipfile)
SQLITE = Signature(
    "a SQLite database", rb"SQLite format 3\0", (".sqlite", ".sqlite3", ".gpkg", ".mbtiles"), _has_size(_sqlite_size)
)
OFFICE = Signature("an old Office file", rb"\xd0\xcf\x11\xe0", (".xls", ".ppt"))
SIGNATURES = (
    ZIP,
    SQLITE,
    OFFICE,
    Signature("gzip data", rb"\x1f\x8b\x08", (".gz",)),
    Signature("bzip2 data", rb"BZh[1-9](1AY&SY|\x17rE8P)", (".bz2",)),
    Signature("xz data", rb"\xfd7zXZ\0", (".xz",)),
    Signature("zstd data", rb"\x28\xb5\x2f\xfd", (".zst",)),
    Signature("a tar archive", rb".{257}ustar(\0| {2}\0)", (".tar",)),
    Signature(
        "a 7z archive",
        rb"7z\xbc\xaf\x27\x1c",
        (".7z",),
        _has_size(lambda start: 32 + _little(start[12:20]) + _little(start[20:28])),
    ),
    Signature("a rar archive", rb"Rar!\x1a\x07", (".rar",)),
    Signature("a Parquet file", rb"PAR1(\x15|.{0,64}\0)", (".parquet", ".pq")),
    Signature("a PDF document", rb"\s*%PDF-\d", (".pdf",), _ends_with(b"%%EOF")),
    Signature("a PNG image", rb"\x89PNG\r\n", (".png",), _ends_with(b"IEND\xaeB`\x82")),
    Signature("a JPEG image", rb"\xff\xd8\xff", (".jpg", ".jpeg"), _jpeg_is_whole),
    Signature("a GIF image", rb"GIF8[79]a", (".gif",), _ends_with(b"\0;", 16)),
    Signature("a TIFF image", rb"II[*+]\0|MM\0[*+]", (".tif", ".tiff")),
    Signature("an HDF5 file", rb"\x89HDF\r\n", (".nc", ".nc4", ".h5", ".hdf5"), _has_size(_hdf5_size)),
    Signature("a NetCDF file", rb"CDF[\x01\x02\x05]", (".nc",)),
    Signature("a GRIB file", rb"GRIB...[\x01\x02]", (".grib", ".grib2", ".grb", ".grb2"), _ends_with(b"7777")),
    Signature("a NumPy array", rb"\x93NUMPY", (".npy",)),
    Signature("an Avro file", rb"Obj\x01", (".avro",)),
    Signature(
        "a shapefile", rb"\0\0\x27\x0a", (".shp", ".shx"), _has_size(lambda start: 2 * int.from_bytes(start[24:28]))
    ),
    Signature("a dBASE table", rb"[\x03\x83].[\x01-\x0c][\x01-\x1f].{8}\0\0", (), _has_size(_dbase_size)),
)


def signature_of(path: Path) -> Signature | None:
    start = head(path, 512)
    return next((signature for signature in SIGNATURES if re.match(signature.start, start, re.DOTALL)), None)


def promised_by(ending: str) -> list[Signature]:
    return [signature for signature in SIGNATURES if ending in signature.endings]
