"""Paged JSON APIs."""

import base64
import gzip
import json
from decimal import Decimal

from autoupdate.sources.api import Api
from autoupdate.sources.http.settings import Auth
from tests.sources.outputs import add, csv_rows, example, failure, leftovers, parquet_table, run, stored, undocumented
from tests.support.web import Publisher, Reply

RECORDS = [{"id": number, "name": f"item {number}"} for number in range(25)]
KEY = "s3cret+key/4711"


def window(request, parameter="at"):
    """Ten records, however many were asked for, and where the next ten start."""
    start = int(request.query.get(parameter, 0))
    return RECORDS[start : start + 10], start + 10 if start + 10 < len(RECORDS) else None


def by_link(request):
    records, following = window(request)
    link = f'<?at=0>; rel="first", <?at={following}>; rel="next"'
    return Reply(records, headers={"Link": link if following else None})


def by_next(request):
    records, following = window(request)
    return Reply({"results": records, "next": following and f"{request.path}?at={following}"})


def by_cursor(request):
    records, following = window(request, "cursor")
    return Reply({"data": records, "meta": {"next_cursor": following}})


def by_offset(request):
    return Reply({"items": window(request, "offset")[0]})


def by_page(request, first=1, beyond=None):
    start = (int(request.query.get("page", first)) - first) * 10
    records = RECORDS[start : start + 10] if start >= 0 else []
    return Reply(records) if records else beyond or Reply([])


PAGINGS = {"link": by_link, "next": by_next, "cursor": by_cursor, "offset": by_offset, "page": by_page}


def serve(repo, publisher, path, answer, data=None, block=None, **api):
    add(repo, path, data, api={"url": publisher.publish(path, answer), **api}, **(block or {}))


def test_every_paging_gets_every_record_from_a_server_with_short_pages(repo, publisher):
    for paging, answer in PAGINGS.items():
        serve(repo, publisher, f"{paging}.json", answer, paging=paging)
    serve(repo, publisher, "404.json", lambda r: by_page(r, beyond=Reply("no", 404)), paging="page")
    serve(repo, publisher, "clamped.json", lambda r: by_page(r, beyond=Reply(RECORDS[20:])), paging="page")
    serve(repo, publisher, "zero.json", lambda r: by_page(r, first=0), paging="page", first_page=0)
    serve(repo, publisher, "single.json", Reply({"data": RECORDS, "next": "ignored"}), paging="none")

    updates = run(repo)

    assert {name: json.loads(stored(repo, update)) for name, update in updates.items()} == dict.fromkeys(
        updates, RECORDS
    )
    assert set(run(repo).outcomes.values()) == {"pending"}


def test_parameters_and_paths_can_be_named(repo, publisher):
    def odata(request):
        records, following = window(request)
        return Reply({"value": records, **({"@odata.nextLink": f"?at={following}"} if following else {})})

    def after_last_id(request):
        records = RECORDS[int(request.query.get("starting_after", -1)) + 1 :][: int(request.query["n"])]
        return Reply({"a": {"b": records, "other": []}, "has_more": records[-1] != RECORDS[-1]})

    def two_parts(request):
        start = int(request.query["p"]) * 10 - 10
        return Reply([{"total": 25}, RECORDS[start : start + 10] or None])

    serve(repo, publisher, "odata.json", odata, paging="next", next_path="@odata.nextLink")
    last_id = {"cursor_path": "a.b.-1.id", "cursor_param": "starting_after", "size_param": "n", "page_size": 7}
    serve(repo, publisher, "last.json", after_last_id, paging="cursor", records="a.b", **last_id)
    serve(repo, publisher, "parts.json", two_parts, paging="page", page_param="p", total_path="0.total")
    serve(repo, publisher, "skip.json", lambda r: Reply(window(r, "$skip")[0]), paging="offset", offset_param="$skip")

    for update in run(repo).values():
        assert json.loads(stored(repo, update)) == RECORDS


