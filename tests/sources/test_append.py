"""`mode: append` and `put`."""

import gzip
import io
import json
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow
import pyarrow.parquet
from hypothesis import given, settings
from hypothesis import strategies as st

from autoupdate.tables.append import append
from autoupdate.tables.write import write_rows
from tests.sources.outputs import add, csv_rows, example, failure, leftovers, parquet_table, run, stored

OLD = "id,name\n1,a\n2,b\n3,c\n"


def add_appending(repo, publisher, path, previous, batch, key="id"):
    add(repo, path, previous, url=publisher.publish(path, batch), mode="append", key=key)


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def test_rows_are_replaced_in_place_or_added_in_the_files_own_manner(repo, publisher):
    cases = {
        "plain.csv": (OLD, "id,name\n4,d\n2,B\n", "id,name\n1,a\n2,B\n3,c\n4,d\n"),
        "style.csv": (
            '\ufeffid;name\r\n1;"a"\r\n2;"two\nlines"\r\n3;c',
            "name,id\nx;y,3\nd,4\n",
            '\ufeffid;name\r\n1;"a"\r\n2;"two\nlines"\r\n3;"x;y"\r\n4;d\r\n',
        ),
        "text.csv": ("id,name\n01,NA\n", 'id,name\n1,""\n2,\n', 'id,name\n01,NA\n1,""\n2,\n'),
        "blank-keys.csv": ("id,name\n1,a\n,x\n", "id,name\n,y\n,x\n", "id,name\n1,a\n,x\n,y\n"),
        "header.csv": ("id,name\n", OLD, OLD),
        "tabs.tsv": ("id\tname\n1\ta\n", "id\tname\n2\tb,c\n", "id\tname\n1\ta\n2\tb,c\n"),
        "lines.jsonl": (
            '{"id":1,"v":1.10,"at":null}\n{"id":2,"v":"7","at":null}\n',
            '{"v":12345678901234567890,"id":3,"at":{"x":[true]}}\n',
            '{"id":1,"v":1.10,"at":null}\n{"id":2,"v":"7","at":null}\n{"v":12345678901234567890,"id":3,"at":{"x":[true]}}\n',
        ),
        "list.json": (
            '[{"id": 1, "v": 1}, {"id": 2, "v": 2}]',
            '[{"id": 1, "v": 9}]',
            '[\n{"id":1,"v":9},\n{"id":2,"v":2}\n]\n',
        ),
        "latin.csv": (
            "id,name\n1,Café crème\n".encode("cp1252"),
            "id,name\n2,Zoë\n",
            "id,name\n1,Café crème\n2,Zoë\n".encode("cp1252"),
        ),
    }
    for path, (previous, batch, _) in cases.items():
        add_appending(repo, publisher, path, previous, batch)
    add_appending(repo, publisher, "d.csv.gz", gzip.compress(OLD.encode()), gzip.compress(b"id,name\n4,d\n"))

    def collection(*numbers):
        point = {"type": "Point", "coordinates": [1.5, 2]}
        features = [{"type": "Feature", "properties": {"id": number}, "geometry": point} for number in numbers]
        return {
            "type": "FeatureCollection",
            "about": {"by": {"name": "x"}, "tags": ["a"]},
            "features": features,
            "z": {},
        }

    add_appending(repo, publisher, "d.geojson", json.dumps(collection(1, 2)), json.dumps(collection(2, 3)))

    updates = run(repo)

    for path, (_, _, expected) in cases.items():
        assert stored(repo, updates[path]) == (expected if isinstance(expected, bytes) else expected.encode())
    assert gzip.decompress(stored(repo, updates["d.csv.gz"])).decode() == OLD + "4,d\n"
    assert json.loads(stored(repo, updates["d.geojson"])) == collection(1, 2, 3)
    again = run(repo, "--no-cache")
    assert all(stored(repo, again[path]) == stored(repo, updates[path]) for path in updates)
    assert set(again.outcomes.values()) == {"pending"}


def test_rows_already_there_and_empty_batches_keep_the_very_bytes(repo, publisher):
    cases = {
        "there.csv": (OLD.rstrip(), 'name;id\r\n"c";3\r\na;1\r\n'),
        "header.csv": (OLD, "id,name\n"),
        "there.json": ('[ {"id": 1, "v": 2} ]', '[{"v":2,"id":1}]'),
        "none.json": ('[ {"id": 1} ]', "[]"),
        "there.csv.gz": (gzip.compress(OLD.encode(), mtime=5), gzip.compress(b"id,name\n2,b\n")),
        "there.parquet": (parquet(id=[1, 2], v=[1.0, 2.0]), parquet(v=[2], id=[2])),
    }
    for path, (previous, batch) in cases.items():
        add_appending(repo, publisher, path, previous, batch)

    for update in run(repo).values():
        assert update["outcome"] == "unchanged"
        assert update["snapshots"][0]["new"]["md5"] == update["snapshots"][0]["old"]["md5"]


def test_parquet_keeps_its_types_unless_a_number_needs_more_room(repo, publisher):
    previous = parquet(
        id=pyarrow.array([1, 2], "int16"),
        day=[date(2024, 1, 1), date(2024, 1, 2)],
        price=pyarrow.array([Decimal("1.10"), None], pyarrow.decimal128(6, 2)),
        tags=[["a"], []],
        share=[1, 2],
        later=pyarrow.array([None, None], "string"),
    )
    batch = parquet(
        id=[3, 1], day=["2024-01-03", "2024-01-09"], price=[3, 4], tags=[["c"], None], share=[0.5, 1], later=[7, 8]
    )
    add_appending(repo, publisher, "d.parquet", previous, batch)

    table = parquet_table(stored(repo, run(repo)["d.parquet"]))

    assert table.schema.types[:4] == parquet_table(previous).schema.types[:4]
    assert table.to_pydict() == {
        "id": [1, 2, 3],
        "day": [date(2024, 1, 9), date(2024, 1, 2), date(2024, 1, 3)],
        "price": [4, None, 3],
        "tags": [None, [], ["c"]],
        "share": [1, 2, 0.5],
        "later": [8, None, 7],
    }


