"""The keys of an `autoupdate` block."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autoupdate.base import variables
from autoupdate.snapshot.check_settings import CheckSettings
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.schema import ANY_CASE, Text, Texts
from autoupdate.snapshot.source_settings import Api, Auth, Bucket, Sql

SOURCE_KEYS = ("script", "command", "url", "api", "sql", "manual")


class Settings(GroupSettings, CheckSettings):
    """An `autoupdate` block."""

    name: Text
    """The update. Snapshots that share a name share a pull request."""
    script: Text | None = None
    """A script that writes the data, relative to the .dvc file."""
    command: Text | tuple[str, ...] | None = None
    """A shell line or argument list that writes the data."""
    url: Text | None = None
    """An http(s)://, s3:// or r2:// address."""
    api: Api | None = None
    """A paged JSON API."""
    sql: Sql | None = None
    """A database query."""
    manual: bool = False
    """Changes only through `autoupdate put`."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Request headers."""
    auth: Auth | None = None
    """Bearer or basic authentication."""
    bucket: Bucket | None = None
    """Endpoint and credentials of an s3:// or r2:// source."""
    env: Texts = ()
    """Environment variables that the script may see."""
    inputs: Texts = ()
    """Untracked paths or other snapshots that the script needs."""
    cwd: Text | None = None
    """Where the script runs, relative to the repository's root."""
    also: Texts = ()
    """Globs for other .dvc files that the same script fills."""
    mode: Annotated[Literal["replace", "append"], ANY_CASE] = "replace"
    """Whether new rows replace the file or are added to it."""
    show_values: bool | None = None
    """Whether cell values and script output appear in pull requests and logs."""
    timeout: Annotated[float, Field(gt=0, le=7 * 86400)] = 1800
    """Seconds for one fetch."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources = [key for key in SOURCE_KEYS if getattr(self, key)]
        if len(sources) > 1:
            raise ValueError(f"`{sources[0]}` and `{sources[1]}` are both set. Keep one source")
        if self.mode == "append" and not self.key:
            raise ValueError("`mode: append` needs `key`, the columns that identify a row")
        return self

    @property
    def variables(self) -> set[str]:
        """The environment variables that it reads."""
        expanded = self.model_dump_json(include={"url", "headers", "auth", "api", "sql", "bucket", "notify_urls"})
        return {*variables.names(expanded), *self.env}
