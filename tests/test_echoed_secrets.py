"""A source echoes a planted secret wherever it can. No eight characters of it get out, and our words stay whole."""

import base64
import csv
import html
import io
import json
import random
import re
import string
from urllib.parse import quote, quote_plus, unquote

import pytest

from tests.compare.samples import workbook, zipped
from tests.support.repo import table
from tests.support.web import Publisher, Reply

SPELLINGS = (
    str,
    str,
    str.upper,
    quote_plus,
    html.escape,
    lambda text: json.dumps(text)[1:-1],
    lambda text: base64.b64encode(f"key={text}".encode()).decode(),
)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def series(entity="Chad", column="value", years=6, scale=1):
    rows = [[name, 2000 + year, scale * (10 + year)] for name in ("Peru", "Mali", entity) for year in range(years)]
    return [["country", "year", column], *rows]


def echoes(echo, publisher):
    """By name: a snapshot's ending, its stored version, and either what is served or its own settings."""
    plain, keyed = as_csv(series()), {"env": "TOKEN"}
    sheet = {"Data": series()}

    def api(name, answer):
        return {"api": {"url": publisher.publish(name, answer)}}

    return {
        "status": ("csv", plain, Reply(echo(), 500, {"Retry-After": 0})),
        "page": ("csv", plain, Reply(f"<html><title>{html.escape(echo())}</title><body>{echo()}</body></html>")),
        "words": ("csv", plain, Reply(f"Error: invalid key {echo()}\n")),
        "report": ("json", '[{"a": 1}]', Reply({"success": False, "error": echo(), echo(): 1})),
        "xml": ("csv", None, Reply(f"<Error><Code>Denied</Code><Message>{html.escape(echo())}</Message></Error>")),
        "coding": ("csv", plain, Reply(plain, 200, {"Content-Encoding": echo()})),
        "headers": ("csv", plain, Reply(plain + "Peru,2006,16\n", 200, {"ETag": echo(), "Last-Modified": echo()})),
        "redirect": ("csv", plain, Reply("", 302, {"Location": f"/gone/{quote(echo())}"})),
        "cell": ("csv", table(), Reply(table() + as_csv([[20, echo(), 1], [21, echo(), echo()]]))),
        "entity": ("csv", plain, Reply(as_csv(series(entity=echo(), years=7)))),
        "lost": ("csv", as_csv(series(entity=echo())), Reply(as_csv(series()[:-6]))),
        "column": ("csv", plain, Reply(as_csv(series(column=echo())))),
        "scaled": ("csv", as_csv(series(column=(name := echo()))), Reply(as_csv(series(column=name, scale=100)))),
        "first": ("csv", None, Reply(as_csv(series(echo(), echo())))),
        "ragged": ("csv", plain, Reply(plain + as_csv([["Peru", 2006, 1, echo()], [echo()]]))),
        "cut": ("csv", plain, Reply(plain + f'Peru,2006,"{echo().replace(chr(34), "")}')),
        "keys": ("json", '{"a": [{"id": 1}]}', Reply({"a": [{"id": 1, echo(): 2}], echo(): [{"id": echo()}]})),
        "lines": ("md", "One\n", Reply(f"One\n{echo()}\n")),
        "member": ("zip", zipped({"a.csv": plain}), Reply(zipped({"a.csv": plain, f"{echo()}.csv": plain}))),
        "sheet": ("xlsx", workbook(sheet), Reply(workbook(sheet | {re.sub(r"[/\\*]", "-", echo())[-31:]: series()}))),
        "append": ("csv", plain, {"url": publisher.publish("new", as_csv([[echo()], [echo()]])), "mode": "append", "key": "year"}),
        "extract": ("csv", plain, {"url": publisher.publish("all", zipped({echo(): "x"})), "extract": "d.csv"}),
        "links": ("csv", plain, {"url": publisher.publish("links", f'<a href="{quote(echo())}">{html.escape(echo())}</a>'), "link": "csv$"}),
        "link": ("csv", plain, {"url": publisher.publish("one", f'<a href="entity?k={quote(echo())}">Get</a>'), "link": "Get"}),
        "fields": ("csv", plain, api("lists", Reply({echo(): [], echo(): []}))),
        "refusal": ("csv", plain, api("refused", Reply({"error": {"message": echo()}}))),
        "records": ("csv", None, api("items", Reply([{"id": 1, echo(): echo()}]))),
        "output": ("csv", plain, {"command": 'printf "%490s%s\\n" . "$TOKEN"; echo "$TOKEN" | base64; exit 1', **keyed}),
        "stray": ("csv", None, {"command": 'seq 3 > "$AUTOUPDATE_OUTPUT"; touch "./${TOKEN//\\//-}"', **keyed}),
        "folder": ("d", None, {"command": 'mkdir "$AUTOUPDATE_OUTPUT"; seq 3 > "$AUTOUPDATE_OUTPUT/${TOKEN//\\//-}.csv"', **keyed}),
        "database": ("csv", plain, {"sql": {"url": "sqlite://", "query": "select 1", "connect_args": {"timeout": "${TOKEN}"}}}),
        "file": ("csv", plain, {"sql": {"url": "sqlite:///${TOKEN}", "query": "select 1"}}),
    }  # fmt: skip


