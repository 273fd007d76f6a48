"""`add` and `remove`."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoupdate.base.errors import Error
from autoupdate.cli.reading_options import reading_options
from autoupdate.cli.shared import name_argument, say, say_edited

if TYPE_CHECKING:
    from autoupdate.commands.add import Added, Addition
    from autoupdate.workspace.checkout import Checkout

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ADDRESS = re.compile(r"(?:(?P<path>(?:(?!://).)+?)=)?(?P<url>(?:[a-zA-Z][a-zA-Z0-9]*://|\$\{).*)")


@click.command()
@click.argument("items", nargs=-1, metavar="[URL|PATH|PATH=URL]...")
@click.option("--url", metavar="URL", help="The source of the PATH, which may be a .dvc file or a file in git.")
@click.option("--script", type=_FILE, help="A script that writes the data.")
@click.option("--manual", is_flag=True, help="The data arrives through `autoupdate put`.")
@click.option("--to", metavar="PATH", help="The data's place, or a folder/ for it. Default: snapshots/.")
@click.option("--name", metavar="NAME", help="The update. Snapshots with one name share a pull request.")
@click.option(
    "--in", "keep_in", type=click.Choice(["git", "store"]), help="Where to keep the data. Default: the store, if any."
)
@click.option("--public/--private", default=None, help="Say whether anyone may read the data (`is_public`).")
@click.option("--fetch", is_flag=True, help="Fetch, check and store the first versions now, with no pull request.")
@click.option("--link", metavar="REGEX", help="The address is a page. Follow its latest link that matches.")
@click.option("--extract", metavar="GLOB", help="The download is an archive. Keep this one file of it.")
@click.option("--arcgis", is_flag=True, help="The address is an ArcGIS layer, to be fetched page by page.")
@click.option("--ca-file", type=_FILE, help="Trust the certificates in this file, which you commit, for this source.")
@click.option("--fingerprint", metavar="SHA256", help="Trust the one certificate that has this fingerprint.")
@reading_options
def add(items: tuple[str, ...], to: str | None, fetch: bool, **options: Any) -> None:
    """Create snapshots, or adopt files that git or DVC tracks already.

    Each becomes an update named after its file, unless --name groups them. An address may be
    http(s)://, ftp://, s3:// or r2://, and may hold {year}, {month} and {day}. Given a page or an archive,
    this shows what is there and the line that adds it.

    \b
    Example:
      autoupdate add https://example.org/fires.csv --name Wildfires
      autoupdate add https://example.org/a.csv https://example.org/b.json --fetch
      autoupdate add data/raw.csv --url https://example.org/raw.csv
      autoupdate add --script snapshots/prices.py --to snapshots/prices.json
    """
    from autoupdate.commands.add import Choices
    from autoupdate.commands.add import add as opt_in
    from autoupdate.workspace.checkout import open_checkout

    choices = Choices(options.pop("name"), options.pop("keep_in"), options.pop("public"))
    with open_checkout() as checkout:
        requests = _requests(checkout, items, to, **options)
        added = opt_in(checkout, requests, choices)
    for request, each in zip(requests, added, strict=True):
        place = "in git" if each.snapshots[0].in_git else "in the store"
        say(f"Added {each.document.path} to the update {each.name}. Its data is kept {place}.")
        if request.note:
            say(request.note)
    if fetch:
        sys.exit(_fetch(added))
    say(f"Try `autoupdate {_trial(added)} --dry-run`, then commit.")


def _trial(added: Sequence[Added]) -> str:
    if added[0].snapshots[0].source.kind == "manual":
        return f"put {shlex.quote(added[0].document.path)} FILE"
    names = {each.name for each in added}
    return f"run {shlex.quote(names.pop())}" if len(names) == 1 else "run"


def _requests(
    checkout: Checkout,
    items: Sequence[str],
    to: str | None,
    *,
    url: str | None,
    script: Path | None,
    manual: bool,
    arcgis: bool,
    **settings: Any,
) -> list[Addition]:
    from autoupdate.commands.add import Addition
    from autoupdate.commands.source_guess import SourceAddress, is_folder, request_for

    addresses = [found for item in items if (found := _ADDRESS.fullmatch(item))]
    paths = [item for item in items if not _ADDRESS.fullmatch(item)]
    if sum(map(bool, [addresses, url, script, manual])) > 1:
        raise click.UsageError("Give one kind of source: addresses, --url, --script or --manual.")
    if url and len(paths) > 1:
        raise click.UsageError("--url is the source of one file. Write PATH=URL for each of several.")
    if to and (paths or any(address["path"] for address in addresses)):
        raise click.UsageError("Give the data's place once: as PATH, or with --to.")
    if to and len(addresses) > 1 and not is_folder(to):
        raise click.UsageError("With several addresses, --to is a folder. End it with a slash.")
    block = _given({"manual": manual, **_block(**settings)})
    if not (url or addresses) and (arcgis or block.keys() & {"link", "tls"}):
        raise click.UsageError("--link, --arcgis, --ca-file and --fingerprint go with an address.")
    sources = [(found["url"], found["path"]) for found in addresses]
    if url:
        sources, paths = [(url, next(iter(paths), None))], []
    flags = _flags_typed()
    requests = [request_for(checkout, SourceAddress(each, block, path, to, arcgis, flags)) for each, path in sources]
    requests += [Addition(path, block, script, adopts=True) for path in paths]
    if requests:
        return requests
    if to:
        return [Addition(to, block, script)]
    if script:
        return [Addition(script.with_suffix(".csv"), block, script)]
    raise click.UsageError("Give an address, a file or --script.")


def _block(ca_file: Path | None, fingerprint: str | None, **settings: Any) -> dict[str, Any]:
    return {**settings, "tls": _given({"ca_file": ca_file, "fingerprint": fingerprint})}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _flags_typed() -> list[str]:
    """The options of this call, other than the address."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        value = context.params.get(option.name or "")
        if not isinstance(option, click.Option) or option.name == "url" or value is None:
            continue
        if not option.is_flag:
            words += [option.opts[0], str(value)]
        else:
            words += option.opts if value else option.secondary_opts
    return words


