"""The time, in one place so that tests can live through many days."""

import os
from datetime import UTC, datetime


def now() -> datetime:
    pretended = os.environ.get("AUTOUPDATE_NOW")
    return (datetime.fromisoformat(pretended) if pretended else datetime.now()).astimezone(UTC)


def today() -> str:
    return now().date().isoformat()
