"""SQL sources, against real PostgreSQL, MySQL, SQLite and DuckDB, and against fakesnow."""

import gzip
import json
import sqlite3
from contextlib import ExitStack, nullcontext
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache

import pytest

from autoupdate.base.errors import UpdateError
from autoupdate.sources.sql import Sql
from autoupdate.sources.sql.statement import one_reading_statement
from tests.sources import databases
from tests.sources.outputs import add, csv_rows, example, failure, leftovers, parquet_table, run, stored, undocumented
from tests.support.servers import wait_for

REAL = ("postgres", "mysql", "sqlite", "duckdb")
FORMATS = ("csv", "tsv", "json", "jsonl", "csv.gz", "parquet")
MOMENT = {"mysql": "timestamp(6)", "sqlite": "text"}


def on(*kinds, quick=("sqlite", "duckdb")):
    """A database server has to be installed and started, so its tests are slow ones."""
    cases = []
    for kind in kinds:
        slow = [] if kind in quick else [pytest.mark.slow]
        cases.append(pytest.param(kind, marks=[pytest.mark.xdist_group(kind), *slow]))
    return pytest.mark.parametrize("db", cases, indirect=True)


@pytest.fixture(scope="module")
def started():
    """Starts each server when it is first needed."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(getattr(databases, kind)()))


@pytest.fixture
def db(request, started, repo):
    repo.env |= {"DB_PASSWORD": databases.PASSWORD}
    database = started(request.param)
    database.run("drop table if exists orders")
    return database


def query(repo, db, path, text, data=None, block=None, **more):
    add(repo, path, data, sql={"url": db.url, "query": text, "connect_args": db.connect_args, **more}, **(block or {}))


def ids(data, path):
    if path.endswith("parquet"):
        return parquet_table(data)["id"].to_pylist()
    if "json" in path:
        return [
            row["id"] for row in (json.loads(data) if path.endswith("json") else map(json.loads, data.splitlines()))
        ]
    return [int(row["id"]) for row in csv_rows(data)]


@on(*REAL, "snowflake", quick=["sqlite"])
def test_values_are_exact_in_every_format_and_repeat_byte_for_byte(repo, db):
    decimal = "text" if db.kind == "sqlite" else "decimal(30, 10)"
    db.run(
        f"create table orders (id bigint, note varchar(40), total {decimal}, day date)",
        """insert into orders values (9007199254740993, '', '12345678901234567890.0000000100', '2024-02-29'),
           (2, null, '0.0000000001', null), (3, 'é, "x"\n50% :y', null, '2024-01-01')""",
    )
    for ending in FORMATS:
        text = "select * from orders where id > 0 or note like '%; :into %s' order by id; -- all of them"
        query(repo, db, f"d.{ending}", text)

    files = {name[2:]: stored(repo, update) for name, update in run(repo).items()}

    assert files["csv"].decode() == (
        "id,note,total,day\n"
        "2,,0.0000000001,\n"
        '3,"é, ""x""\n50% :y",,2024-01-01\n'
        '9007199254740993,"",12345678901234567890.0000000100,2024-02-29\n'
    )
    assert gzip.decompress(files["csv.gz"]) == files["csv"]
    assert files["tsv"].startswith(b"id\tnote\ttotal\tday\n2\t\t0.0000000001\t\n")
    total, day = Decimal("12345678901234567890.0000000100"), date(2024, 2, 29)
    total, day = (str(total), str(day)) if db.kind == "sqlite" else (total, day)
    last = {"id": 9007199254740993, "note": "", "total": total, "day": day}
    records = json.loads(files["json"], parse_float=Decimal)
    assert records[2] == last | {"day": "2024-02-29"} and records[0]["note"] is None
    assert [json.loads(line, parse_float=Decimal) for line in files["jsonl"].splitlines()] == records
    rows = parquet_table(files["parquet"]).to_pylist()
    assert rows[2] == last and rows[0]["note"] is None
    assert {name[2:]: stored(repo, update) for name, update in run(repo).items()} == files


@on("postgres", "mysql", "duckdb")
def test_no_time_zone_changes_the_bytes(repo, db):
    db.run(
        f"create table orders (placed {MOMENT.get(db.kind, 'timestamptz')})",
        "insert into orders values ('2024-06-01 01:30:00.250+02:00')",
    )
    for ending in ("csv", "json", "parquet"):
        query(repo, db, f"d.{ending}", "select placed, cast(placed as date) as day from orders")
    zones = {
        "postgres": "alter database postgres set timezone = 'Asia/Tokyo'",
        "mysql": "set global time_zone = '+09:00'",
    }
    db.run(zones.get(db.kind, "select 1"))

    files = {name[2:]: stored(repo, update) for name, update in run(repo, env={"TZ": "Pacific/Auckland"}).items()}

    text = "2024-05-31T23:30:00.25" + ("" if db.kind == "mysql" else "+00:00")
    assert files["csv"].decode() == f"placed,day\n{text},2024-05-31\n"
    assert json.loads(files["json"]) == [{"placed": text, "day": "2024-05-31"}]
    moment = datetime(2024, 5, 31, 23, 30, 0, 250000, None if db.kind == "mysql" else UTC)
    assert parquet_table(files["parquet"])["placed"].to_pylist() == [moment]


@on("postgres")
def test_postgres_types_read_alike_through_copy_and_through_the_driver(repo, db):
    text = r"""select true as yes, '\x00ff'::bytea as raw, array[1, null] as list, interval '1 month' as span,
        '{"a": 0.12345678901234567890123}'::jsonb as doc, 0.1::float8 as share, 'NaN'::numeric as odd"""
    for ending in ("csv", "jsonl", "parquet"):
        query(repo, db, f"d.{ending}", text)

    files = {name[2:]: stored(repo, update) for name, update in run(repo).items()}

    assert files["csv"].splitlines()[1] == b'true,00ff,"[1,null]",P1M,"{""a"": 0.12345678901234567890123}",0.1,NaN'
    assert files["jsonl"] == (
        b'{"yes":true,"raw":"00ff","list":[1,null],"span":"P1M","doc":{"a":0.12345678901234567890123},'
        b'"share":0.1,"odd":"NaN"}\n'
    )
    (row,) = parquet_table(files["parquet"]).to_pylist()
    assert list(row.values()) == [True, b"\0\xff", "[1,null]", "P1M", '{"a":0.12345678901234567890123}', 0.1, "NaN"]


@on(*REAL, "snowflake", quick=["sqlite"])
def test_incremental_rows_at_the_mark_are_neither_lost_nor_doubled(repo, db):
    db.run(
        f"create table orders (id int, total int, placed {MOMENT.get(db.kind, 'timestamptz')} null, serial int)",
        """insert into orders values (1, 1, '2024-01-01 10:00:00', 9), (2, 2, '2024-01-02 10:00:00.5', 10),
           (3, 3, '2024-01-02 10:00:00.5', 10), (4, 4, null, null)""",
    )
    text = "select * from orders where 'a' like '%a' order by id"
    plain = [f"plain.{ending}" for ending in ("csv", "json", "jsonl", "parquet")]
    for path in plain:
        query(repo, db, path, text, incremental="placed")
    query(repo, db, "serial.csv", text.replace("*", "id, serial + 0 as serial"), incremental="serial")
    query(repo, db, "keyed.csv", text, block={"key": "id"}, incremental="placed")
    run(repo)

    db.run(
        "insert into orders values (5, 5, '2024-01-02 10:00:00.5', 10), (5, 5, '2024-01-02 10:00:00.5', 10)",
        "update orders set total = 7, placed = '2024-01-03 00:00:00', serial = 11 where id = 1",
    )
    updates = run(repo)

    for path in [*plain, "serial.csv"]:
        assert sorted(ids(stored(repo, updates[path]), path)) == [1, 1, 2, 3, 4, 5, 5], path
    assert [row["total"] for row in csv_rows(stored(repo, updates["keyed.csv"]))] == ["7", "2", "3", "4", "5", "5"]

    db.run("delete from orders where id = 2")
    assert set(run(repo).outcomes.values()) == {"pending"}
    assert ids(stored(repo, run(repo, "keyed.csv", "--full")["keyed.csv"]), "csv") == [1, 3, 4, 5, 5]


@on(*REAL)
def test_a_mark_is_data_and_never_sql(repo, db):
    db.run("create table orders (id int, code varchar(40))", "insert into orders values (1, 'a'), (3, 'zz')")
    previous = "id,code\n2,z' or ''='' or 'a%s:x'='\n"
    query(repo, db, "d.csv", "select * from orders", previous, incremental="code")

    assert stored(repo, run(repo)["d.csv"]).decode() == previous + "3,zz\n"


SNEAKY = {  # Writes that begin like a SELECT, so that only the database can refuse them.
    "postgres": (
        ["create or replace function wipe() returns int language sql as 'delete from orders returning 1'"],
        ["select wipe()", "with gone as (delete from orders returning *) select * from gone"],
        "read-only transaction",
    ),
    "mysql": (
        ["create function wipe() returns int deterministic begin delete from orders; return 1; end"],
        ["select wipe()", "with one as (select 1) delete from orders"],
        "READ ONLY transaction",
    ),
    "sqlite": ([], ["with one as (select 1) delete from orders returning id"], "readonly database"),
    "duckdb": ([], ["with one as (select 1) delete from orders"], "read-only mode"),
    "snowflake": ([], [], ""),
}


@on(*REAL, "snowflake")
def test_writes_are_refused(repo, db):
    preparations, sneaky, refusal = SNEAKY[db.kind]
    db.run("create table orders (id int)", "insert into orders values (1)", *preparations)
    plain = ["delete from orders", "/* select */ drop table orders", "select 1; commit; delete from orders"]
    plain.append(f"select * from orders into outfile '{repo.folder}/tmp/copy'")
    for number, text in enumerate(plain + sneaky):
        for ending in ("csv", "json"):
            query(repo, db, f"{number}.{ending}", text, block={"show_values": True})

    updates = run(repo, status=1)

    for name, update in updates.items():
        assert ("only reads" if int(name[0]) < len(plain) else "the query failed") in failure(update)
    assert refusal in repo.cli("run", "--dry-run", status=1).output
    assert db.run("select id from orders") == [(1,)] and not leftovers(repo)


@pytest.mark.parametrize(
    ("language", "text", "reads"),
    [
        ("mysql", "# it's all; of it\nselect 'it\\'s; into', \"a\\\";\" from t; # done", True),
        ("mysql", "select 'a\\\\'; delete from t -- '", False),
        ("mysql", "select 1--1 into outfile 'x'", False),
        ("mysql", "select '\\'' into outfile 'x' # '", False),
        ("mysql", "select 1 $a$ into outfile 'x' # $a$", False),
        ("mysql without escapes", "select 'a\\' into outfile 'x' # '", False),
        ("postgresql", "select e'it\\'s;', 'C:\\', $$;$$, data #> '{a}' from t -- it's", True),
        ("postgresql", "select 1 # 2; delete from t", False),
        ("snowflake", "// it's\nselect 'it\\'s;'", True),
    ],
)
def test_comments_and_quotes_are_read_as_each_database_reads_them(language, text, reads):
    with nullcontext() if reads else pytest.raises(UpdateError, match="only reads"):
        assert text.startswith(one_reading_statement(text, language))


@on("mysql")
def test_mysql_takes_its_own_comments_and_escapes(repo, db):
    text = "# The owner's name; all of it\nselect 1 as id, 'O\\'Neil; #1' as name # it's the last\n;"
    query(repo, db, "d.csv", text)
    query(repo, db, "more.csv", text, "id,name\n0,A\n", incremental="id")
    updates = run(repo)
    assert stored(repo, updates["d.csv"]) == b"id,name\n1,O'Neil; #1\n"
    assert stored(repo, updates["more.csv"]) == b"id,name\n0,A\n1,O'Neil; #1\n"


ENDLESS = {
    "postgres": "select pg_sleep(3600)::text as slow",
    "mysql": "select sleep(3600) as slow",
    "sqlite": "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n",
    "duckdb": "select sum(hash(i)) from range(100000000000000) numbers(i)",
}


@on(*REAL, quick=["sqlite"])
def test_a_time_out_ends_a_slow_query(repo, db):
    query(repo, db, "d.csv", ENDLESS[db.kind], block={"timeout": 3})

    assert "timed out after 3 s" in failure(run(repo, status=1)["d.csv"])
    if db.kind == "postgres":
        wait_for(lambda: not db.run("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))
    if db.kind == "mysql":
        wait_for(lambda: not db.run("select 1 from information_schema.processlist where state = 'User sleep'"))


@on("postgres")
def test_a_failure_halfway_leaves_nothing_and_shows_no_value_or_password(repo, db):
    db.run(
        "create table orders as select n::text as code from generate_series(1, 100000) n",
        "insert into orders values ('private-cell')",
    )
    for ending in ("csv", "jsonl", "parquet"):
        query(repo, db, f"d.{ending}", "select code::int from orders")
    add(repo, "login.csv", sql={"url": db.url.replace("DB_PASSWORD", "WRONG"), "query": "select 1"})

    updates = run(repo, status=1, env={"WRONG": "wrong-password"})

    assert "can't connect" in failure(updates.pop("login.csv"))
    assert all("the query failed (InvalidTextRepresentation)" in failure(update) for update in updates.values())
    assert not any(secret in updates.output for secret in ("private-cell", "wrong-password", "4711"))
    assert not repo.objects() and not leftovers(repo)


def test_mistakes_get_clear_errors(repo):
    memory, at = "sqlite://", "select '2024-01-01T10:00:00' as at"
    cases = {
        "url.csv": ({"url": "shop", "query": "select 1"}, None, "not a database URL"),
        "dialect.csv": ({"url": "nosuchdb://", "query": "select 1"}, None, "no driver for nosuchdb://"),
        "file.csv": ({"url": "sqlite:///gone.db", "query": "select 1"}, None, "gone.db is missing"),
        "table.csv": ({"url": memory, "query": "select * from gone"}, None, "the query failed"),
        "twice.csv": ({"url": memory, "query": "select 1 a, 2 a"}, None, "column 'a' twice"),
        "none.csv": ({"url": memory, "query": "select 1 a where 0"}, None, "no rows"),
        "mark.csv": ({"url": memory, "query": "select 1 a", "incremental": "b"}, None, "`incremental` names 'b'"),
        "old.csv": ({"url": memory, "query": at, "incremental": "at"}, "a\n1\n", "no column 'at'"),
        "spelling.csv": ({"url": memory, "query": at, "incremental": "at"}, "at\n2024-01-01 10:00:00\n", "--full"),
        "month.csv": ({"url": "duckdb:///:memory:", "query": "select interval 1 month m"}, None, "Cast it to text"),
        "format.xlsx": ({"url": memory, "query": "select 1"}, None, "must end in .csv"),
    }
    for path, (sql, data, _) in cases.items():
        add(repo, path, data, sql=sql)

    updates = run(repo, status=1)

    for path, (_, _, expected) in cases.items():
        assert expected in failure(updates[path]), path
    assert not (repo.root / "gone.db").exists()


def test_a_relative_path_starts_at_the_root(repo):
    sqlite3.connect(repo.root / "shop.db").executescript("create table t as select 1 as id").connection.close()
    add(repo, "data/d.csv", sql={"url": "sqlite:///shop.db", "query": "select * from t"})

    assert stored(repo, run(repo, cwd=repo.root / "data")["data/d.csv"]) == b"id\n1\n"


def test_a_missing_driver_names_its_extra(repo):
    hidden = ["sqlalchemy", "psycopg", "pymysql", "duckdb_sqlalchemy", "snowflake"]
    (repo.folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    extras = {
        "sql": "sqlite",
        "postgres": "postgres",
        "mysql": "mysql+pymysql",
        "duckdb": "duckdb",
        "snowflake": "snowflake",
    }
    for extra, scheme in extras.items():
        add(repo, f"{extra}.csv", sql={"url": f"{scheme}://", "query": "select 1"})

    updates = run(repo, status=1, env={"PYTHONPATH": str(repo.folder)})

    for extra in extras:
        assert f"snapshot-autoupdate[{extra}]" in failure(updates[f"{extra}.csv"])


@on("postgres")
def test_the_manual(repo, db):
    db.run("create table orders as select 1 as id, 9.90 as total, timestamptz '2024-01-01 00:00Z' as updated_at")
    repo.write("orders.csv.dvc", example("sql.md", {"postgresql://reader:${DB_PASSWORD}@db.example.org/shop": db.url}))
    run(repo)
    db.run("update orders set total = 5.00, updated_at = '2024-01-02 00:00Z'")

    assert stored(repo, run(repo)["Orders"]) == b"id,total,updated_at\n1,5.00,2024-01-02T00:00:00+00:00\n"
    assert not undocumented("sql.md", Sql)
