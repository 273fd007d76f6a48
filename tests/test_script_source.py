"""Scripts and commands, in their scratch checkout."""

import json
import time

import pytest

from tests.support.repo import md5, table

WRITE = "import os\nopen(os.environ['AUTOUPDATE_OUTPUT'], 'w').write({})\n"


def new_data(repo, update):
    digest = update["snapshots"][0]["new"]["md5"]
    return (repo.store / "files/md5" / digest[:2] / digest[2:]).read_text()


def test_a_plain_script_runs_from_the_root_with_a_minimal_environment(repo):
    repo.write("lib/helper.py", "NAME = 'helper'\n")
    facts = "dict(os.environ, cwd=os.getcwd(), helper=helper.NAME, git=open('.git/config').read())"
    repo.write(
        "data/d.py", f"import json, os\nfrom lib import helper\njson.dump({facts}, open('data/d.tar.json', 'w'))\n"
    )
    repo.snapshot("data/d.tar.json", env="WANTED")
    run = repo.nightly(env={"WANTED": "yes", "GITHUB_TOKEN": "ghs_standin0token", "R2_SECRET_KEY": "r2-secret"})
    seen = json.loads(new_data(repo, run["D"]))
    assert (seen["WANTED"], seen["helper"], seen["AUTOUPDATE_OUTPUT"]) == (
        "yes",
        "helper",
        f"{seen['cwd']}/data/d.tar.json",
    )
    assert not {"GITHUB_TOKEN", "R2_SECRET_KEY", "GIT_DIR"} & set(seen) and "origin" not in seen["git"]


