"""Discovery, and settings as people write them."""

import json

import pytest
import yaml

from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.dependents import dependents
from autoupdate.snapshot.discover import discover
from autoupdate.snapshot.project import Project
from autoupdate.snapshot.settings import Settings
from tests.support.repo import md5, table

OUTS = "outs:\n- md5: {md5}\n  size: {size}\n  hash: md5\n  path: {name}.csv\n"
SPELLINGS = {
    "bom": "\ufeffmeta:\n  autoupdate:\n    name: bom\n    url: URL\n" + OUTS,
    "crlf": ("# Comment\nmeta:\n  autoupdate:\n    name: crlf\n    url: URL\n" + OUTS).replace("\n", "\r\n"),
    "flow": '{{meta: {{autoupdate: {{name: flow, url: "URL"}}}}, outs: [{{md5: {md5}, size: {size}, hash: md5, path: flow.csv}}]}}',
    "anchors": "meta:\n  common: &common\n    url: URL\n  autoupdate:\n    <<: *common\n    name: anchors\n" + OUTS,
    "loose": "---\nmeta:\n  autoupdate:\n    name: loose\n    frequency: Weekly\n    timezone: europe/berlin\n    key: id\n"
    "    labels: data\n    reviewers:\n    automerge: no\n    checks: {{max_row_loss: 25 %, schema: Allow}}\n    url: URL\n"
    + OUTS,
    "2024": "meta:\n  autoupdate:\n    name: 2024\n    url: URL\n" + OUTS,
    "данные 数据": "meta:\n  autoupdate:\n    name: данные 数据\n    url: URL\n" + OUTS,
}


def test_real_world_spellings_give_the_same_edit(repo, publisher):
    url, old = publisher.publish("d.csv", table(2)), repo.put_object(table(1))
    for name, text in SPELLINGS.items():
        repo.write(f"my data/{name}.csv.dvc", text.format(name=name, **old).replace("URL", url))
    repo.push()
    run = repo.nightly()
    assert run.outcomes == dict.fromkeys(SPELLINGS, "proposed")
    repo.fetch()
    for name, update in run.items():
        path = f"my data/{name}.csv.dvc"
        expected = repo.read(path).replace(md5(table(1)), md5(table(2)))
        with repo.on_branch(update["branch"]):
            assert repo.read(path) == expected
    assert set(repo.nightly().outcomes.values()) == {"pending"}


def test_an_md5_that_looks_like_a_number_is_read_as_text_and_written_in_quotes(repo, publisher):
    assert md5("240610708") == "0e462097431906509019562988736854"
    repo.write("d.bin.dvc", f"meta:\n  autoupdate: {{name: D, url: '{publisher.publish('d', '240610708')}'}}\n")
    repo.push()
    repo.nightly()
    repo.merge_branch()
    repo.dvc("pull")
    assert repo.read("d.bin") == "240610708"
    repo.replace("d.bin.dvc", f"'{md5('240610708')}'", md5("240610708"))
    assert repo.run("--dry-run").outcome == "unchanged"


