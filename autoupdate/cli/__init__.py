"""The `autoupdate` command. Each module here parses, calls and prints; heavy imports wait until a command runs."""

import io
import os
import signal
import sys
from typing import Any

import click

from autoupdate.base.errors import Error, SetupError
from autoupdate.base.garbage import collect_garbage_rarely
from autoupdate.cli import add, backtest, diff, review, run, setup, show_log, timing, versions

_INTERRUPTED = 130


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        collect_garbage_rarely()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled job cleans up as after Ctrl-C.
        if isinstance(sys.stdout, io.TextIOWrapper):  # Not every encoding has every character of a name.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. The next run picks up from here.", err=True)
            sys.stdout.flush()
            os._exit(_INTERRUPTED)  # Downloads under way would otherwise be waited for.
        except BrokenPipeError:
            raise
        except (Error, OSError) as error:
            from autoupdate.base.escape import plain
            from autoupdate.base.redact import redact

            message = str(error) if isinstance(error, Error) else redact(str(error))
            click.echo(plain(f"error: {message}"), err=True)
            ctx.exit(2 if isinstance(error, SetupError) else 1)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="snapshot-autoupdate")
def main() -> None:
    """Keep the datasets of a git repository current.

    \b
    Example:
      autoupdate add https://example.org/fires.csv
      autoupdate run --dry-run
    """


for _module in (add, backtest, diff, review, run, setup, show_log, timing, versions):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            main.add_command(_command)
