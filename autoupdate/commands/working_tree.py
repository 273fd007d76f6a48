"""Reads and writes the user's `.dvc` files, and the data beside them."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from autoupdate.base.content import Content
from autoupdate.base.disk import copy
from autoupdate.base.errors import SetupError
from autoupdate.snapshot.document import Document
from autoupdate.workspace.checkout import Checkout


def inside_root(checkout: Checkout, path: str) -> Path:
    root = checkout.clone.root.resolve()
    if not (root / path).parent.resolve().is_relative_to(root):
        raise SetupError(f"{path} is outside the repository, or a symlink leads it there. Use a path inside.")
    return root / path


def read_document(checkout: Checkout, path: str) -> Document:
    file = inside_root(checkout, path)
    if not file.is_file() or file.is_symlink():
        raise SetupError(f"{path} is not a file. Check the path.")
    return Document(path, file.read_bytes())


def write_document(checkout: Checkout, document: Document) -> None:
    """All at once, so that a full disk can't leave half a file."""
    file = inside_root(checkout, document.path)
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    try:
        partial.write_bytes(document.source)
        if file.exists():
            shutil.copymode(file, partial)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def write_data(content: Content, target: Path) -> None:
    """All at once, too."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".autoupdate-") as folder:
        copy(content.path, Path(folder, "new"))
        if target.is_dir() or content.path.is_dir():
            with suppress(FileNotFoundError):
                target.rename(Path(folder, "old"))
        Path(folder, "new").replace(target)
