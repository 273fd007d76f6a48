"""Plants secrets and private values, fails in every way, and searches everything that was written."""

import base64
from urllib.parse import quote, quote_plus

from tests.support.repo import table
from tests.support.web import Publisher, Reply

SECRET, CELL = "s3cr3t+t/ken=&Zq", "PrivateCell"


def test_no_secret_or_private_value_gets_out(hosted, minio, publisher):
    hosted.use_minio(minio)
    summary, report = hosted.folder / "summary.md", hosted.folder / "report.html"
    private = table(1).replace("row", CELL)
    keyed = "?key=${TOKEN}"
    shout = f'echo "$TOKEN"; echo {CELL[:4]}""{CELL[4:]}; printf %s "$TOKEN" | base64'
    hosted.write("shout.sh", f"{shout}; exit 1")
    hosted.write("meta.sh", 'seq 3 > "$AUTOUPDATE_OUTPUT"; echo "  note: $TOKEN" >> meta.csv.dvc')
    sources = {
        "status": {"url": publisher.publish("status", lambda r: Reply(r.target, 500, {"Retry-After": 0})) + keyed},
        "path": {"url": publisher.url("${TOKEN}")},
        "refused": {"url": "http://me:${TOKEN}@127.0.0.1:9/" + keyed},
        "port": {"url": "http://127.0.0.1:${TOKEN}/"},
        "header": {"url": publisher.url("x"), "headers": {"X-Key": "${TOKEN}\nX: y"}},
        "login": {
            "url": publisher.publish("login", lambda r: Reply(f"<html><title>{CELL} {r.target}</title></html>")) + keyed
        },
        "bounce": {
            "url": publisher.publish("bounce", lambda r: Reply("", 302, {"Location": f"/gone/{quote(r.target)}"}))
            + keyed
        },
        "etag": {
            "url": publisher.publish("etag", lambda r: Reply(private, 200, {"ETag": f'"{r.query["key"]}"'})) + keyed
        },
        "held": {"url": publisher.publish("held", private[:120] + f"\n{CELL},{CELL},{CELL}\n") + keyed},
        "echoed": {"url": publisher.publish("echoed", table(1).replace("row 3", SECRET)) + keyed, "show_values": True},
        "script": {"script": "shout.sh", "env": "TOKEN"},
        "shown": {"command": 'echo "$TOKEN"; exit 1', "env": "TOKEN", "show_values": True},
        "api": {"api": {"url": publisher.publish("api", f'{{"{CELL}": [broken') + keyed}},
        "sql": {"sql": {"url": "postgresql://me:${TOKEN}@127.0.0.1:9/db", "query": "select 1"}},
        "bucket": {
            "url": "s3://none/x",
            "bucket": {"endpoint": minio.endpoint, "access_key_id": "a", "secret_access_key": "${TOKEN}"},
        },
    }
    for name, settings in sources.items():
        hosted.snapshot(
            f"{name}.csv", table(1) if name == "echoed" else private, name=name, max_failures=2, push=False, **settings
        )
    hosted.snapshot("meta.csv", name="meta", script="meta.sh", env="TOKEN", push=False)
    with Publisher() as chat:
        hook = chat.publish("hook", Reply("ok")).replace("http", "json")
        hosted.write(
            "autoupdate.toml",
            f'notify_urls = ["{hook}", "json://127.0.0.1:9/${{TOKEN}}"]\nheartbeat = "http://127.0.0.1:9/${{TOKEN}}"\n',
        )
        hosted.push()
        hosted.env |= {"TOKEN": SECRET, "CI": "true", "GITHUB_STEP_SUMMARY": str(summary)}
        written = [hosted.runner().cli("run", "--dry-run", status=1).output]
        run = hosted.nightly(status=1)
        written += [run.output, hosted.runner().cli("run", "--create-pr", status=1).output]
    written += [
        hosted.cli(*command, status=None).output for command in (["list"], ["log", "script"], ["validate", "--online"])
    ]
    for branch in ("auto-held", "auto-echoed"):
        written += [
            hosted.clone("--branch", branch).cli("review", "--base", "main", "--html", report, status=None).output
        ]
        written += [report.read_text()]
    issues = hosted.listing("/issues", state="all")
    written += [summary.read_text(), str(issues), *(str(hosted.comments(issue["number"])) for issue in issues)]
    written += [
        hosted.clone("--mirror").git("log", "--all", "--patch"),
        *(request.body.decode() for request in chat.requests),
    ]

    assert {name for name, outcome in run.outcomes.items() if outcome != "failed"} == {"etag", "held", "echoed"}
    assert "wrote a secret" in run["meta"]["reasons"][0] and chat.requests and "***" in summary.read_text()
    everything = "\n".join(written)
    spellings = [
        SECRET,
        quote(SECRET),
        quote_plus(SECRET),
        quote(quote_plus(SECRET)),
        base64.b64encode(SECRET.encode()).decode(),
    ]
    for planted in (*spellings, "s3cr3t", CELL, minio.secret_key, hosted.gitea.tokens["bot"]):
        assert planted not in everything, everything[max(0, everything.find(planted) - 300) :][:600]
