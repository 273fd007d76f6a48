import pytest

from autoupdate.tables.read import files_in, read
from autoupdate.tables.rules import Reading, Rules
from autoupdate.tables.scratch import Scratch
from tests.compare.conftest import diff, save  # noqa: F401


@pytest.fixture
def tables(save):  # noqa: F811
    """Reads a file's tables, each as its columns and then its rows, by name."""

    def run(content, name="data.csv", **settings):
        with Scratch() as scratch:
            files = files_in(save(content), name, Rules(read=Reading(**settings)), scratch)
            found = [table for file in files.values() for table in read(file).tables]
            return {table.name: [list(table.columns), *map(list, table.rows())] for table in found}

    return run