@pytest.mark.parametrize("flags", [["--push"], ["--dry-run"]])
def test_a_sparse_clone_without_blobs_works(repo, flags):
    repo.git("config", "uploadpack.allowFilter", "true", cwd=repo.folder / "origin.git")
    repo.write("lib/rows.csv", table(2))
    repo.snapshot("data/d.csv", table(1), command="cp lib/rows.csv data/d.csv")
    clone = repo.clone("--depth=1", "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "data")
    repo.write("lib/rows.csv", table(3))
    repo.push()
    assert clone.run(*flags).snapshots[0]["new"]["md5"] == md5(table(3 if "--push" in flags else 2))


def test_commands_other_languages_and_cwd(repo):
    repo.write("tools/words.txt", "a\n1\n")
    repo.write("fetch.sh", 'printf "a\\n2\\n" > "$AUTOUPDATE_OUTPUT"\n')
    repo.write(
        "inline.py", "# /// script\n# dependencies = []\n# ///\n" + WRITE.format("'a\\n' + str('UV' in os.environ)")
    )
    repo.snapshot("list.csv", name="list", command=["cp", "words.txt", "../list.csv"], cwd="tools", push=False)
    repo.snapshot("shell.csv", name="shell", script="fetch.sh", push=False)
    repo.snapshot("inline.csv", name="inline")
    data = {name: new_data(repo, update) for name, update in repo.nightly().items()}
    assert data == {"list": "a\n1\n", "shell": "a\n2\n", "inline": "a\nTrue"}


def test_python_scripts_get_the_projects_interpreter(repo):
    repo.call("python", "-m", "venv", "--without-pip", ".venv")
    repo.write(".gitignore", ".venv\n")
    repo.write("d.py", "import sys\n" + WRITE.format("'prefix\\n' + sys.prefix"))
    repo.snapshot()
    assert new_data(repo, repo.run("--push")["D"]) == f"prefix\n{repo.root}/.venv"


def test_a_script_that_gives_no_data_fails_and_the_pointer_stays(repo):
    commands = {
        "header": ("echo id,name,value > $AUTOUPDATE_OUTPUT", "No rows"),
        "empty": ("touch $AUTOUPDATE_OUTPUT", "empty"),
        "nothing": ("true", "left nothing at nothing.csv"),
        "crash": ("echo the details; exit 3", "status 3"),
        "pipe": ("(echo a; echo 1; false) | cat > $AUTOUPDATE_OUTPUT", "status 1"),
        "unknown": (["no-such-program"], "can't start"),
        "link": (f"ln -s {repo.write('README.md', table(2))} $AUTOUPDATE_OUTPUT", "outside the repository"),
    }
    for name, (command, _) in commands.items():
        repo.snapshot(f"{name}.csv", table(1), name=name, command=command, push=False)
    repo.push()
    run = repo.nightly(status=1)
    for name, (_, words) in commands.items():
        assert words in run[name]["reasons"][0], run[name]
    assert repo.objects() == {md5(table(1))}
    assert "the details" in repo.cli("run", "crash", status=1).stdout


def test_a_time_out_ends_the_whole_process_group(repo):
    survived = repo.folder / "survived"
    repo.snapshot(command=f"(sleep 2; touch {survived}) & sleep 60", timeout=0.5)
    assert "timed out" in repo.run(status=1).reason
    time.sleep(2.5)
    assert not survived.exists()


def test_a_shared_script_runs_once_and_also_claims_more(repo):
    counter = repo.folder / "runs"
    files = "['a.csv', 'b.csv', 'parts/c.csv', 'stray.csv']"
    repo.write(
        "all.py",
        f"open('{counter}', 'a').write('x')\nfor name in {files}:\n    open(name, 'w').write(name + '\\n1\\n')\n",
    )
    repo.write("parts/c.csv.dvc", "outs:\n- path: c.csv\n")
    repo.snapshot("a.csv", name="A", script="all.py", also="parts/*.dvc", push=False)
    repo.snapshot("b.csv", name="B", script="all.py")
    run = repo.nightly()
    assert counter.read_text() == "x" and run.outcomes == {"A": "proposed", "B": "proposed"}
    assert repo.pointer("auto-a", "parts/c.csv.dvc") == md5("parts/c.csv\n1\n")
    assert "no snapshot claims (stray.csv)" in run.output


def test_inputs_supply_other_snapshots_untracked_files_and_the_previous_version(repo):
    repo.write(".gitignore", "local.txt\n")
    repo.write("local.txt", "3\n")
    repo.snapshot("other.csv", "2\n", name="Other", manual=True, push=False)
    command = "cat other.csv local.txt >> data/d.csv"
    repo.snapshot("data/d.csv", "a\n1\n", command=command, inputs=["d.csv", "../other.csv", "local.txt"])
    assert new_data(repo, repo.run("--push")["D"]) == "a\n1\n2\n3\n"
    assert "local.txt" in repo.nightly(status=1)["D"]["reasons"][0]


def test_a_script_finds_nothing_of_the_one_before(repo):
    command = "test ! -e left && grep -q Data README.md && mkdir left && echo > README.md && seq 3 > $AUTOUPDATE_OUTPUT"
    for name in "abc":
        repo.snapshot(f"{name}.csv", name=name, command=command, push=False)
    repo.push()
    assert set(repo.nightly("--jobs", "1").outcomes.values()) == {"proposed"}


def test_a_checkout_serves_again_after_a_failure_unless_it_is_broken(repo):
    places = repo.folder / "places"
    fine = 'test ! -e left && grep -q Data README.md && seq 3 > "$AUTOUPDATE_OUTPUT"'
    commands = {
        "a": "touch left; echo > README.md; exit 1",
        "b": fine,
        "c": "rm -rf .git; touch left; exit 1",
        "d": fine,
    }
    for name, command in commands.items():
        repo.snapshot(f"{name}.csv", name=name, command=f"pwd >> {places}; {command}", push=False)
    repo.push()
    assert repo.nightly("--jobs", "1", status=1).outcomes == {
        "a": "failed",
        "b": "proposed",
        "c": "failed",
        "d": "proposed",
    }
    first, second, third, fourth = places.read_text().split()
    assert first == second == third != fourth


def test_a_scripts_edits_to_meta_are_kept_with_changed_data_only(repo):
    edits = "s/2020-01-01/2030-01-01/; s/is_public: true/is_public: false/; s/name: D/name: X/; s/size:.*/size: 1/"
    for name, data in (("d", table(2)), ("same", table(1))):
        repo.write(f"{name}.txt", data)
        meta = {"is_public": True, "origin": {"date_published": "2020-01-01"}}
        repo.write(f"{name}.sh", f"cp {name}.txt {name}.csv; sed -i.old '{edits}' {name}.csv.dvc; rm *.old")
        repo.snapshot(f"{name}.csv", table(1), script=f"{name}.sh", meta=meta)
    repo.nightly()
    expected = repo.show("main").replace("2020-01-01", "2030-01-01").replace(md5(table(1)), md5(table(2)))
    assert repo.show("auto-d") == expected and repo.show("auto-d", "same.csv.dvc") == repo.show("main", "same.csv.dvc")
