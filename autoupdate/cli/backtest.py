"""`backtest`."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.cli.judging_options import judging_options, typed_names, with_flags
from autoupdate.cli.shared import json_option

if TYPE_CHECKING:
    from autoupdate.checks.check import Judging
    from autoupdate.commands.backtest import PastVersion


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH | FILE FILE...")
@click.option("--last", type=click.IntRange(2), metavar="N", help="Replay only the last N versions.")
@judging_options
@json_option
def backtest(paths: tuple[str, ...], last: int | None, as_json: bool, **flags: Any) -> None:
    """Show what the checks would have held in a dataset's past versions.

    Give a snapshot, a file that git tracks, or the versions themselves, oldest first. Each version is judged against
    the last one that did not fail, as if a person had merged each hold and automerge had taken the rest. The exit
    status is 0 whatever the verdicts.

    \b
    Example:
      autoupdate backtest data/fires.csv --last 50
      autoupdate backtest fires-2025-*.csv
    """
    if len(paths) > 1:
        from autoupdate.checks.check import Judging

        files = [click.Path(exists=True).convert(path, None, None) for path in paths[-(last or len(paths)) :]]
        _replay(_given(map(str, files)), with_flags(Judging(), flags), True, as_json)
    else:
        _replay_history(paths[0], last, flags, as_json)


def _replay_history(name: str, last: int | None, flags: dict[str, Any], as_json: bool) -> None:
    from autoupdate.base import log
    from autoupdate.commands.backtest import PastVersion
    from autoupdate.commands.versions import oldest_first
    from autoupdate.report.console import shows_all_values
    from autoupdate.workspace.against_stored import judging_of
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshot

    with open_checkout() as checkout:
        snapshot = find_snapshot(checkout, name, any_dvc_file=True)
        if snapshot.settings.expect.command:
            log.warning("`expect.command` is not run on past versions")
        versions = (
            PastVersion(
                version.label,
                content.path,
                snapshot.name,
                version.time,
                is_private=version.output.public is False,
                release=partial(checkout.stores.release, content),
            )
            for version, content in oldest_first(checkout, snapshot, last)
        )
        judging = with_flags(judging_of(checkout.tree, snapshot), flags)
        _replay(
            versions, judging, snapshot.shows_values(False) or shows_all_values(), as_json, snapshot.settings.automerge
        )


def _given(paths: Iterable[str]) -> Iterator[PastVersion]:
    from autoupdate.commands.backtest import PastVersion

    files = list(map(Path, paths))
    has_namesakes = len({file.name for file in files}) < len(files)
    for file in files:
        yield PastVersion(str(file) if has_namesakes else file.name, file, typed_names(files[-1], file)[0])


def _replay(
    versions: Iterable[PastVersion], judging: Judging, show_values: bool, as_json: bool, has_automerge: bool = False
) -> None:
    from autoupdate.commands.backtest import Replay, Totals
    from autoupdate.report import backtest as report

    replay, totals = Replay(judging), Totals(has_automerge=has_automerge)
    printer = report.JsonSteps() if as_json else report.TextSteps()
    for number, version in enumerate(versions):
        is_private = version.is_private or bool(replay.base and replay.base.is_private)
        comparison = replay.step(version)
        if number:
            totals.add(comparison)
            printer.step(version.label, comparison, show_values and not is_private)
    printer.end(totals.outcomes, list(totals.settings()))
