"""Logs on stderr: one line per event. structlog is slow to import, so it loads with the first one."""

import sys
from functools import cache
from typing import Any, TextIO

from autoupdate.base.escape import one_line
from autoupdate.base.redact import redact_tokens


def info(event: str, **fields: object) -> None:
    # In a terminal the progress bars and the closing table tell the story.
    if not sys.stderr.isatty():
        _logger(sys.stderr).info(event, **fields)


def warning(event: str, **fields: object) -> None:
    _logger(sys.stderr).warning(event, **fields)


def _inert(_logger: Any, _level: str, event: Any) -> dict[str, Any]:
    return {key: one_line(redact_tokens(value)) if isinstance(value, str) else value for key, value in event.items()}


@cache
def _logger(stream: TextIO) -> Any:
    """One for each stream, since progress bars replace stderr while they show."""
    import structlog

    renderer = structlog.dev.ConsoleRenderer(colors=stream.isatty(), sort_keys=False, pad_event_to=0, pad_level=False)
    processors: list[Any] = [_inert, structlog.processors.add_log_level, renderer]
    return structlog.wrap_logger(structlog.WriteLogger(stream), processors).bind()