def test_a_limit_fails_only_with_data_left(repo, publisher):
    for paging, answer in PAGINGS.items():
        serve(repo, publisher, f"{paging}-pages.csv", answer, paging=paging, max_pages=2)
        serve(repo, publisher, f"{paging}-records.csv", answer, paging=paging, max_records=20)
        serve(repo, publisher, f"{paging}-exact.csv", answer, paging=paging, max_pages=3, max_records=25)

    updates = run(repo, status=1)

    for paging in PAGINGS:
        assert "`max_pages` (2) with data left" in failure(updates[f"{paging}-pages.csv"])
        assert "`max_records` (20) with data left" in failure(updates[f"{paging}-records.csv"])
        assert len(csv_rows(stored(repo, updates[f"{paging}-exact.csv"]))) == 25
    assert len(repo.objects()) == 1


def test_truncating_tells_the_reviewer(hosted, publisher):
    serve(hosted, publisher, "records.json", by_link, max_records=13, on_limit="truncate")
    serve(hosted, publisher, "pages.json", by_link, max_pages=1, on_limit="truncate")
    hosted.push()

    updates = hosted.nightly()

    assert json.loads(stored(hosted, updates["records.json"])) == RECORDS[:13]
    assert json.loads(stored(hosted, updates["pages.json"])) == RECORDS[:10]
    bodies = " ".join(pull["body"] for pull in hosted.pulls())
    assert "more than these 13 records" in bodies and "more than these 10 records" in bodies


def test_loops_and_signs_of_missed_records_fail(repo, publisher):
    def fresh_cursor(request):
        return Reply({"data": RECORDS[:10], "next_cursor": request.query.get("cursor", "") + "x"})

    def second_page(reply):
        return lambda request: reply if "at" in request.query else by_next(request)

    def gone_midway(request):
        return Reply("no", 404) if request.query["page"] == "2" else by_page(request)

    cases = {
        "same-link": (Reply(RECORDS, headers={"Link": '<?x=1>; rel="next"'}), {}, "loop"),
        "ignores-page": (Reply({"count": 10, "data": RECORDS[:10]}), {"paging": "page"}, "loop"),
        "fresh-cursor": (fresh_cursor, {"paging": "cursor"}, "loop"),
        "endless": (
            lambda r: Reply({"data": [], "next": f"?{r.time}"}),
            {"paging": "next", "max_pages": 5},
            "max_pages",
        ),
        "wants-next": (by_next, {}, "`next` says there is more"),
        "wants-cursor": (by_cursor, {}, "`meta.next_cursor` says there is more"),
        "wants-link": (by_link, {"paging": "cursor"}, "Link header says there is more"),
        "wants-page": (Reply({"data": RECORDS, "total_pages": 3}), {}, "page count says there is more"),
        "typo": (by_cursor, {"paging": "cursor", "cursor_path": "meta.nxt"}, "says there is more"),
        "full": (by_offset, {"paging": "cursor", "page_size": 10}, "Check `cursor_path`"),
        "total": (Reply({"data": RECORDS, "count": 25, "total": 90}), {}, "has 90 records but gave 25"),
        "zero-based": (lambda r: by_page(r, first=0), {"paging": "page"}, "Set `first_page`"),
        "gone": (gone_midway, {"paging": "page", "page_size": 10}, "HTTP 404"),
        "html": (second_page(Reply("<html>Log in</html>")), {"paging": "next"}, "an HTML page"),
        "cut": (second_page(Reply('{"results": [{"id"')), {"paging": "next"}, "should answer JSON"),
        "deep": (Reply("[" * 100_000), {}, "should answer JSON"),
        "error": (second_page(Reply({"results": None, "error": "private"})), {"paging": "next"}, "`error` set"),
        "message": (second_page(Reply({"message": "slow down"})), {"paging": "next"}, "no list at `results`"),
        "two-lists": (Reply({"cats": RECORDS, "dogs": RECORDS}), {}, "Found: `cats`, `dogs`"),
        "huge": (Reply(RECORDS * 1000), {}, "AUTOUPDATE_MAX_PAGE_BYTES"),
        "nothing": (Reply([]), {}, "empty"),
        "bad-size": (by_link, {"page_size": 0}, "page_size"),
    }
    for name, (answer, api, _) in cases.items():
        serve(repo, publisher, f"{name}.csv", answer, **api)
    serve(repo, publisher, "format.xlsx", by_link)

    updates = run(repo, status=1, env={"AUTOUPDATE_MAX_PAGE_BYTES": "200000"})

    for name, (_, _, expected) in cases.items():
        assert expected in failure(updates[f"{name}.csv"]), name
    assert "must end in .csv" in failure(updates["format.xlsx"])
    assert not repo.objects() and not leftovers(repo)
    assert not [ref for ref in repo.refs() if ref.startswith("auto-")]