def test_bad_batches_fail_and_store_nothing(repo, publisher):
    cases = {
        "columns.csv": (OLD, "id,title\n4,d\n", "1 missing and 1 unexpected"),
        "header.csv": (OLD, "id,name,more\n", "1 unexpected"),
        "columns.jsonl": ('{"id":1,"a":2}\n', '{"id":2,"b":2}\n', "1 missing and 1 unexpected"),
        "html.csv": (OLD, "<!DOCTYPE html><html>Log in</html>", "HTML page"),
        "empty.csv": (OLD, "", "empty"),
        "empty.jsonl": ('{"id":1}\n', "", "empty"),
        "empty.json": ('[{"id":1}]', "", "empty"),
        "cut.csv": (OLD, 'id,name\n4,"d', "cut off"),
        "cut.json": ('[{"id":1}]', '[{"id":2},{"i', "cut off"),
        "error.json": ('[{"id":1}]', '{"error":"no"}', "error message"),
        "cut.parquet": (parquet(id=[1]), parquet(id=[2])[:-9], "cut off"),
        "types.parquet": (parquet(id=[1]), parquet(id=["02"]), "can't hold the new VARCHAR values"),
        "old.json": ("[{", '[{"id":2}]', "the previous version"),
        "key.csv": ("a,b\n1,2\n", "a,b\n3,4\n", "`key` names 'id'"),
        "latin.csv": ("id,name\n1,Café crème\n".encode("cp1252"), "id,name\n2,東京\n", "UTF-8"),
        "sheet.xlsx": ("old", "new", "can't write or append to"),
    }
    for path, (previous, batch, _) in cases.items():
        add_appending(repo, publisher, path, previous, batch)
    before = repo.objects()

    updates = run(repo, status=1)

    for path, (_, _, expected) in cases.items():
        assert expected in failure(updates[path]), path
    assert repo.objects() == before and not leftovers(repo)


def test_a_key_repeated_in_the_batch_is_kept_and_held(repo, publisher):
    add_appending(repo, publisher, "d.csv", OLD, "id,name\n2,x\n2,y\n")

    update = run(repo)["d.csv"]

    assert stored(repo, update) == b"id,name\n1,a\n2,x\n3,c\n2,y\n"
    assert update["held"]


def test_put_names_other_columns_and_appends(repo):
    def zipped(text):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("a.csv", OLD)
            archive.writestr("b.csv", text)
        return buffer.getvalue()

    def put(path, content, *options, status=0):
        (upload := repo.folder / "upload").write_bytes(content)
        return repo.run(path, upload, "--push", *options, command="put", status=status)[path]

    for path, data in (("d.csv", OLD), ("d.zip", zipped(OLD)), ("d.txt", "words")):
        add(repo, path, data, manual=True, **({"key": "id"} if path == "d.csv" else {}))
    repo.push()
    before = repo.objects()

    assert "1 missing and 1 unexpected" in failure(put("d.csv", b"id,title\n1,a\n", status=1))
    assert "1 missing" in failure(put("d.zip", zipped("id,title\n1,a\n"), status=1))
    assert repo.objects() == before
    assert stored(repo, put("d.txt", b"other words")) == b"other words"
    assert stored(repo, put("d.csv", b"name,id\nd,4\n", "--append")).decode() == OLD + "4,d\n"


def test_the_manual_builds_on_the_open_proposal(repo, publisher):
    repo.write("levels.csv.dvc", example("appending.md", {"https://example.org": publisher.address}))
    for rows in ("A,2024-01-01,1\n", "A,2024-01-02,2\nB,2024-01-02,3\n", "A,2024-01-02,5\n"):
        publisher.publish("last-week.csv", "station,day,level\n" + rows)
        update = run(repo)["River levels"]

    assert stored(repo, update) == b"station,day,level\nA,2024-01-01,1\nA,2024-01-02,5\nB,2024-01-02,3\n"


def test_parquet_keeps_text_that_a_csv_reader_would_change(tmp_path):
    cells = ["\ufeffa", None, "", " b ", "\\N", "c\0d", "e\r\nf", "x" * 3_000_000]

    write_rows(tmp_path / "d", "d.parquet", ["text"], [[(cell,) for cell in cells]])

    assert parquet_table((tmp_path / "d").read_bytes())["text"].to_pylist() == cells


TABLES = st.dictionaries(st.integers(0, 9), st.text('ab,;"\r\n é', max_size=4), min_size=1)


@settings(max_examples=60, deadline=None, database=None, derandomize=True)
@given(old=TABLES, new=TABLES)
def test_appending_is_a_dictionary_update_that_can_be_repeated(tmp_path_factory, old, new):
    previous, batch, once, twice = map(tmp_path_factory.mktemp("append").joinpath, "abcd")
    write_rows(previous, "d.csv", ["id", "text"], [list(old.items())])
    write_rows(batch, "d.csv", ["text", "id"], [[(text, key) for key, text in new.items()]])

    append(previous, batch, once, "d.csv", ["id"])
    append(once, batch, twice, "d.csv", ["id"])

    assert [(int(row["id"]), row["text"]) for row in csv_rows(once.read_bytes())] == list((old | new).items())
    assert twice.read_bytes() == once.read_bytes()