BLOCK = "meta:\n  autoupdate:\n    name: {}\n    url: http://127.0.0.1:9/d.csv\n"
MISTAKES = {
    "typo": (BLOCK + "    frequncy: daily\n", ":5: unknown key `frequncy`. Did you mean `frequency`?"),
    "nested": (
        BLOCK + "    checks:\n      max_rows_loss: 5%\n",
        ":6: unknown key `checks.max_rows_loss`. Did you mean `max_row_loss`?",
    ),
    "section": (BLOCK + "    sheet: Data\n", ":5: unknown key `sheet`. Did you mean `read.sheet`?"),
    "indented": (BLOCK + "    checks:\n      paused: true\n", "Did you mean `paused`, less indented?"),
    "foreign": (BLOCK + "    owner: me\n", ":5: unknown key `owner`. Remove it"),
    "share": (BLOCK + "    checks:\n      max_row_loss: 10\n", ":6: `checks.max_row_loss`: 10 is ambiguous"),
    "cron": (BLOCK + "    cron: 0 0 31 2 *\n", ":5: `cron`"),
    "never": (BLOCK + "    cron: 0 0 */20 * 1L\n", "no such day"),
    "also": (BLOCK + "    also: 'parts\\'\n", "Correct the pattern"),
    "zone": (BLOCK + "    timezone: Europe/Berln\n", "such as Europe/Berlin"),
    "timings": (BLOCK + "    cron: 0 0 * * *\n    frequency: daily\n", "Keep one"),
    "sources": (BLOCK + "    command: x\n", "Keep one source"),
    "append": (BLOCK + "    mode: append\n", "needs `key`"),
    "twice": (BLOCK + "    url: x\n", ":5: `url` appears twice"),
    "tab": (BLOCK + "\tpaused: true\n", ":5: not valid YAML"),
    "script": ("meta:\n  autoupdate:\n    name: {}\n    script: gone.py\n", ":4: the script gone.py is missing"),
    "sourceless": ("meta:\n  autoupdate:\n    name: {}\n", ":2: no source"),
    "escape": (BLOCK + "outs:\n- path: ../x.csv\n", ":6: '../x.csv' is outside the repository"),
    "absolute": (BLOCK + "wdir: /etc\n", "outside the repository"),
    "gitdir": (BLOCK + "outs:\n- path: .git/config\n", "outside the repository"),
    "md5": (BLOCK + "outs:\n- md5: ../../x\n  path: m.csv\n", ":6: not an MD5"),
    "unpushed": (BLOCK + "outs:\n- path: u.csv\n  push: false\n", ":7: with `push: false`"),
    "public": (BLOCK + "  is_public: maybe\n", ":5: `is_public` must be true or false"),
    "both": (BLOCK + "autoupdate:\n  name: other\n", "two `autoupdate` blocks"),
    "misplaced": ("meta:\n  origin:\n    autoupdate:\n      name: {}\n", ":3: move the `autoupdate` block"),
    "stray": ("meta:\n  origin:\n    autoupdate:\n    name: {}\n", ":3: move the `autoupdate` block"),
    "plural": (BLOCK.replace("autoupdate", "autoupdates"), ":2: write `autoupdate` for `autoupdates`"),
    "snake": (BLOCK.replace("autoupdate", "Auto_Update"), ":2: write `autoupdate` for `Auto_Update`"),
    "parent": (BLOCK.replace("meta", "mta"), ":2: move the `autoupdate` block"),
    "latin": (BLOCK + "# caf\udce9\n", ":5: not UTF-8"),
}


def test_each_mistake_fails_its_own_update_with_file_and_line(repo, publisher):
    for name, (text, _) in MISTAKES.items():
        repo.write(f"{name}.csv.dvc", text.format(name).encode(errors="surrogateescape"))
    repo.write("mentions.csv.dvc", "# No autoupdate here.\nouts:\n- path: mentions.csv\n")
    repo.snapshot(url=publisher.publish("d.csv", table()))
    run = repo.run(status=1)
    assert run.pop("D")["outcome"] == "proposed" and set(run) == set(MISTAKES)
    for name, (_, words) in MISTAKES.items():
        [reason] = run[name]["reasons"]
        assert reason.startswith(f"{name}.csv.dvc:") and words in reason, reason
    assert repo.cli("validate", status=1).stdout.count("error: ") == len(MISTAKES)


def test_clashes_name_both_files(repo):
    settings = [
        ("a", "Two words", {}),
        ("b", "two-words", {}),
        ("c", "C", {"frequency": "daily"}),
        ("d", "C", {"cron": "0 1 * * *"}),
    ]
    for path, name, more in settings:
        repo.snapshot(f"{path}.csv", name=name, manual=True, **more)
    run = repo.run(status=1)
    assert set(run.outcomes.values()) == {"failed"}
    for name, files in (("Two words", "ab"), ("two-words", "ab"), ("C", "cd")):
        assert all(f"{file}.csv.dvc" in run[name]["reasons"][0] for file in files)


