"""Builds file contents for the tests."""

import gzip
import io
import json
import tempfile
import zipfile
from pathlib import Path

import duckdb
import openpyxl
from arro3.io import read_parquet, write_ipc

HEADER = ["country", "year", "value"]
ROWS = [
    [f"Land {name}", year, 100 * index + year % 100 + 0.5]
    for index, name in enumerate("ABCDE")
    for year in range(2020, 2024)
]


def as_csv(rows=ROWS, header=HEADER, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [header, *rows] if row is not None)


def as_records(rows=ROWS, header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in rows]


def as_json(rows=ROWS):
    return json.dumps({"source": "survey", "data": as_records(rows)})


def as_json_lines(rows=ROWS):
    return "".join(json.dumps(record) + "\n" for record in as_records(rows))


def as_geojson(rows=ROWS, shape="Point", **members):
    coordinates = [1, 2] if shape == "Point" else [[1, 2], [3, 4]]
    geometry = {"type": shape, "coordinates": coordinates}
    features = [{"type": "Feature", "properties": record, "geometry": geometry} for record in as_records(rows)]
    return json.dumps({"type": "FeatureCollection", **members, "features": features})


def parquet_of(query, options=""):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        connection.execute(f"copy ({query}) to '{folder}/file' (format parquet{options})")
        return Path(folder, "file").read_bytes()


def as_parquet(rows=ROWS, options=""):
    values = ", ".join(str(tuple(row)) for row in rows)
    return parquet_of(f"select a as country, b as year, c::double as value from (values {values}) t(a, b, c)", options)


def as_feather(rows=ROWS, compression="lz4"):
    with tempfile.TemporaryDirectory() as folder:
        write_ipc(read_parquet(io.BytesIO(as_parquet(rows))), f"{folder}/file", compression=compression)
        return Path(folder, "file").read_bytes()


def workbook(sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_xlsx(rows=ROWS):
    return workbook({"Data": [HEADER, *rows]})


def as_ods(rows=ROWS, saved="today"):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [HEADER, *rows])
    sheet = f'<office:spreadsheet><table:table table:name="Data">{body}</table:table></office:spreadsheet>'
    sheet = f"<office:body>{sheet}</office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "meta.xml": f"<saved>{saved}</saved>",
            "content.xml": f"<office:document-content {names}>{sheet}</office:document-content>",
        }
    )


def zipped(members, day=1):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 1, day, 0, 0, 0)), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


FORMATS = {
    "data.csv": as_csv,
    "data.tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "data.json": as_json,
    "data.jsonl": as_json_lines,
    "data.geojson": as_geojson,
    "data.parquet": as_parquet,
    "data.feather": as_feather,
    "data.xlsx": as_xlsx,
    "data.ods": as_ods,
    "data.csv.gz": lambda rows: gzip.compress(as_csv(rows).encode()),
    "data.zip": lambda rows: zipped({"in/data.json.gz": gzip.compress(as_json(rows).encode()), "README": "Hello"}),
    "folder": lambda rows: {"in/data.csv": as_csv(rows), "README": "Hello"},
}


def revised(rows=ROWS, index=3, value=999.5):
    return [[*row[:-1], value] if position == index else row for position, row in enumerate(rows)]


def counts(comparison):
    (table,) = comparison.tables
    return table.rows.added, table.rows.removed, table.rows.changed


def reasons(comparison):
    return [(finding.verdict, finding.check) for finding in comparison.findings if finding.verdict != "note"]