def everything_written(hosted, chat, branches):
    """By where it was written."""
    summary, report = hosted.folder / "summary.md", hosted.folder / "report.html"
    hook = chat.publish("hook", Reply("ok")).replace("http", "json")
    hosted.write("autoupdate.toml", f'notify_urls = ["{hook}"]\n')
    hosted.push()
    hosted.env |= {"CI": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    written = {"dry run": hosted.runner().cli("run", "--dry-run", status=None).output}
    written["json"] = hosted.nightly(status=None).output
    written["list"] = hosted.cli("list", status=None).output + hosted.cli("list", "--json", status=None).output
    reviewer = hosted.clone()
    reviewer.git("merge", "--quiet", "--message", "All", *(f"origin/auto-{name}" for name in branches))
    written["review"] = reviewer.cli("review", "--base", "origin/main", "--html", report, status=None).output
    written["review json"] = reviewer.cli("review", "--base", "origin/main", "--json", status=None).output
    written |= {"html": report.read_text(), "summary": summary.read_text()}
    for issue in hosted.listing("/issues", state="all"):
        written[issue["title"]] = "\n".join([issue["title"], issue["body"], *hosted.comments(issue["number"])])
    written["commits and state"] = hosted.clone("--mirror").git("log", "--all", "--patch")
    written["chat"] = "\n".join(request.body.decode() for request in chat.requests)
    return written


def leaked(secret, text):
    """Undoes the escapes of URLs, HTML, JSON and Markdown, and ignores case and line breaks."""
    for _ in range(2):
        text = html.unescape(unquote(text))
    text = re.sub(r"\\u00([0-9a-f]{2})", lambda match: chr(int(match[1], 16)), text)
    text = re.sub(r"[\\\n]", "", text).lower()
    encoded = base64.b64encode(f"key={secret}".encode()).decode()[6:]
    pieces = {form[at : at + 8].lower() for form in (secret, encoded) for at in range(len(form) - 7)}
    return next((text[max(at - 150, 0) : at + 50] for piece in pieces if (at := text.find(piece)) >= 0), None)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_no_eight_characters_of_an_echoed_secret_get_out(hosted, publisher, seed):
    dice = random.Random(seed)
    # Letters alone look like words, so they get past the second guard on errors wherever the first is missing.
    alphabet = string.ascii_lowercase if seed == 2 else string.ascii_letters + string.digits + '|||+/=&"<_*'
    secret = "".join(dice.choices(alphabet, k=12 if seed == 2 else 65))

    def echo():
        start = dice.choice([0, dice.randint(0, len(secret) - 12)])
        return "x " * dice.choice([0, 0, 12, 25, 45]) + dice.choice(SPELLINGS)(secret[start:])

    for name, (ending, old, source) in echoes(echo, publisher).items():
        settings = source if isinstance(source, dict) else {"url": publisher.publish(name, source) + "?key=${TOKEN}"}
        hosted.snapshot(f"{name}.{ending}", old, name=name, show_values=True, max_failures=1, push=False, **settings)
    hosted.env["TOKEN"] = secret
    with Publisher() as chat:
        shown = ("cell", "entity", "lost", "column", "scaled", "first", "keys", "lines", "member", "sheet", "folder")
        written = everything_written(hosted, chat, shown)

    assert all("***" in written[where] for where in ("dry run", "json", "review", "html", "summary"))
    assert {where: found for where, text in written.items() if (found := leaked(secret, text))} == {}


@pytest.mark.slow
def test_where_values_are_hidden_nothing_new_from_the_data_gets_out(hosted, publisher):
    private = "Quibblesworth"
    # A person has accepted the names in a stored version, and an address or a header is no value.
    public = ("scaled", "redirect", "link", "coding", "headers")
    for name, (ending, old, source) in echoes(lambda: private, publisher).items():
        settings = source if isinstance(source, dict) else {"url": publisher.publish(name, source)}
        if name not in public and "TOKEN" not in str(settings):
            hosted.snapshot(
                f"{name}.{ending}", old, name=name, show_values=False, max_failures=1, push=False, **settings
            )
    with Publisher() as chat:
        shown = ("cell", "entity", "lost", "column", "first", "keys", "lines", "member", "sheet")
        written = everything_written(hosted, chat, shown)
    assert {where: found for where, text in written.items() if (found := leaked(private, text))} == {}


def test_a_secret_that_is_one_of_our_words_garbles_none_of_them(hosted, publisher):
    url = "?key=${TOKEN}&other=${OTHER}"
    hosted.snapshot("a.csv", table(), name="autoupdate", url=publisher.publish("a", table(rows=4)) + url, push=False)
    hosted.snapshot("b.csv", table(), name="b", url=publisher.url("gone") + url, max_failures=1, push=False)
    hosted.env |= {"TOKEN": "autoupdate", "OTHER": "snapshots"}
    with Publisher() as chat:
        written = everything_written(hosted, chat, ["autoupdate"])
    assert {where: text for where, text in written.items() if "***" in text} == {}
    assert "autoupdate:held" in hosted.labels(hosted.pull()["number"]) and '"snapshots"' in written["json"]
