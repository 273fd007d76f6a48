"""Logs on stderr: one redacted line an event."""

import sys
from typing import Any

import structlog
from structlog.typing import EventDict

from autoupdate.redact import redact
from autoupdate.report.escape import plain


def _inert(_logger: Any, _level: str, event: EventDict) -> EventDict:
    return {key: plain(redact(value)) if isinstance(value, str) else value for key, value in event.items()}


# In a terminal the progress bars and the closing table tell the story, so only trouble is logged.
_terminal = sys.stderr.isatty()
structlog.configure(
    processors=[
        _inert,
        structlog.processors.add_log_level,
        structlog.dev.ConsoleRenderer(colors=_terminal, sort_keys=False, pad_event_to=0, pad_level=False),
    ],
    wrapper_class=structlog.make_filtering_bound_logger("warning" if _terminal else "info"),
    logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
)
log: structlog.typing.FilteringBoundLogger = structlog.get_logger()
