"""The keys of an `autoupdate` block."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, PositiveInt, Tag, model_validator

from autoupdate import variables
from autoupdate.rules import HOLDS, Rules
from autoupdate.schedule import Schedule, check_cron
from autoupdate.snapshot.schema import ANY_CASE, ONE_OR_MANY, Section, Text, Texts
from autoupdate.snapshot.source_settings import Api, Auth, Bucket, Sql

SOURCE_KEYS = ("script", "command", "url", "api", "sql", "manual")
TIMING_KEYS = ("frequency", "cron")


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%"))
    except ValueError:
        raise ValueError("write a percentage, such as 10%") from None
    if not text.endswith("%") and share >= 1:
        raise ValueError(f"{text} is ambiguous. Write a percentage, such as {text}%")
    return share / 100 if text.endswith("%") else share


def _action(value: Any) -> Any:
    word = str(value).strip().lower()
    return {"false": "allow", "off": "allow", "no": "allow", "true": "hold", "on": "hold"}.get(word, word)


def check_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in zones:
        return zones[name.lower()]
    nearest = get_close_matches(name.lower(), zones, n=1) or ["europe/berlin"]
    raise ValueError(f"{name!r} is not a time zone. Use an IANA name, such as {zones[nearest[0]]}")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression ({error})") from None
    return text


def _shape(value: Any) -> str:
    return "[mapping]" if isinstance(value, dict) else "[list]"


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_share, json_schema_input_type=str | float)]
_Actions = Literal["hold", "allow", "fail"]
Action = Annotated[_Actions, BeforeValidator(_action, json_schema_input_type=_Actions | bool)]
Key = Annotated[Annotated[Texts, Tag("[list]")] | Annotated[dict[str, Texts], Tag("[mapping]")], Discriminator(_shape)]


class Ignore(Section):
    columns: Texts = ()
    row_order: bool = False
    lines: Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], ONE_OR_MANY] = ()
    members: Texts = ()


class Checks(Section):
    max_row_loss: Share = 0.1
    max_shrink: Share = 0.1
    allow_empty: bool = False
    schema_: Action = Field(default="hold", alias="schema")
    column_type: Action = "hold"
    emptied_column: Action = "hold"
    geometry: Action = "hold"
    row_loss: Action = "hold"
    duplicates: Action = "hold"
    repeated_header: Action = "hold"
    members: Action = "hold"
    shrink: Action = "hold"
    unchecked: Action = "hold"
    refused: Action = "hold"
    dropped_rows: Action = "hold"
    moved_base: Action = "hold"
    newer_version: Action = "hold"

    def action(self, hold: str) -> str:
        return str(getattr(self, "schema_" if hold == "schema" else hold))


class GroupSettings(Section):
    """What holds for a whole update. One member may set each."""

    frequency: Annotated[Literal["hourly", "daily", "weekly", "monthly", "yearly"], ANY_CASE] | None = None
    """How often `run --due` fetches. The default is daily."""
    cron: Annotated[Text, AfterValidator(check_cron)] | None = None
    """Five cron fields, in place of `frequency`."""
    timezone: Annotated[Text, AfterValidator(check_zone)] = "UTC"
    """The IANA zone of the schedule."""
    paused: bool = False
    """Runs only when named."""
    resumed: Text | None = None
    """Written by `autoupdate resume` to re-enable a disabled update."""
    max_failures: PositiveInt = 10
    """Failures in a row before the update is disabled."""
    while_held: Annotated[Literal["update", "wait"], ANY_CASE] = "update"
    """Whether newer data replaces a held proposal."""
    reviewers: Texts = ()
    """Users, or `org/team`, asked to review and told of failures."""
    labels: Texts = ()
    """Labels for a new pull request."""
    automerge: bool = False
    """Merge a clean proposal once the forge's checks have passed."""
    pr_note: str | None = None
    """Your own Markdown for the pull request, with `{branch}` filled in."""
    notify: Text | None = None
    """A chat handle named in notifications."""
    notify_urls: Texts = ()
    """Apprise URLs that hear of this update alone."""
    versioning: Annotated[Literal["in_place", "dated"], ANY_CASE] = "in_place"
    """Overwrite the pointer, or propose a sibling folder named for the day."""

    @model_validator(mode="after")
    def _one_timing(self) -> Self:
        if self.frequency and self.cron:
            raise ValueError("`frequency` and `cron` are both set. Keep one")
        return self

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.cron or self.frequency or "daily", self.timezone)


class Settings(GroupSettings):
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
    key: Key = ()
    """Columns that identify a row, by table name where a file has several."""
    ignore: Ignore = Field(default_factory=Ignore)
    """Differences that are no change."""
    checks: Checks = Field(default_factory=Checks)
    """How strict the checks are."""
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

    @property
    def rules(self) -> Rules:
        return Rules(
            key=self.key,
            ignore_columns=self.ignore.columns,
            ignore_row_order=self.ignore.row_order,
            ignore_lines=self.ignore.lines,
            ignore_members=self.ignore.members,
            allowed=frozenset(hold for hold in HOLDS if self.checks.action(hold) == "allow"),
            fatal=frozenset(hold for hold in HOLDS if self.checks.action(hold) == "fail"),
            max_row_loss=self.checks.max_row_loss,
            max_shrink=self.checks.max_shrink,
            allow_empty=self.checks.allow_empty,
        )
