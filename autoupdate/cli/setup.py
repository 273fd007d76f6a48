"""`init`, `move`, `validate` and `schema`."""

import sys

import click

from autoupdate.cli.shared import complete_name, counted, say


@click.command()
@click.option("--store", metavar="URL", help="s3://BUCKET/PREFIX, r2://BUCKET/PREFIX or a folder, for large data.")
@click.option("--endpoint", metavar="URL", help="The store's S3 endpoint, unless it is on AWS. Default: R2_ENDPOINT.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflows get autoupdate from.")
def init(store: str | None, endpoint: str | None, action: str | None) -> None:
    """Write the two workflows, and choose where data is kept. Nothing is overwritten.

    Without --store, data goes to DVC's default remote if there is one, and is otherwise kept in git.

    \b
    Example:
      autoupdate init
      autoupdate init --store r2://datasets --endpoint https://ACCOUNT_ID.r2.cloudflarestorage.com
    """
    from autoupdate.commands.init import init as set_up
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        report = set_up(checkout, store, endpoint, action)
    steps = [f"  {number}. {step}" for number, step in enumerate(report.to_do, 1)]
    click.echo("\n".join([*report.done, "", "Still to do:", *steps]))


@click.command()
@click.argument("snapshots", nargs=-1, required=True, metavar="SNAPSHOT...", shell_complete=complete_name)
@click.option("--to", required=True, type=click.Choice(["git", "store"]), help="Where the data is kept from now on.")
def move(snapshots: tuple[str, ...], to: str) -> None:
    """Move a snapshot's data from git to the store, or back.

    Its past versions stay where they are, and `log`, `diff`, `pull` and `restore` still read them.

    \b
    Example:
      autoupdate move snapshots/fires.csv --to store
    """
    from autoupdate.commands import keeping
    from autoupdate.workspace.checkout import open_checkout
    from autoupdate.workspace.lookup import find_snapshots

    place = "git" if to == "git" else "the store"
    with open_checkout() as checkout:
        found = {snapshot.key: snapshot for name in snapshots for snapshot in find_snapshots(checkout, name)}
        for snapshot in found.values():
            if keeping.move(checkout, snapshot, to):
                say(f"Moved {snapshot.path} to {place}. Commit all the changes for it to take effect.")
            else:
                say(f"{snapshot.path} is kept in {place} already.")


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
