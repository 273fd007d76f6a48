"""A PostgreSQL source through `autoupdate run`, beside the script it replaces and the server's own export."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.measure import Row, Timing, measure
from tests.sources.databases import PASSWORD, Database, postgres
from tests.tools import tool

ROWS = 1_000_000
QUERY = "select * from orders order by id"
ENVIRONMENT = os.environ | {"DB_PASSWORD": PASSWORD, "PGPASSWORD": PASSWORD}
TYPES = "{id: bigint, customer: varchar, total: 'decimal(12, 2)', share: double, note: varchar, placed: timestamptz}"

SCRIPT = """
import csv, sys
import psycopg
with psycopg.connect(sys.argv[1]) as connection, connection.cursor("rows") as cursor, open(sys.argv[3], "w") as file:
    cursor.execute(sys.argv[2])
    writer = csv.writer(file)
    writer.writerow(column.name for column in cursor.description)
    while rows := cursor.fetchmany(5000):
        writer.writerows(rows)
"""


def grow(database: Database, to: int) -> None:
    database.run(f"""
        insert into orders
        select n, 'Customer ' || n % 5000, n % 99991 / 100.0, n % 977 / 977.0,
               case n % 10 when 0 then null when 1 then 'late, again' else 'note ' || n % 313 end,
               timestamptz '2020-01-01 00:00Z' + n * interval '1 second'
        from generate_series((select count(*) + 1 from orders), {to}) n
    """)
    database.run("vacuum analyze orders")


def summary(path: Path, name: str = "orders.csv") -> tuple:
    """The count and a checksum of the values, however they are spelled."""
    scan = f"read_parquet('{path}')" if name.endswith("parquet") else f"read_csv('{path}', columns = {TYPES})"
    checksum = "sum(hash(id, customer, total::decimal(12, 2), share, note, placed))"
    return duckdb.sql(f"select count(*), {checksum} from {scan}").fetchall()[0]


def project(folder: Path, database: Database, name: str, **more: str) -> Path:
    root = Path(tempfile.mkdtemp(dir=folder))
    block = {"name": "Orders", "sql": {"url": database.url, "query": QUERY, **more}, "key": "id"}
    (root / f"{name}.dvc").write_text(json.dumps({"meta": {"autoupdate": block}, "outs": [{"path": name}]}, indent=2))
    setup = "git init -qb main && git config user.name B && git config user.email b@example.org && git add ."
    subprocess.run(f"{setup} && git commit -qm Start", shell=True, cwd=root, check=True)
    return root


def run(root: Path, name: str, expected: tuple) -> Timing:
    timing = measure([sys.executable, "-m", "autoupdate", "run", "--json"], cwd=root, env=ENVIRONMENT)
    md5 = json.loads(timing.stdout)["updates"][0]["snapshots"][0]["new"]["md5"]
    (stored,) = root.rglob(md5[2:])
    assert summary(stored, name) == expected
    return timing


def cases(folder: Path) -> Iterator[Row]:
    copy = folder / "peer.csv"
    with postgres() as database:
        url = database.url.replace(":${DB_PASSWORD}", "")
        database.run(
            "create unlogged table orders (id bigint primary key, customer text, total numeric(12, 2), share float8, "
            "note text, placed timestamptz)"
        )

        def export() -> tuple[Timing, tuple]:
            command = f"\\copy ({QUERY}) to '{copy}' csv header"
            return measure([tool("postgres").with_name("psql"), url, "-c", command], env=ENVIRONMENT), summary(copy)

        def script(expected: tuple) -> Timing:
            timing = measure([sys.executable, "-c", SCRIPT, url, QUERY, copy], env=ENVIRONMENT)
            assert summary(copy) == expected
            return timing

        grow(database, ROWS)
        psql, expected = export()
        root = project(folder, database, "orders.csv", incremental="placed")
        ours = run(root, "orders.csv", expected)
        yield Row("SQL: 1 million rows to CSV", ours, "psycopg + csv script", script(expected))
        yield Row("SQL: 1 million rows to CSV", ours, "psql \\copy", psql)
        parquet = run(project(folder, database, "orders.parquet"), "orders.parquet", expected)
        yield Row("SQL: 1 million rows to Parquet", parquet)

        subprocess.run(["git", "merge", "-q", "auto-orders"], cwd=root, check=True)
        grow(database, ROWS + 1000)
        yield Row("SQL: 1,000 rows appended to 1 million, with the diff", run(root, "orders.csv", export()[1]))

        grow(database, 10 * ROWS)
        expected = export()[1]
        ours = run(project(folder, database, "orders.csv"), "orders.csv", expected)
        yield Row("SQL: 10 million rows to CSV", ours, "psycopg + csv script", script(expected))