def _fetch(added: Sequence[Added]) -> bool:
    """Returns whether some first version could not be kept."""
    import tempfile

    from autoupdate.commands.first_versions import keep
    from autoupdate.model.options import Options
    from autoupdate.run.pipeline import run
    from autoupdate.workspace.checkout import open_checkout

    snapshots = [snapshot for each in added for snapshot in each.snapshots]
    wanted = {s.key: s.settings.name for s in snapshots if not s.pointer and s.source.kind != "manual"}
    missed = dict(wanted)
    with tempfile.TemporaryDirectory(prefix="autoupdate-first-") as folder:
        options = Options(names=tuple(set(wanted.values())), dry_run=True, keep_in=Path(folder))
        results = run(options) if wanted else []
        with open_checkout() as checkout:
            for result in results:
                for key in [key for key, name in wanted.items() if name == result.update.name]:
                    try:
                        say(f"{key}: {keep(checkout, result, key)}.")
                        del missed[key]
                    except Error as error:
                        say(f"error: {key} has no first version yet. {error}", error=True)
    say("Commit these files." + (" The next run proposes the versions that are missing." if missed else ""))
    return bool(missed)


@click.command()
@name_argument
def remove(name: str) -> None:
    """Opt a snapshot, or a whole update, out. Its pointer and its data stay.

    \b
    Example:
      autoupdate remove snapshots/fires.csv.dvc
    """
    from autoupdate.commands.add import remove as opt_out
    from autoupdate.workspace.checkout import open_checkout

    with open_checkout() as checkout:
        say_edited(opt_out(checkout, name))