def test_a_total_that_means_something_else_can_be_ignored(repo, publisher):
    serve(repo, publisher, "d.json", Reply({"data": RECORDS, "total": 9000}), check_total=False)

    assert json.loads(stored(repo, run(repo)["d.json"])) == RECORDS


def test_a_429_is_waited_out_without_repeating_records(repo, publisher):
    refusals = [Reply("slow down", 429, {"Retry-After": 1})]
    serve(repo, publisher, "d.json", lambda r: refusals.pop() if refusals and "at" in r.query else by_link(r))

    assert json.loads(stored(repo, run(repo)["d.json"])) == RECORDS
    assert publisher.statuses() == [200, 429, 200, 200]


def test_credentials_come_from_the_environment_for_every_page_and_for_plain_urls(repo, publisher):
    basic = "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
    ways = {
        "header": ({"headers": {"X-Api-Key": "${KEY}"}}, "", lambda r: r.headers["X-Api-Key"] == KEY),
        "query": ({}, "?key=${KEY}", lambda r: r.query.get("key") == KEY),
        "bearer": ({"auth": {"bearer": "${KEY}"}}, "", lambda r: r.headers["Authorization"] == f"Bearer {KEY}"),
        "basic": (
            {"auth": {"username": "me", "password": "${KEY}"}},
            "",
            lambda r: r.headers["Authorization"] == basic,
        ),
    }
    for name, (block, query, is_allowed) in ways.items():
        url = publisher.publish(name, lambda r, ok=is_allowed: by_link(r) if ok(r) else Reply("no", 401)) + query
        add(repo, f"{name}-api.json", api={"url": url}, **block)
        add(repo, f"{name}-url.json", url=url, **block)

    for update in run(repo, status=1).values():
        assert "KEY is unset" in failure(update)
    refused = run(repo, status=1, env={"KEY": "wrong-key-0815"})
    assert all("401" in failure(update) for update in refused.values()) and "wrong-key" not in refused.output
    for name, update in run(repo, env={"KEY": KEY}).items():
        assert json.loads(stored(repo, update)) == (RECORDS if "api" in name else RECORDS[:10])


def test_a_next_link_on_another_origin_gets_no_credentials(repo, publisher):
    with Publisher() as other:
        elsewhere = other.publish("more", Reply({"data": RECORDS[10:], "next": None}))

        def answer(request):  # As many servers do, it repeats the whole query in its link.
            link = f"{elsewhere}?{request.target.partition('?')[2]}&at=10"
            return Reply({"data": RECORDS[:10], "next": link}, headers={"Link": f'<{link}>; rel="next"'})

        url = publisher.publish("items", answer)
        block = {"headers": {"X-Api-Key": "${KEY}"}, "auth": {"bearer": "${KEY}"}}
        add(repo, "next.json", api={"url": url + "?key=${KEY}", "paging": "next"}, **block)
        add(repo, "link.json", api={"url": url + "?key=${KEY}"}, **block)
        add(repo, "whole.json", api={"url": "${WHOLE}"}, **block)

        updates = run(repo, env={"KEY": KEY, "WHOLE": url + "?token=another-secret"})

    assert [json.loads(stored(repo, update)) for update in updates.values()] == [RECORDS] * 3
    assert [request.query for request in other.requests] == [{"at": "10"}] * 3
    assert not any(request.headers["Authorization"] or request.headers["X-Api-Key"] for request in other.requests)