@pytest.mark.parametrize(("word", "action"), [("yes", "hold"), ("On", "hold"), ("no", "allow"), ("fail", "fail")])
def test_a_check_takes_the_same_words_as_a_flag(word, action):
    assert Settings.model_validate({"name": "D", "checks": {"schema": word}}).checks.action("schema") == action


def test_a_block_wins_over_its_update_which_wins_over_the_defaults(repo):
    toml = '\ufeffexclude = "old/**"\n[defaults]\nfrequency = "yearly"\n[updates.B]\ncron = "0 1 * * *"\n[updates.C]\ncron = "0 1 * * *"\n'
    repo.write("autoupdate.toml", toml)
    repo.write(".dvcignore", "ignored/\n")
    for path, name, more in (
        ("a", "A", {}),
        ("b", "B", {}),
        ("c", "C", {"frequency": "hourly"}),
        ("old/x", "X", {}),
        ("ignored/y", "Y", {}),
    ):
        repo.snapshot(f"{path}.csv", name=name, command="true", push=False, **more)
    updates = json.loads(repo.cli("list", "--json").stdout)["updates"]
    assert {update["name"]: update["schedule"] for update in updates} == {
        "A": "yearly",
        "B": "0 1 * * *",
        "C": "hourly",
    }

    repo.write("autoupdate.toml", toml + "pased = true\n")
    assert "autoupdate.toml:8: unknown key `pased`" in repo.cli("list", status=1).stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[store]\nurl = s3://x\n", "line 2"),
        ('\n[store]\nuri = "x"\n', "autoupdate.toml:3: unknown key `store.uri`. Did you mean `url`?"),
        ('[defaults]\ntimeout = "long"\n', "autoupdate.toml:2: `timeout`"),
    ],
)
def test_a_mistake_in_the_project_file_stops_the_call(repo, text, words):
    repo.write("autoupdate.toml", text)
    assert words in repo.cli("run", "--dry-run", status=2).stderr


def test_yaml_past_a_limit_is_refused_under_a_memory_cap(repo):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    files = {"BYTES": "# " + "x" * (5 << 20), "DEPTH": "deep: " + "[" * 500 + "]" * 500, "NODES": bomb}
    for name, text in files.items():
        repo.write(f"{name}.dvc", BLOCK.format(name) + text)
    repo.write("cycle.dvc", BLOCK.format("cycle") + "a: &a [*a]\n")
    done = repo.call("bash", "-c", "ulimit -d 300000; exec autoupdate validate", status=1)
    assert (
        all(f"AUTOUPDATE_MAX_YAML_{name}" in done.stdout for name in files) and "names no earlier anchor" in done.stdout
    )


def test_a_symlink_in_the_repository_leads_no_write_outside(repo):
    outside = repo.folder / "outside"
    outside.mkdir()
    (outside / "d.csv").write_text("precious")
    (repo.root / "link").symlink_to(outside)
    repo.snapshot(data=table(), command="true", push=False)
    repo.write("d.csv.dvc", repo.read("d.csv.dvc") + "wdir: link\n")
    repo.push()
    assert "outside the repository" in repo.run(status=1).reason
    assert "outside the repository" in repo.cli("pull", "--force", status=1).stderr
    assert (outside / "d.csv").read_text() == "precious"


NAMES = [
    "Women's health",
    "Prices, monthly",
    "Survey #2",
    "COVID: cases",
    'The "big" one',
    "Côte d'Ivoire",
    "数据",
    "a}b",
]
BREAKS = {
    "after": lambda text: (text + "\tbad: [\n").encode(),
    "before": lambda text: ("title: a: b\n" + text).encode(),
    "key's colon": lambda text: text.replace("autoupdate:", "autoupdate").encode(),
    "open quote": lambda text: text.replace("name: ", "name: '\"").encode(),
    "conflict": lambda text: text.replace("meta:", "<<<<<<< HEAD\nmeta:").encode(),
    "utf-16": lambda text: (text + "\n").encode("utf-16"),
    "latin-1": lambda text: text.encode() + b"# caf\xe9\n",
}


