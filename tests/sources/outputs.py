"""Reads what a run stored, and the manual's examples."""

import csv
import io
import re
from pathlib import Path

import pyarrow.parquet

DOCS = Path(__file__).parents[2] / "docs"


def stored(repo, update):
    """The bytes that an update of one snapshot proposes."""
    assert update["outcome"] in ("proposed", "pending"), update["reasons"]
    (snapshot,) = update["snapshots"]
    md5 = snapshot["new"]["md5"]
    return (repo.store / "files/md5" / md5[:2] / md5[2:]).read_bytes()


def failure(update):
    assert update["outcome"] == "failed", update
    return " ".join(update["reasons"])


def add(repo, path, data=None, **block):
    """A snapshot whose update is named for its file, so that one run can try many."""
    repo.snapshot(path, data, name=path, push=False, **block)


def run(repo, *arguments, **options):
    repo.push()
    return repo.run("--push", *arguments, **options)


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))


def parquet_table(data):
    return pyarrow.parquet.read_table(io.BytesIO(data))


def example(page, changes):
    """The page's first .dvc file, with its addresses changed to ours."""
    text = re.search(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


def undocumented(page, section):
    text = (DOCS / page).read_text()
    return [name for name in section.model_fields if not re.search(rf"[`{{ ]{name}[`:]", text)]


def leftovers(repo):
    return [path.name for path in (repo.folder / "tmp").rglob("*")]
