"""Appending never loses a row, however untidy the files, and its errors quote nothing from them."""

import csv
import io
import json
import random

import pytest

from autoupdate.base.errors import UpdateError
from autoupdate.tables.append import append, delimited
from autoupdate.tables.rules import Reading, Rules

OLD = "id,name,n\n1,ann,10\n2,bob,20\n3,cy,30\n"


@pytest.fixture
def appended(save, tmp_path):
    def run(old, batch, name="d.csv", key=("id",), **read):
        append(save(old), save(batch), tmp_path / "result", name, key, Rules(read=Reading(**read)))
        return (tmp_path / "result").read_bytes()

    return run


def test_a_line_of_spaces_is_no_row(appended):
    assert appended("id,v\n1,a\n", "id,v\n4,d\n \n5,e\n") == b"id,v\n1,a\n4,d\n5,e\n"
    assert appended("id,v\n1,a\n \n2,b\n3,c\n", "id,v\n3,C\n") == b"id,v\n1,a\n \n2,b\n3,C\n"


def test_new_rows_go_above_the_footnotes(appended):
    result = appended(OLD + "\nSource: us\n", "id,name,n\n4,di,40\nSource: us again\n")
    assert result.decode() == OLD + "4,di,40\n\nSource: us\n"


def test_a_row_that_looks_like_a_note_or_a_header_is_kept(appended):
    assert appended("id,v\na,1\n", "id,v\nb,2\nNote: c,\n") == b"id,v\na,1\nb,2\nNote: c,\n"
    assert appended("id,v\n1,1\n", "id,v\nx,n/k\n2,2\n3,3\n") == b"id,v\n1,1\nx,n/k\n2,2\n3,3\n"


@pytest.mark.parametrize("cut", ["2", "2,b", "2,bob,", "2,bob,2", "2,rob,", "4,di", "4,di,-", "4,di,40\nERROR: secret"])
def test_a_cut_batch_fails(appended, cut):
    with pytest.raises(UpdateError, match="cut off"):
        appended(OLD, f"id,name,n\n{cut}")


def test_a_whole_batch_needs_no_final_line_end(appended):
    assert appended(OLD, "id,name,n\n2,bob,7").decode() == OLD.replace("20", "7")
    assert appended(OLD, "id,name,n\n2,bob,2", footer_rows=0).decode() == OLD.replace("20", "2")


def test_the_result_is_read_back_and_counted(appended, monkeypatch):
    monkeypatch.setattr(delimited.Editor, "added", lambda _: iter(()))
    with pytest.raises(UpdateError, match="should give 4 rows, but the result has 3"):
        appended(OLD, "id,name,n\n4,di,40\n")


@pytest.mark.parametrize(
    ("old", "batch", "name", "key"),
    [
        (OLD, "secret,x,y\nb,c,d\n", "d.csv", "id"),
        ("secret,x\na,b\n", "secret,x\nc,d\n", "d.csv", "id"),
        ('[{"id": 1}]', '[{"id": 2, "secret": 1}]', "d.json", "id"),
    ],
)
def test_names_from_the_data_are_private(appended, old, batch, name, key):
    with pytest.raises(UpdateError) as caught:
        appended(old, batch, name, [key])
    assert "secret" not in str(caught.value)
    assert "secret" in caught.value.private


def test_the_columns_that_differ_are_named_in_private(appended):
    with pytest.raises(UpdateError) as caught:
        appended(OLD, "id,title,n\n4,di,40\n")
    assert caught.value.private == "d.csv: missing 'name'; unexpected 'title'"


def test_json_lines_named_json_stay_lines(appended):
    assert appended('{"id":1}\n{"id":2}\n', '{"id":3}\n', "d.json") == b'{"id":1}\n{"id":2}\n{"id":3}\n'
    assert appended('{"id":1}\n', '{"id":2}\n{"id":3}\n', "d.json") == b'{"id":1}\n{"id":2}\n{"id":3}\n'


def test_the_key_may_go_by_table(appended):
    old, batch = ({"by": [{"name": "us"}], "data": [{"id": number}]} for number in (1, 2))
    result = appended(json.dumps(old), json.dumps(batch), "d.json", {"data": ["id"], "by": ["name"]}, sheet="data")
    assert json.loads(result) == {"by": [{"name": "us"}], "data": [{"id": 1}, {"id": 2}]}
    assert appended(OLD, "id,name,n\n4,di,40\n", key={"d.csv": ["id"]}).decode() == OLD + "4,di,40\n"


def test_an_incomplete_batch_fails(appended):
    with pytest.raises(UpdateError, match="incomplete"):
        appended('{"data": [{"id": 1}]}', '{"data": [{"id": 2}], "exceededTransferLimit": true}', "d.json")


def untidy(rows, chance):
    """A file with these rows, as people and programs save it; and how to read it back."""
    delimiter, end = chance.choice(",;\t"), chance.choice(["\n", "\r\n", "\r"])
    order = chance.sample(range(3), 3)
    lines = [chance.choice(["", "", "Survey results" + end + end])]
    for row in [["id", "name", "n"], *rows]:
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow([row[index] for index in order])
        lines.append(
            out.getvalue()[:-2] + end + chance.choice(["", "", "", end, " " + end, delimiter * 2 + end, '""' + end])
        )
    lines.append(chance.choice(["", "", "Source: us", f"{end}* provisional{end}"]))
    encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    return "".join(lines).encode(encoding), delimiter, encoding


def naive_rows(content, delimiter, encoding):
    records = csv.reader(io.StringIO(content.decode(encoding), newline=""), delimiter=delimiter)
    header, *rows = (record for record in records if len(record) == 3 and any(record))
    return [[row[header.index(column)] for column in ("id", "name", "n")] for row in rows]


@pytest.mark.parametrize("seed", range(60))
def test_appending_untidy_files_equals_a_naive_merge(appended, seed):
    chance = random.Random(seed)
    names = ["ann", "", " ", "Zoë", 'say "hi"', "a,b;c", "two\nlines", "#5", "x\n \ny"]
    old, new = (
        {
            key: [key, chance.choice(names), str(chance.randrange(99))]
            for key in chance.sample("123456789", chance.randint(1, 7))
        }
        for _ in range(2)
    )
    previous, *manner = untidy(old.values(), chance)
    batch, *_ = untidy(new.values(), chance)
    once = appended(previous, batch)
    assert naive_rows(once, *manner) == list((old | new).values())
    assert appended(once, batch) == once
