"""The `.dvc` editor changes the intended values and nothing else. PyYAML's own loader is the judge."""

import copy
import difflib
import tarfile
from datetime import date

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from autoupdate.base.content import Pointer
from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot import fields
from autoupdate.snapshot.discover import discover
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.edit import REMOVE, edit, move_under
from autoupdate.snapshot.project import Project


def test_every_real_file_changes_only_in_our_values(repo, outside_data, monkeypatch):
    with tarfile.open(outside_data / "real-dvc-files.tar.gz") as archive:
        files = {m.name.removeprefix("./"): archive.extractfile(m).read() for m in archive if m.name.endswith(".dvc")}
    for path, source in files.items():
        repo.write(path, source if b"\nautoupdate:" in b"\n" + source else b"autoupdate:\n  name: All\n" + source)
    repo.write("autoupdate.toml", "[defaults]\nmanual = true\n")
    monkeypatch.setenv("AUTOUPDATE_NOW", "2030-01-08T00:00Z")
    tree, new = Tree(Git(repo.root), None), Pointer("1" * 32, 7)

    snapshots = [snapshot for update in discover(tree, Project(tree)) for snapshot in update.snapshots]

    assert len(snapshots) == len(files) == 159
    for snapshot in snapshots:
        before = Document(snapshot.file, files[snapshot.file])
        after = fields.apply(before, fields.new_version(before, snapshot, new, "", None))
        expected = yaml.safe_load(before.text)
        [out] = expected.setdefault("outs", [{"path": snapshot.file.split("/")[-1].removesuffix(".dvc")}])
        out |= {"md5": new.md5, "size": 7, "hash": "md5"}
        for part in (expected["meta"].get("origin"), expected["meta"].get("source")):
            if part and "date_accessed" in part:
                part["date_accessed"] = date(2030, 1, 8) if type(part["date_accessed"]) is date else "2030-01-08"
        assert yaml.safe_load(after.text) == expected, snapshot.file
        ours = ("md5:", "size:", "hash:", "date_accessed:", *(() if before.has("outs") else ("outs:", "path:")))
        for line in difflib.unified_diff(before.text.splitlines(), after.text.splitlines(), n=0):
            assert line.startswith(("---", "+++", "@@")) or line[1:].lstrip(" -").startswith(ours), snapshot.file


@pytest.mark.parametrize(
    ("before", "edits", "after"),
    [
        ("a: 'x'  # why\nb: \"y\"\n", {("a",): "it's", ("b",): "z"}, "a: 'it''s'  # why\nb: \"z\"\n"),
        ("a: &d 2020-01-01\nb: *d\n", {("a",): "2030-01-01"}, "a: 2030-01-01\nb: 2020-01-01\n"),
        ("a:\n  b: 1", {("c", 0, "d"): "no"}, "a:\n  b: 1\nc:\n- d: 'no'"),
        ("a: |-\n  old\n\n# next\nb: 1\n", {("a",): "x\ny"}, "a: |-\n  x\n  y\n\n# next\nb: 1\n"),
        (
            "é: ü\r\no:\r\n- md5:\r\n  path: x\r\n",
            {("o", 0, "md5"): "12e3", ("o", 0, "size"): 1},
            "é: ü\r\no:\r\n- md5: '12e3'\r\n  size: 1\r\n  path: x\r\n",
        ),
        ("o:\n- a: 1\n  b: 2 # kept\n  c: 3\n", {("o", 0, "a"): REMOVE, ("o", 0, "c"): REMOVE}, "o:\n- b: 2 # kept\n"),
    ],
)
def test_layout_stays(before, edits, after):
    assert edit(Document("f", before.encode()), edits).source == after.encode()


def test_a_moved_block_keeps_its_comments():
    moved = move_under(Document("f", b"autoupdate:\n  # Why\n  name: X # This\nmeta:\n  a: 1\n"), "autoupdate", "meta")
    assert moved.text == "meta:\n  a: 1\n  autoupdate:\n    # Why\n    name: X # This\n"


keys = st.sampled_from(["md5", "size", "path", "meta", "a b", "ключ"])
texts = st.text("ab 1e:#'\"-\n[,é😀*", max_size=8) | st.sampled_from(["no", "null", "0123", "1e5", "2020-01-01", "~"])
values = st.recursive(
    texts | st.integers(0, 99),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
styles = st.fixed_dictionaries(
    {
        "default_flow_style": st.sampled_from([False, True, None]),
        "default_style": st.sampled_from([None, None, "'", '"', "|", ">"]),
        "indent": st.sampled_from([2, 4]),
        "width": st.sampled_from([20, 200]),
        "line_break": st.sampled_from(["\n", "\r\n"]),
        "explicit_start": st.booleans(),
    }
)


def unshared(value):
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return [unshared(item) for item in value] if isinstance(value, list) else value


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(keys, values, min_size=1),
    styles,
    st.lists(keys, min_size=1, max_size=3),
    values | st.just(REMOVE),
    st.booleans(),
)
def test_any_edit_parses_and_differs_only_as_intended(data, style, place, value, alias):
    if alias:
        data["twin"] = next(iter(data.values()))  # PyYAML writes a shared collection as an anchor and an alias.
    source = yaml.safe_dump(data, allow_unicode=True, **style)
    parent = expected = unshared(yaml.safe_load(source))
    for key in place[:-1]:
        if not isinstance(parent.get(key), dict) and value is not REMOVE:
            parent[key] = {}
        parent = parent[key] if isinstance(parent.get(key), dict) else {}
    if value is REMOVE:
        parent.pop(place[-1], None)
    else:
        parent[place[-1]] = copy.deepcopy(value)
    assert yaml.safe_load(edit(Document("f", source.encode()), {tuple(place): value}).source) == expected
