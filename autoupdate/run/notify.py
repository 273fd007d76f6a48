"""Chat, email and the heartbeat. Messages hold names, counts and links, and nothing from the data."""

import logging
from collections.abc import Sequence

from autoupdate.base import redact, variables
from autoupdate.base.errors import UpdateError
from autoupdate.model.results import Result
from autoupdate.snapshot.update import Update


def proposal(urls: Sequence[str], result: Result) -> None:
    update, link = result.update, result.pull_request_url or f"branch {result.update.branch}"
    if result.held and result.record:
        _send(urls, update, "held", f"New data looks suspicious ({', '.join(result.record.holds)}): {link}")
    else:
        _send(urls, update, "proposed", f"{len(result.changed)} of {len(result.members)} snapshots changed: {link}")


def disabled(urls: Sequence[str], update: Update, failures: int, link: str | None) -> None:
    _send(urls, update, "disabled", f"It failed {failures} times in a row, and is now tried weekly. {link or ''}")


def _send(urls: Sequence[str], update: Update, event: str, text: str) -> None:
    if not urls:
        return
    try:
        from apprise import Apprise, NotifyType
    except ImportError:
        raise UpdateError("`notify_urls` needs the extra snapshot-autoupdate[notify]. Install it.") from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # Its complaints quote the URL.
    kind = {"proposed": NotifyType.INFO, "held": NotifyType.WARNING, "disabled": NotifyType.FAILURE}[event]
    message = f"{update.settings.notify or ''} {text}".strip()
    problems = []
    for number, url in enumerate(dict.fromkeys(urls), 1):
        try:
            recipient = Apprise(variables.expand(url))
            if not recipient.notify(title=f"{update.name}: {event}", body=message, notify_type=kind):
                problems.append(f"recipient {number} in `notify_urls` is invalid or refused the message.")
        except UpdateError as error:
            problems.append(str(error))
    if problems:
        raise UpdateError(" ".join(problems))


def heartbeat(url: str) -> None:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    address = variables.expand_url(url)
    redact.register(address)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(
                scheme,
                HTTPAdapter(
                    max_retries=Retry(
                        2, backoff_factor=0.5, status_forcelist=(502, 503, 504), respect_retry_after_header=False
                    )
                ),
            )
        try:
            session.get(address, timeout=15).raise_for_status()
        except requests.RequestException as error:
            raise UpdateError(f"the `heartbeat` URL failed ({type(error).__name__}). Check it.") from None
