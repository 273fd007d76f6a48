"""JSON of any shape: its records become tables, and no part of it can shrink unseen."""

import io
import json
import random
import tracemalloc

import pytest

from autoupdate.tables.formats.json import records, stream
from tests.compare.samples import reasons


def points(count):
    return [{"t": f"p{number}", "v": number % 7} for number in range(count)]


SIDE = [{"name": "us", "role": "source"}, {"name": "them", "role": "host"}]
SHAPES = {
    "a wrapper record": lambda n: {"series": [{"id": "gdp", "data": points(n)}]},
    "rows in a wrapper": lambda n: {"series": [{"id": "gdp", "data": [[f"p{i}", i] for i in range(n)]}]},
    "numbers in a wrapper": lambda n: [{"id": "gdp", "data": list(range(n))}],
    "dates as keys in a wrapper": lambda n: [{"id": "gdp", "data": {str(1000 + i): i for i in range(n)}}],
    "two wrappers": lambda n: {"a": [{"id": 1, "b": [{"id": i, "c": points(n // 10)} for i in range(10)]}]},
    "one wrapper in another": lambda n: {"a": [{"id": 1, "b": [{"id": 2, "c": points(n)}]}]},
    "beside a side table": lambda n: {"by": SIDE, "observations": points(n)},
    "numbers beside a side table": lambda n: {"by": SIDE, "t": {"values": list(range(n))}},
    "texts beside a side table": lambda n: {"by": SIDE, "names": {f"k{i}": "x" for i in range(n)}},
    "keyed beside a side table": lambda n: {"by": SIDE, "things": {f"k{i}": {"v": i} for i in range(n)}},
    "under a name for asides": lambda n: {"by": SIDE, "messages": points(n)},
    "deep down": lambda n: {"by": SIDE, "a": {"b": {"c": {"d": {"e": points(n)}}}}},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("left", [0, 100])
def test_lost_observations_are_noticed(diff, shape, left):
    old, new = (json.dumps(SHAPES[shape](count)) for count in (300, left))
    assert diff(old, new, "data.json").verdict != "pass"


def test_nested_records_are_a_table_that_names_their_parents(tables):
    found = tables(json.dumps({"series": [{"id": name, "data": points(10)} for name in "ab"]}), "data.json")
    assert found["series.data"][:2] == [["parent id", "t", "v"], ["a", "p0", "0"]]
    assert (len(found["series.data"]), len(found["series"])) == (21, 3)


@pytest.mark.parametrize(
    "shape",
    [
        lambda n: {f"place {i}": points(2) for i in range(n + 41)},
        lambda n: [{"id": "a", "data": points(n)}, {"id": "b", "data": points(3)}],
    ],
    ids=["50 to 51 arrays", "a list grows long"],
)
def test_both_versions_are_read_in_one_way(diff, shape):
    assert reasons(diff(json.dumps(shape(9)), json.dumps(shape(10)), "data.json")) == []


def test_many_arrays_are_one_table(tables):
    (table,) = tables(json.dumps({f"place {i}": points(2) for i in range(60)}), "data.json").values()
    assert (table[:2], len(table)) == ([["key", "t", "v"], ["place 0", "p0", "0"]], 121)


def test_keyed_records_may_come_in_any_order(diff):
    members = [(f"k{number}", {"v": number}) for number in range(30)]
    assert diff(json.dumps(dict(members)), json.dumps(dict(members[::-1])), "data.json").same


def untidy_record(pick, number):
    record = {
        "id": number,
        "name": pick(["a", 'b"é', "}, {", None]),
        "v": pick([1.5, -2, 1e-9, None]),
        "tags": pick([[], [1, 2.0], ["x y"]]),
    }
    record["place"] = pick([{"x": 1, "geo": {"lat": 2.5}}, {"x": 2, "geo": None}, None])
    oddities = [{"extra": 1}, {"v": "n/a"}, {"place": {}}, {"name": 7}, {"tags": {"b": 1, "a": True}}]
    return record | (pick(oddities) if number % 450 == 449 else {})


LAYOUTS = {
    "array": lambda items: json.dumps({"data": items, "more": [{"id": 1}]}),
    "indented": lambda items: json.dumps(items, indent=1, ensure_ascii=False),
    "lines": lambda items: "".join(json.dumps(item) + "\n" for item in items),
    "keyed": lambda items: json.dumps({f"k{item['id']}": item for item in items}),
    "features": lambda items: json.dumps(
        {
            "features": [
                {"type": "Feature", "properties": item, "geometry": {"type": "Point", "coordinates": [item["id"], 0.5]}}
                for item in items
            ]
        }
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_quick_way_gives_the_rows_of_the_slow_one(tables, monkeypatch, layout):
    pick = random.Random(1).choice
    content = LAYOUTS[layout]([untidy_record(pick, number) for number in range(3000)])
    monkeypatch.setattr(stream, "_WINDOW", 20_000)
    monkeypatch.setattr(stream, "_WALKED_FIRST", 20)
    taken, add_text = [], records.Records.add_text
    monkeypatch.setattr(records.Records, "add_text", lambda *arguments: taken.append(add_text(*arguments)) or taken[-1])
    quick = tables(content, "data.json")
    monkeypatch.setattr(records.Records, "add_text", lambda *_: 0)
    assert quick == tables(content, "data.json")
    assert sum(taken) > 500


def test_a_large_record_is_read_as_a_small_one_is_in_little_memory(tables, monkeypatch):
    content = json.dumps({"series": [{"id": "a", "notes": ["x"] * 3000, "data": points(3000)}]})
    whole = tables(content, "data.json")
    monkeypatch.setattr(stream, "_WINDOW", 1000)
    assert tables(content, "data.json") == whole

    cursor = stream._Cursor(io.StringIO(content))
    tracemalloc.start()
    value = cursor.value()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert value and used < 4 * len(content)
