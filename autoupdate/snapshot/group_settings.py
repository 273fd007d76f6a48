"""The keys of an `autoupdate` block that hold for a whole update."""

from difflib import get_close_matches
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, PositiveInt, model_validator

from autoupdate.base.timetable import Schedule, check_cron, check_duration
from autoupdate.snapshot.section import ANY_CASE, Section, Text, Texts

TIMING_KEYS = ("frequency", "cron")


def check_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except KeyError, ValueError, OSError:
        zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in zones:
        return zones[name.lower()]
    nearest = get_close_matches(name.lower(), zones, n=1) or ["europe/berlin"]
    raise ValueError(f"{name!r} is not a time zone. Use an IANA name, such as {zones[nearest[0]]}")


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
    stale_after: Annotated[str, BeforeValidator(check_duration)] | None = None
    """How long the source may go without a change before it is stale, such as `60d`, or `never`."""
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
