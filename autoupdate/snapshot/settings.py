"""The keys of an `autoupdate` block."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autoupdate.base import variables
from autoupdate.snapshot.check_settings import CheckSettings
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.section import ANY_CASE, Text
from autoupdate.sources import KINDS, SourceSettings
from autoupdate.sources import SOURCE_KEYS as SOURCE_KEYS


class Settings(GroupSettings, CheckSettings, SourceSettings):
    """An `autoupdate` block."""

    name: Text
    """The update. Snapshots that share a name share a pull request."""
    mode: Annotated[Literal["replace", "append"], ANY_CASE] = "replace"
    """Whether new rows replace the file or are added to it."""
    show_values: bool | None = None
    """Whether cell values and script output appear in pull requests and logs."""
    timeout: Annotated[float, Field(gt=0, le=7 * 86400)] = 1800
    """Seconds for one fetch."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(named := self.source_keys) > 1:
            raise ValueError(f"`{named[0]}` and `{named[1]}` are both set. Keep one source")
        if self.mode == "append" and not self.key:
            raise ValueError("`mode: append` needs `key`, the columns that identify a row")
        return self

    @property
    def source_keys(self) -> list[str]:
        """Those that name a source, and are set."""
        return [key for key in SOURCE_KEYS if getattr(self, key)]

    @property
    def variables(self) -> set[str]:
        """The environment variables that it reads."""
        of_sources = {name for kind in KINDS.values() for name in kind.secret_names(self)}
        return of_sources | set(variables.names(" ".join(self.notify_urls)))
