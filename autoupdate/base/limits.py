"""Bounds on untrusted input, far above real use. Each can be raised with `AUTOUPDATE_<NAME>`."""

import os
from enum import Enum

from autoupdate.base.errors import SetupError, UpdateError

GIB = 1 << 30


class Limit(Enum):
    MAX_DOWNLOAD_BYTES = ("bytes in one download", 50 * GIB)
    MAX_UNPACKED_BYTES = ("bytes once unpacked", 50 * GIB)
    MAX_ARCHIVE_MEMBERS = ("members in one archive or folder", 100_000)
    MAX_YAML_BYTES = ("bytes in one .dvc file", 4 << 20)
    MAX_YAML_DEPTH = ("levels of nesting", 64)
    MAX_YAML_NODES = ("values once aliases are expanded", 500_000)
    MAX_PAGE_BYTES = ("bytes in one page of an API", 128 << 20)
    MAX_REDIRECTS = ("redirects", 10)
    MAX_HOST_CONNECTIONS = ("connections to one host", 8)
    MAX_WAIT_SECONDS = ("seconds that a server may ask us to wait", 300)

    @property
    def maximum(self) -> int:
        variable = f"AUTOUPDATE_{self.name}"
        try:
            return int(os.environ.get(variable, self.value[1]))
        except ValueError:
            raise SetupError(f"{variable} must be a whole number.") from None

    def check(self, amount: float, subject: str) -> None:
        if amount > self.maximum:
            raise UpdateError(
                f"{subject}: over the limit of {self.maximum:,} {self.value[0]}. "
                f"If that is intended, raise AUTOUPDATE_{self.name}."
            )
