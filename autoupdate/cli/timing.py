"""`pause`, `resume` and `schedule`."""

from typing import Any

import click

from autoupdate.cli.shared import name_argument, say_edited


@click.command()
@name_argument
def pause(name: str) -> None:
    """Leave an update out of scheduled runs, and stop its automerge.

    It edits the update's .dvc file; commit and push that. `autoupdate run NAME` still runs a paused update.

    \b
    Example:
      autoupdate pause Wildfires
    """
    from autoupdate.commands.schedule import set_keys
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_update

    with open_checkout() as checkout:
        say_edited(set_keys(checkout, find_update(checkout, name), {"paused": True}))


@click.command()
@name_argument
def resume(name: str) -> None:
    """Let a paused, failing or disabled update run again.

    It edits the update's .dvc file; commit and push that. Past failures no longer count.

    \b
    Example:
      autoupdate resume Wildfires
    """
    from autoupdate.commands import status
    from autoupdate.commands.schedule import resumption, set_keys
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_update

    with open_checkout() as checkout:
        update = find_update(checkout, name)
        say_edited(set_keys(checkout, update, resumption(checkout, update, status.states(checkout)[update.name])))


@click.command()
@name_argument
@click.option("--hourly", is_flag=True, help="Every hour.")
@click.option("--daily", is_flag=True, help="Every day.")
@click.option("--weekly", is_flag=False, flag_value="", metavar="[DAY]", help="On these days, such as mon or mon,thu.")
@click.option("--monthly", is_flag=False, flag_value="", metavar="[DAY]", help="On this day: 1 to 31, or last.")
@click.option("--yearly", is_flag=False, flag_value="", metavar="[MM-DD]", help="On this date.")
@click.option("--cron", metavar="LINE", help="Five cron fields, such as '30 6 * * mon'.")
@click.option("--at", metavar="HH:MM", help="The time of day, or with --hourly, :MM.")
@click.option("--timezone", metavar="ZONE", help="An IANA zone, such as Pacific/Auckland.")
@click.option("--clear", is_flag=True, help="Go back to the default schedule.")
def schedule(name: str, at: str | None, timezone: str | None, clear: bool, **periods: Any) -> None:
    """Set, clear or show an update's schedule.

    With no option it shows when the update is next due. Otherwise it edits the update's .dvc file; commit and push
    that.

    \b
    Example:
      autoupdate schedule Wildfires --weekly mon --at 14:00 --timezone Pacific/Auckland
    """
    from zoneinfo import ZoneInfo

    from autoupdate.base import clock
    from autoupdate.commands.schedule import set_keys, skipped_months, timing
    from autoupdate.snapshot.discover import discover
    from autoupdate.snapshot.edit import REMOVE
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_update

    chosen = {period: None if day is True else day for period, day in periods.items() if day not in (None, False)}
    if len(chosen) > 1 or (clear and (chosen or at or timezone)) or (at and (not chosen or "cron" in chosen)):
        raise click.UsageError(
            "Give one period, such as --daily, with --at and --timezone if you like; or --clear alone."
        )
    period, day = next(iter(chosen.items()), (None, None))
    values = dict.fromkeys(("frequency", "cron", "timezone"), REMOVE) if clear else timing(period, day, at, timezone)
    with open_checkout() as checkout:
        update = find_update(checkout, name)
        if values:
            say_edited(set_keys(checkout, update, values))
        settings = next(each for each in discover(checkout.tree, checkout.project) if each.name == update.name).settings
    upcoming = settings.schedule.next_after(clock.now()).astimezone(ZoneInfo(settings.timezone))
    click.echo(f"{update.name}: {settings.schedule}. Next due {upcoming:%a %Y-%m-%d %H:%M %Z}.")
    if warning := skipped_months(settings.cron):
        click.echo(f"warning: {warning}", err=True)
