"""The failures we expect. Each message names the file, the cause and the way out."""

from autoupdate.base.redact import redact, redact_tokens


class Error(Exception):
    """Shown without a traceback. `private` may hold cell values or script output, so `show_values` governs it."""

    def __init__(self, message: str, *, private: str = "") -> None:
        super().__init__(redact_tokens(message))
        self.private = redact(private)


class SetupError(Error):
    """The call or the set-up can't work at all: exit status 2."""


class UpdateError(Error):
    """One update fails and the others go on: exit status 1."""
