"""What several commands have in common."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from autoupdate.base.errors import Error
from autoupdate.base.escape import plain

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def complete_name(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    with suppress(Error):
        from autoupdate.workspace.checkout import open_checkout

        with open_checkout() as checkout:
            return [update.name for update in checkout.updates if update.name.lower().startswith(start.lower())]
    return []


name_argument = click.argument("name", shell_complete=complete_name)


def job_summary_path() -> str | None:
    return os.environ.get("GITHUB_STEP_SUMMARY")


def write_job_summary(text: Callable[[], str]) -> None:
    if path := job_summary_path():
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(text() + "\n")


def say(text: str, *, error: bool = False) -> None:
    click.echo(plain(text), err=error)


def say_edited(files: Sequence[str]) -> None:
    say(f"Edited {', '.join(files)}. Commit and push for it to take effect." if files else "Nothing to change.")


def short_time(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}" if time else ""


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number or 'no'} {noun}s"
