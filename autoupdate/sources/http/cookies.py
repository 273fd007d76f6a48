"""Cookies that a server sets during one fetch. Some want them back after a redirect, or with the link's request."""

from http.cookiejar import CookieJar
from typing import Any, cast
from urllib.request import Request

import urllib3


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar()

    def take(self, url: str, response: urllib3.BaseHTTPResponse) -> None:
        self._jar.extract_cookies(cast(Any, response), Request(url))

    def header(self, url: str) -> dict[str, str]:
        request = Request(url)
        self._jar.add_cookie_header(request)
        return dict(request.header_items())
