"""`add` and `remove`: opting a snapshot in and out."""

import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.commands.working_tree import inside_root, read_document, write_document
from autoupdate.snapshot.dependents import overlap, stages_in
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.edit import edit
from autoupdate.snapshot.fields import BLOCK_PLACES, block_place, without_block
from autoupdate.snapshot.outputs import inside
from autoupdate.snapshot.settings import Settings
from autoupdate.snapshot.source import source_of
from autoupdate.tables.kinds import SERVER_SCRIPTS, suffix
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import find_update, from_root

_CREDENTIAL = re.compile(r"(?i)(api|access|auth|secret)?[-_]?(key|token|secret|password|signature|sig)")


def add(
    checkout: Checkout, target: str | None, *, url: str | None, script: Path | None, manual: bool, name: str | None
) -> tuple[str, str]:
    """Returns the .dvc file and the update's name."""
    data = inside("add", from_root(checkout, target or _default_target(checkout, url, script))).removesuffix(".dvc")
    file = f"{data}.dvc"
    _refuse_stage_output(checkout, data)
    exists = inside_root(checkout, file).exists()
    if not exists and not (url or script or manual):
        raise SetupError(f"{file} does not exist. To create it, give a URL with its https://, --script or --manual.")
    if checkout.clone.run("check-ignore", "--", file, ok=(0, 1)):
        raise SetupError(f"git ignores {file}, so no run would see it. Choose another place with --to.")
    if checkout.clone.run("--literal-pathspecs", "ls-files", "--", data):
        raise SetupError(
            f"git tracks {data}. Run `git rm -r --cached {data}` first, or choose another place with --to."
        )
    document = read_document(checkout, file) if exists else Document(file, b"meta:\n")
    if place := block_place(document):
        raise SetupError(
            f"{document.where(*place)} is opted in already. Edit its block, or choose another place with --to."
        )
    if exists and url and not target:
        raise SetupError(
            f"{file} exists. To opt it in, run `autoupdate add {file} --url URL`; else choose a place with --to."
        )
    block: dict[str, Any] = {
        "name": " ".join((name or "").split()) or posixpath.basename(data).lstrip(".").partition(".")[0]
    }
    if url:
        block["url"] = _without_credentials(url)
    if script:
        block["script"] = posixpath.relpath(from_root(checkout, script), posixpath.dirname(file) or ".")
    if manual:
        block["manual"] = True
    place = _usual_place(checkout)
    document = edit(document, {place: block})
    if place == ("autoupdate",) and not exists:
        document = edit(document, {("meta",): {}})
    try:
        source_of(document, place, Settings.model_validate(block), checkout.tree)
        outputs = checkout.layout.outputs(document)
    except UpdateError as error:
        raise SetupError(f"{error} Nothing was changed; `add` takes --url, --script or --manual.") from None
    write_document(checkout, document)
    for output in outputs:
        _ignore(checkout, output.place)
    return file, block["name"]


def _default_target(checkout: Checkout, url: str | None, script: Path | None) -> Path:
    if script:
        return script.with_suffix(".csv")
    name = posixpath.basename(unquote(urlsplit(url or "").path))
    if "." not in name.strip(".") or suffix(name) in SERVER_SCRIPTS:
        raise SetupError(
            "the file's name and type are not known. Give them with --to, such as --to snapshots/fires.csv."
        )
    return Path("snapshots" if from_root(checkout, "here") == "here" else ".", name)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    values = [parts.password, *(value for key, value in parse_qsl(parts.query) if _CREDENTIAL.fullmatch(key))]
    if any(value and "${" not in value and (value == parts.password or len(value) >= 16) for value in values):
        raise SetupError(
            "the URL seems to hold a secret, which would be committed. Write '${NAME}' for it, in single quotes."
        )
    return url


def _refuse_stage_output(checkout: Checkout, data: str) -> None:
    for stage in stages_in(checkout.tree):
        if any(overlap(data, out) for out in stage.outs):
            raise SetupError(
                f"{data} is an output of the stage {stage.name}, which `dvc repro` owns. Add the raw input that the "
                "stage reads instead. If the stage only downloads, remove it from dvc.yaml and run "
                f"`autoupdate add --script ITS_SCRIPT --to {data}`."
            )


def _usual_place(checkout: Checkout) -> Place:
    """Under `meta`, unless this repository, which DVC then can't be reading, has its blocks at the top level."""
    sources = checkout.tree.read(file for update in checkout.updates if not update.errors for file in update.files)
    places = {block_place(Document(file, source)) for file, source in sources.items()} - {None}
    return BLOCK_PLACES[places == {("autoupdate",)} and not checkout.layout.uses_dvc]


def _ignore(checkout: Checkout, path: str) -> None:
    if checkout.clone.run("check-ignore", "--", path, ok=(0, 1)):
        return
    folder, name = posixpath.split(path)
    file = inside_root(checkout, posixpath.join(folder, ".gitignore"))
    file.parent.mkdir(parents=True, exist_ok=True)
    present = file.read_bytes() if file.exists() else b""
    entry = "/" + re.sub(r"([\[\]*?!#\\])", r"\\\1", name)
    with file.open("ab") as ignores:
        ignores.write(b"\n" * (present[-1:] not in (b"", b"\n")) + f"{entry}\n".encode())


def remove(checkout: Checkout, name: str) -> list[str]:
    """One file if `name` is a path, or else all of the update's. Pointers and data stay."""
    update, path = find_update(checkout, name), from_root(checkout, name)
    files = [file for file in update.files if file in (path, f"{path}.dvc")] or update.files
    documents = [document for file in files if block_place(document := read_document(checkout, file))]
    if not documents:
        raise SetupError(f"{path} has no block of its own. Narrow `also` in {update.files[0]} instead.")
    for document in [without_block(document) for document in documents]:
        write_document(checkout, document)
    return [document.path for document in documents]
