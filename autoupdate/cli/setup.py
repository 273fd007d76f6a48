"""`init`, `add`, `remove`, `validate` and `schema`."""

import sys
from pathlib import Path

import click

from autoupdate.cli.shared import counted, name_argument, say_edited


@click.command()
@click.option(
    "--store", metavar="URL", help="s3://BUCKET/PREFIX, r2://BUCKET/PREFIX or a folder. Default: DVC's remote."
)
@click.option("--endpoint", metavar="URL", help="The store's S3 endpoint, unless it is on AWS.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflows get autoupdate from.")
def init(store: str | None, endpoint: str | None, action: str | None) -> None:
    """Set up the store and both workflows. Nothing is overwritten.

    \b
    Example:
      autoupdate init --store r2://datasets --endpoint https://ACCOUNT_ID.r2.cloudflarestorage.com
    """
    from autoupdate.commands.init import init as set_up
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        report = set_up(checkout, store, endpoint, action)
    steps = [f"  {number}. {step}" for number, step in enumerate(report.to_do, 1)]
    click.echo("\n".join([*report.done, "", "Still to do:", *steps]))


@click.command()
@click.argument("what", required=False, metavar="[URL|FILE.dvc]")
@click.option(
    "--script", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A script that writes the data."
)
@click.option("--url", metavar="URL", help="The source of an existing .dvc file.")
@click.option("--manual", is_flag=True, help="The data arrives through `autoupdate put`.")
@click.option("--to", metavar="PATH", help="The data's place. Default: in snapshots/, or a .csv beside the script.")
@click.option(
    "--name", metavar="NAME", help="The update; snapshots that share one share a PR. Default: the file's name."
)
def add(what: str | None, script: Path | None, url: str | None, manual: bool, to: str | None, name: str | None) -> None:
    """Create a snapshot, or opt an existing one in.

    \b
    Example:
      autoupdate add https://example.org/fires.csv --name Wildfires
      autoupdate add --script snapshots/prices.py --to snapshots/prices.json
      autoupdate add data/raw.csv.dvc --url https://example.org/raw.csv
    """
    import shlex

    from autoupdate.commands.add import add as opt_in
    from autoupdate.workspace.checkout import open_checkout

    urls, paths = ([what, url], [to]) if what and "://" in what else ([url], [what, to])
    if sum(map(bool, [*urls, script, manual])) > 1 or sum(map(bool, paths)) > 1 or not any([*urls, script, *paths]):
        raise click.UsageError("Give one source (a URL, --script or --manual) and at most one place.")
    with open_checkout() as checkout:
        source = next(filter(None, urls), None)
        file, name = opt_in(
            checkout, next(filter(None, paths), None), url=source, script=script, manual=manual, name=name
        )
    call = f"put {shlex.quote(file)} FILE" if manual else f"run {shlex.quote(name)}"
    click.echo(f"Added {file} to the update {name}. Try `autoupdate {call} --dry-run`, then commit.")


@click.command()
@name_argument
def remove(name: str) -> None:
    """Opt a snapshot, or a whole update, out. Its pointer and data stay.

    \b
    Example:
      autoupdate remove snapshots/fires.csv.dvc
    """
    from autoupdate.commands.add import remove as opt_out
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        say_edited(opt_out(checkout, name))


@click.command()
@click.option("--fix", is_flag=True, help="Move top-level blocks, which DVC rejects, under `meta`.")
@click.option("--online", is_flag=True, help="Also try the store and the token's rights.")
def validate(fix: bool, online: bool) -> None:
    """Find what would fail tonight, without fetching anything.

    \b
    Example:
      autoupdate validate --online
    """
    from autoupdate.commands import validate as checks
    from autoupdate.report import console
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        if online:
            from autoupdate.commands import keeping, validate_online

            found = [*checks.offline(checkout, fix, keeping.is_private_repository(checkout))]
            found += validate_online.online(checkout)
        else:
            found = [*checks.offline(checkout, fix, None)]
        count = len(checkout.updates)
    problems, styles = dict.fromkeys(found), {"error": "red", "warning": "yellow"}
    errors = sum(problem.level == "error" for problem in problems)
    lines = [console.line(f"{problem.level}: {problem.message}", styles.get(problem.level, "")) for problem in problems]
    console.show(*lines, console.line(f"{counted(count, 'update')}, {counted(errors, 'error')}."))
    sys.exit(bool(errors))


@click.command()
@click.option("--toml", is_flag=True, help="For autoupdate.toml instead of .dvc files.")
def schema(toml: bool) -> None:
    """Print a JSON Schema, for completion and checks in an editor.

    \b
    Example:
      autoupdate schema > dvc.schema.json
    """
    import json

    from autoupdate.snapshot.json_schema import dvc_file_schema, toml_schema

    click.echo(json.dumps(toml_schema() if toml else dvc_file_schema(), indent=2))
