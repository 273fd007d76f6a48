"""Records are msgspec's `Struct`s: a dataclass takes twenty times as long to define, and every start would pay for it.

A default of `[]` or `{}` is made anew for each record.
A few are dataclasses all the same, where pydantic stores them or a field needs an option.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Only under this name does mypy check the fields that are replaced.
    from dataclasses import replace
else:
    from copy import replace

__all__ = ["replace"]