@pytest.mark.parametrize("style", [False, True], ids=["block", "flow"])
@pytest.mark.parametrize("kind", BREAKS)
def test_a_file_that_cannot_be_parsed_fails_its_group_and_no_other(repo, kind, style):
    for number, name in enumerate([*NAMES, "Prices", "Survey"]):
        document = {"meta": {"autoupdate": {"name": name, "manual": True}, "source": {"name": "Someone"}}}
        text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=style)
        repo.write(f"{number}-whole.csv.dvc", text)
        if name in NAMES:
            repo.write(f"{number}-broken.csv.dvc", BREAKS[kind](text))
    tree = Tree(Git(repo.root), None)
    failed = {update.name: bool(update.errors) for update in discover(tree, Project(tree))}
    assert failed == dict.fromkeys(NAMES, True) | {"Prices": False, "Survey": False}


def test_a_file_whose_name_is_lost_fails_the_group_that_it_was_in(repo, publisher):
    for path in ("a.csv", "b.csv"):
        repo.snapshot(path, name="Women's health", url=publisher.publish(path, table()))
    repo.write("b.csv.dvc", "meta:\n  autoupdate: [\n")
    repo.push()
    assert repo.run("--push", status=1).outcomes == {"Women's health": "failed"}


def test_a_lone_broken_file_withdraws_nothing(hosted, publisher):
    hosted.snapshot(name="Women's health, #1", url=publisher.publish("d.csv", table()))
    hosted.nightly()
    hosted.replace("d.csv.dvc", "name: ", "name: [")
    hosted.push()
    assert set(hosted.nightly(status=1).outcomes.values()) == {"failed"} and len(hosted.pulls()) == 1


def test_privacy_follows_a_chain_of_inputs(repo):
    repo.write("autoupdate.toml", f"[store]\nprivate_url = '{repo.store}'\n")
    repo.snapshot("secret.csv", "id,v\n1,salary\n", name="secret", manual=True, meta={"is_public": False}, push=False)
    repo.snapshot("open.csv", "id,v\n1,rainfall\n", name="open", manual=True, meta={"is_public": True}, push=False)
    chain = {"a": "b", "b": "secret", "harmless": "open", "loop": "a"}
    for name, read in chain.items():
        inputs = [f"{read}.csv", "loop.csv"] if name == "b" else [f"{read}.csv"]
        command = f"cat {read}.csv; exit 1"
        repo.snapshot(f"{name}.csv", "id,v\n1,salary\n", name=name, command=command, inputs=inputs, push=False)
    repo.replace("a.csv.dvc", "meta:\n", "meta:\n  is_public: true\n")
    repo.push()
    output = repo.runner().cli("run", "--push", status=1).output
    assert "rainfall" in output and "salary" not in output


@pytest.mark.parametrize(
    ("path", "text", "is_reader"),
    [
        ("report.py", "load('d.csv')", True),
        ("report.py", "load('d.csv', version='2024-01-01')", True),
        ("report.py", "load('d.csv', version='2023-01-01')", False),
        ("report.py", "Path('s') / '2019-05-05' / 'd.csv'", False),
        ("report.py", "VERSION = '2023-01-01'\nload(f's/{VERSION}/d.csv')", False),
        ("report.py", "load('s/2023-01-01/d.csv')\nload('s/2024-01-01/d.csv')", True),
        ("steps/2023-01-01/clean.py", "load_snapshot('d.csv')", False),
        ("steps/2024-01-01/clean.py", "load_snapshot('d.csv')", True),
        ("steps/2024-06-01/clean.py", "load_snapshot('d.csv')", True),
    ],
)
def test_a_file_that_names_another_dated_version_is_no_reader(repo, path, text, is_reader):
    repo.write("s/2023-01-01/d.csv.dvc", "outs: []\n")
    repo.snapshot("s/2024-01-01/d.csv", manual=True, push=False)
    repo.write(path, text)
    tree = Tree(Git(repo.root), None)
    [update] = discover(tree, Project(tree))
    assert dependents(tree, update.snapshots) == {"s/2024-01-01/d.csv.dvc": (path,) if is_reader else ()}
