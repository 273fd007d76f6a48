"""Builds file contents of the rarer formats."""

import gzip
import io
import json
import sqlite3
import struct
import tarfile
import tempfile
import zipfile
import zlib
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest

from tests.compare.samples import HEADER, ROWS, as_csv, as_records


def as_xml(rows=ROWS):
    records = "".join(f'<row country="{a}"><year>{b}</year><value>{c}</value></row>\n' for a, b, c in rows)
    return f'<?xml version="1.0"?>\n<survey by="us">\n{records}</survey>'


def as_keyed_json(rows=ROWS):
    return json.dumps({f"{record['country']} {record['year']}": record for record in as_records(rows)})


def as_sqlite(rows=ROWS, more=""):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(f"pragma page_size = 512; create table data ({', '.join(HEADER)}); {more}")
        database.executemany("insert into data values (?, ?, ?)", rows)
        database.commit()
        return database.serialize()


def statistical(writer):
    def write(rows=ROWS):
        pyreadstat, polars = pytest.importorskip("pyreadstat"), pytest.importorskip("polars")
        with tempfile.TemporaryDirectory() as folder:
            getattr(pyreadstat, writer)(polars.DataFrame(rows, HEADER, orient="row"), f"{folder}/file")
            return Path(folder, "file").read_bytes()

    return write


def tarred(members, moment=0):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content.encode()), moment
            archive.addfile(entry, io.BytesIO(content.encode()))
    return file.getvalue()


def as_tgz(rows=ROWS):
    return gzip.compress(tarred({"./in/data.csv": as_csv(rows)}))


def as_zstd(rows=ROWS):
    return zstd.compress(as_csv(rows).encode())


def as_deflate64(rows=ROWS, method=9):
    from inflate64 import Deflater

    text, deflater = as_csv(rows).encode(), Deflater()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", deflater.deflate(text) + deflater.flush())
    data = bytearray(file.getvalue())
    for start in (8, data.rindex(b"PK\1\2") + 10):  # The member's own header, and its entry in the index.
        struct.pack_into("<H", data, start, method)
        struct.pack_into("<I", data, start + 6, zlib.crc32(text))
        struct.pack_into("<I", data, start + 14, len(text))
    return bytes(data)
