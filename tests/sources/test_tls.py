"""Certificates, proxies and cookies."""

import hashlib
import ssl
from datetime import UTC, datetime

import trustme

from tests.sources.outputs import add, failure, run, stored
from tests.support.repo import table
from tests.support.web import Publisher, Reply


def fingerprint(certificate):
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())).digest()
    return digest.hex(":").upper()


def test_a_certificate_is_refused_with_its_reason_unless_that_source_trusts_it(repo):
    authority, stranger = trustme.CA(), trustme.CA()
    good = authority.issue_cert("127.0.0.1")
    old = authority.issue_cert("127.0.0.1", not_after=datetime(2020, 1, 1, tzinfo=UTC))
    repo.write("ca.pem", "# Autorité\n".encode("latin-1") + authority.cert_pem.bytes())
    repo.write("ca.der", ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode()))
    repo.write("stranger.pem", stranger.cert_pem.bytes())
    ours = {"ca_file": "ca.pem"}
    with (
        Publisher(certificate=good) as site,
        Publisher(certificate=old) as expired,
        Publisher(certificate=authority.issue_cert("example.org")) as misnamed,
    ):
        url, old_url, misnamed_url = (each.publish("d.csv", table()) for each in (site, expired, misnamed))
        away = expired.publish("away", Reply("", 302, {"Location": url}))
        trusted = {
            "pem": (url, ours),
            "der": (url, {"ca_file": "ca.der"}),
            "pin": (url, {"fingerprint": fingerprint(good)}),
            "old-pin": (old_url, {"fingerprint": f"sha256 Fingerprint={fingerprint(old)}"}),
        }
        refused = {
            "usual": (url, None, "unable to get local issuer certificate"),
            "stranger": (url, {"ca_file": "stranger.pem"}, "`tls.ca_file`"),
            "expired": (old_url, ours, "certificate has expired"),
            "misnamed": (misnamed_url, ours, "mismatch"),
            "other-pin": (url, {"fingerprint": fingerprint(old)}, fingerprint(good).replace(":", "").lower()),
            "pin-stays": (away, {"fingerprint": fingerprint(old)}, "unable to get local issuer certificate"),
            "short-pin": (url, {"fingerprint": "AB:CD"}, "64 hexadecimal digits"),
            "missing": (url, {"ca_file": "gone.pem"}, "gone.pem, which is missing"),
            "no-pem": (url, {"ca_file": "README.md"}, "holds no certificate"),
            "off": (url, {"verify": False}, "unknown key `tls.verify`"),
        }
        for name, (address, tls, *_) in (trusted | refused).items():
            add(repo, f"{name}.csv", url=address, tls=tls)
        add(repo, "api.json", api={"url": site.publish("api", Reply([{"id": 1}]))}, tls=ours)
        updates = run(repo, status=1)
        assert repo.run("usual.csv", env={"SSL_CERT_FILE": str(repo.root / "ca.pem")}).outcome == "proposed"
    assert {stored(repo, updates[f"{name}.csv"]) for name in trusted} == {table().encode()}
    assert updates["api.json"]["outcome"] == "proposed"
    for name, (_, _, words) in refused.items():
        assert words in failure(updates[f"{name}.csv"]), name


def test_the_environments_proxy_is_used_except_where_no_proxy_says(repo, publisher):
    with Publisher() as proxy:
        proxy.publish("d.csv", table(2))
        repo.snapshot(url=publisher.publish("d.csv", table(1)))
        env = {"HTTP_PROXY": proxy.address.replace("://", "://me:p%40ss@")}
        assert stored(repo, repo.run("--push", env=env)["D"]) == table(2).encode()
        assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
        assert stored(repo, repo.run("--push", env=env | {"NO_PROXY": "127.0.0.0/8"})["D"]) == table(1).encode()


def test_a_cookie_from_the_page_goes_with_the_link_and_odd_characters_are_quoted(repo, publisher):
    publisher.publish("été 1.csv", lambda r: Reply(table(), 200 if r.headers["Cookie"] == "ok=1" else 403))
    page = Reply('<html><a href="été 1.csv">Les données de l\'été</a></html>', 200, {"Set-Cookie": "ok=1; Path=/"})
    repo.snapshot(url=publisher.publish("page", page), link="été")
    assert repo.run().outcome == "proposed"
