import itertools

import pytest

from autoupdate.checks.check import Judging, Policy
from autoupdate.checks.verdict import assess
from autoupdate.compare import relations
from autoupdate.compare.sameness import same
from autoupdate.compare.wanted import Wanted
from autoupdate.tables.rules import Rules


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or (for a dict) a folder, under a name that tells nothing, as in the store."""
    numbers = itertools.count()

    def write(content, path=None):
        path = path or tmp_path / f"object{next(numbers)}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            path.mkdir()
            for name, member in content.items():
                write(member, path / name)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def diff(save):
    """Compares two contents, and checks on the way that `same` agrees."""

    def run(old, new, name="data.csv", *, profile=False, allowed=(), fatal=(), **settings):
        limits = {key: settings.pop(key) for key in list(settings) if key.startswith("max_")}
        policy = Policy(dict.fromkeys(allowed, "allow") | dict.fromkeys(fatal, "fail"), limits)
        rules = Rules(allow_unreadable="unchecked" in allowed, **settings)
        before, after = None if old is None else save(old), save(new)
        comparison = assess(before, after, name, Judging(rules, policy), Wanted(profile=profile))
        if before:
            assert same(before, after, name, rules) == same(after, before, name, rules) == comparison.same
        return comparison

    return run


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Runs a test again with its tables taking the path of large ones."""
    if request.param == "large":
        monkeypatch.setattr(relations, "SMALL_BYTES", 0)