def test_late_fields_and_every_digit_are_kept_in_every_format(repo, publisher):
    first = '{"id":12345678901234567890123,"price":0.1234567890123456789012,"rate":1.10,"note":""}'
    late = '{"id":2,"price":3,"rate":2,"note":null,"late":{"b":[1.50,"é"],"a":true}}'

    def answer(request):
        return Reply(f"[{late}]") if request.query else Reply(f"[{first}]", headers={"Link": '<?p=2>; rel="next"'})

    for ending in ("csv", "tsv", "json", "jsonl", "csv.gz", "parquet"):
        serve(repo, publisher, f"d.{ending}", answer)

    files = {name[2:]: stored(repo, update) for name, update in run(repo).items()}

    assert files["csv"].decode().splitlines() == [
        "id,price,rate,note,late",
        '12345678901234567890123,0.1234567890123456789012,1.10,"",',
        '2,3,2,,"{""b"":[1.50,""é""],""a"":true}"',
    ]
    assert files["tsv"].startswith(b"id\tprice\trate\tnote\tlate\n12345678901234567890123\t")
    assert files["json"].decode() == f"[\n{first},\n{late}\n]\n"
    assert files["jsonl"].decode() == f"{first}\n{late}\n"
    assert gzip.decompress(files["csv.gz"]) == files["csv"] and files["csv.gz"][3:8] == bytes(5)  # No name, no time.
    assert parquet_table(files["parquet"]).to_pydict() == {
        "id": [12345678901234567890123, 2],
        "price": [Decimal("0.1234567890123456789012"), 3],
        "rate": [1.1, 2.0],
        "note": ["", None],
        "late": [None, '{"b":[1.50,"é"],"a":true}'],
    }


def test_overlapping_pages_are_kept_and_held(repo, publisher):
    def overlapping(request):
        return Reply(RECORDS[9:]) if request.query else Reply(RECORDS[:10], headers={"Link": '<?p=2>; rel="next"'})

    serve(repo, publisher, "d.json", overlapping, json.dumps(RECORDS), {"key": "id"})

    update = run(repo)["d.json"]

    assert json.loads(stored(repo, update)) == RECORDS[:10] + RECORDS[9:]
    assert update["held"] and "duplicate" in " ".join(update["reasons"])


def test_an_appending_api_with_no_new_records_changes_nothing(repo, publisher):
    for path, data in (("d.csv", "id,name\n1,a\n"), ("d.jsonl", '{"id": 1}\n')):
        serve(repo, publisher, path, Reply([]), data, {"mode": "append", "key": "id"})

    assert set(run(repo).outcomes.values()) == {"unchanged"}


def test_the_manual(repo, publisher):
    publisher.publish("permits", lambda r: by_cursor(r) if KEY in r.headers["Authorization"] else Reply("no", 401))
    repo.write("permits.csv.dvc", example("api.md", {"https://example.org": publisher.address}))

    assert len(csv_rows(stored(repo, run(repo, env={"PERMITS_TOKEN": KEY})["Permits"]))) == 25
    assert publisher.requests[-1].query == {"status": "open", "limit": "100", "cursor": "20"}
    assert not undocumented("api.md", Api) + undocumented("api.md", Auth)


def test_errors_name_no_field_of_the_answer_where_values_are_hidden(repo, publisher):
    answers = {
        "lists": {"Ann Smith": [], "Bob Smith": []},
        "more": {"data": RECORDS, "Ann Smith": {"has_more": True}},
        "gone": lambda request: Reply({} if "at" in request.query else {"Ann Smith": RECORDS, "next": "?at=1"}),
    }
    for name, answer in answers.items():
        reply = answer if callable(answer) else Reply(answer)
        serve(repo, publisher, f"{name}.csv", reply, block={"show_values": False}, paging="next")
    updates = run(repo, status=1)
    assert set(updates.outcomes.values()) == {"failed"} and "Smith" not in updates.output
    assert "Smith" not in json.dumps([repo.state(f"{name}-csv") for name in answers])
