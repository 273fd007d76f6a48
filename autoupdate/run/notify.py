"""Sends to chat and email, and to the heartbeat's monitor."""

import logging

from autoupdate.base import redact, retries, variables
from autoupdate.base.errors import UpdateError


def send(url: str, event: str, title: str, text: str) -> None:
    try:
        from apprise import Apprise, NotifyType
    except ImportError:
        raise UpdateError("`notify_urls` needs the extra snapshot-autoupdate[notify]. Install it.") from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # Its complaints quote the URL.
    kinds = {"proposed": NotifyType.INFO, "disabled": NotifyType.FAILURE}
    kind = kinds.get(event, NotifyType.WARNING)
    if not Apprise(variables.expand(url)).notify(title=title, body=text, notify_type=kind):
        raise UpdateError("the address in `notify_urls` is invalid, or its service refused the message.")


def heartbeat(url: str) -> None:
    import requests

    address = variables.expand_url(url)
    redact.register(address)

    def may_pass(error: BaseException) -> bool:
        if isinstance(error, requests.HTTPError):
            return error.response is not None and error.response.status_code in (502, 503, 504)
        return isinstance(error, requests.ConnectionError | requests.Timeout)

    try:
        retries.retry(lambda: requests.get(address, timeout=15).raise_for_status(), attempts=3, when=may_pass)
    except requests.RequestException as error:
        raise UpdateError(f"the `heartbeat` URL failed ({type(error).__name__}). Check it.") from None
