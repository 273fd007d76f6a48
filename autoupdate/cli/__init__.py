"""The `autoupdate` command. Each module here parses, calls and prints; heavy imports wait until a command runs."""

from typing import Any

import click

from autoupdate.errors import Error, SetupError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, SetupError) else 1)


@click.group(cls=_Group)
def main() -> None:
    """Keep the datasets of a git repository current."""


from autoupdate.cli.diff import diff  # noqa: E402

main.add_command(diff)
