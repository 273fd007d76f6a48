"""Connections: shared between fetches, at most a few to a host, through the environment's proxy, and verified."""

import os
import ssl
import threading
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from msgspec import Struct

from autoupdate.base import redact
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit

Origin = tuple[str, str | None, int | None]  # The scheme, the host and the port.
_USUAL_PORTS = {"http": 80, "https": 443, "ftp": 21}
_creating = threading.Lock()


class Trust(Struct, frozen=True):
    """What one source trusts beyond the usual. Sources that differ in it never share a connection."""

    certificates: str | bytes | None = None  # PEM or DER.
    fingerprint: str | None = None


def origin_of(url: str) -> Origin:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or _USUAL_PORTS.get(parts.scheme)
    except ValueError:
        raise UpdateError(f"{redact.safe_url(url)} is not a valid URL. Check its host and port.") from None


def slots_of(origin: Origin) -> threading.Semaphore:
    with _creating:
        return _slots_of(origin)


@cache
def _slots_of(_origin: Origin) -> threading.Semaphore:
    return threading.Semaphore(Limit.MAX_HOST_CONNECTIONS.maximum)


def pool_for(origin: Origin, trust: Trust) -> urllib3.PoolManager:
    with _creating:
        return _pool(_proxy_for(origin), trust if origin[0] == "https" else None)


@cache
def _pool(proxy: str | None, trust: Trust | None) -> urllib3.PoolManager:
    options: dict[str, Any] = {"num_pools": 64, "maxsize": Limit.MAX_HOST_CONNECTIONS.maximum}
    if trust and trust.fingerprint:
        options |= {"cert_reqs": ssl.CERT_NONE, "assert_fingerprint": trust.fingerprint}
    elif trust:
        options["ssl_context"] = _context(trust.certificates)
    if not proxy:
        return urllib3.PoolManager(**options)
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    if parts.scheme not in ("http", "https"):
        raise UpdateError(f"the environment names a {parts.scheme} proxy. Only http:// and https:// proxies work.")
    if parts.username:
        redact.register(unquote(parts.password or ""))
        login = unquote(f"{parts.username}:{parts.password or ''}")
        options["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=login)
    if parts.scheme == "https":
        options["proxy_ssl_context"] = _context(None)
    return urllib3.ProxyManager(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", **options)


@cache
def _proxy_for(origin: Origin) -> str | None:
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from requests.utils import get_environ_proxies, select_proxy  # They know every form of NO_PROXY.

    scheme, host, port = origin
    url = f"{scheme}://[{host}]:{port}" if ":" in (host or "") else f"{scheme}://{host}:{port}"
    return select_proxy(url, get_environ_proxies(url))


def _context(certificates: str | bytes | None) -> ssl.SSLContext:
    """Made once for all connections, since loading the authorities takes far longer than a handshake."""
    import certifi

    usual = Path(os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE") or certifi.where())
    context = urllib3.util.create_urllib3_context()
    try:
        context.load_verify_locations(**{"capath" if usual.is_dir() else "cafile": str(usual)})
    except OSError:
        raise UpdateError(f"{usual} holds no certificates. Check REQUESTS_CA_BUNDLE and SSL_CERT_FILE.") from None
    if certificates:
        try:
            context.load_verify_locations(cadata=certificates)
        except ssl.SSLError:
            raise UpdateError("`tls.ca_file` holds no certificate. Give a file in PEM or DER form.") from None
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The file may hold an intermediate or the server's own.
    return context
