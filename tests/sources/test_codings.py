"""Content codings come off, and a coded body that is cut off never passes for whole."""

import gzip
import random
import zlib
from compression import zstd

import brotli
import pytest

from autoupdate.base.content import CHUNK
from autoupdate.sources.http.codings import Damaged, decoded
from tests.sources.outputs import add, failure, run, stored
from tests.support.repo import table
from tests.support.web import Reply

DATA = table(rows=60).encode()
CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),  # Without its header, as some servers send it.
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
    "zstd,identity, gzip": lambda data: gzip.compress(zstd.compress(data)),
}


def pieces(body, size):
    return iter([body[start : start + size] for start in range(0, len(body), size)])


@pytest.mark.parametrize("header", CODINGS)
def test_a_coded_body_is_whole_or_an_error(header):
    body = CODINGS[header](DATA)
    assert b"".join(decoded(pieces(body, 64), header, "there")) == DATA
    for length in range(1, len(body)):
        with pytest.raises(Damaged):
            b"".join(decoded(pieces(body[:length], 64), header, "there"))


@pytest.mark.parametrize("header", ["gzip", "deflate", "br", "zstd"])
def test_a_body_that_swells_comes_in_bounded_pieces(header):
    data = bytes(20 * CHUNK) + random.Random(1).randbytes(2 * CHUNK)
    chunks = list(decoded(pieces(CODINGS[header](data), CHUNK), header, "there"))
    assert b"".join(chunks) == data and max(map(len, chunks)) <= 2 * CHUNK


def test_what_is_stored_is_the_file_itself(repo, publisher):
    def serve(path, body, coding):
        headers = {"Content-Encoding": coding, "Content-Length": None}
        add(repo, path, url=publisher.publish(path, Reply(body, 200, headers)))

    plain = {"br.csv": "br", "zstd.csv": "zstd", "both.csv": "gzip, br"}
    for path, coding in plain.items():
        serve(path, CODINGS[coding](DATA), coding)
    serve("charset.csv", DATA, "UTF-8")
    serve("own.csv.zst", zstd.compress(DATA), "zstd")
    serve("twice.csv.zst", zstd.compress(zstd.compress(DATA)), "zstd")
    serve("unknown.csv", DATA, "compress")
    serve("cut.csv", brotli.compress(DATA)[:-3], "br")
    updates = run(repo, status=1)
    assert {stored(repo, updates[path]) for path in (*plain, "charset.csv")} == {DATA}
    assert {stored(repo, updates[path]) for path in ("own.csv.zst", "twice.csv.zst")} == {zstd.compress(DATA)}
    assert "'compress', which we can't decode" in failure(updates["unknown.csv"])
    assert "cut off" in failure(updates["cut.csv"])
