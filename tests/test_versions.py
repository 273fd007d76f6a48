"""History, uploads by hand, and dated versions."""

import json

import pytest
import yaml

from tests.support.repo import md5, table


@pytest.fixture
def history(repo, publisher):
    """The commits of versions 1, 2 and 3."""
    commits = []
    for version in (1, 2, 3):
        repo.snapshot(data=table(version), url=publisher.publish("d.csv", table(3)))
        commits.append(repo.git("rev-parse", "HEAD"))
        repo.write("d.csv.dvc", repo.read("d.csv.dvc") + "# A comment\n")
        repo.push()
    return commits


def test_log_shows_runs_and_versions(repo, history, publisher):
    repo.nightly()
    publisher.publish("d.csv", "")
    repo.nightly(status=1)
    log = json.loads(repo.cli("log", "D", "--json").stdout)
    assert [(run["outcome"], bool(run["error"])) for run in log["runs"]] == [("failed", True), ("unchanged", False)]
    assert [(version["commit"], version["md5"]) for version in log["versions"]] == [
        (history[n], md5(table(n + 1))) for n in (2, 1, 0)
    ]
    shown = repo.cli("log", "D", "-n", "2").stdout
    assert history[1][:10] in shown and history[0][:10] not in shown and "empty" in shown


PEOPLE = [
    "country,year,people,note\nPeru,2020,33,a\nChad,2020,16,a\n",
    'country,year,people,note\nPeru,2020,33,a\nChad,2020,17,a\n"Korea, South",2020,51,a\nPeru,2021,34,a\n',
    'country,year,people,note\nPeru,2020,32,\nChad,2020,17,a\n"Korea, South",2020,51,a\nPeru,2021,34,a\n',
    'country,year,people,note\nChad,2020,17,a\n"Korea, South",2020,51,a\nPeru,2021,34,a\n',
]


@pytest.fixture(params=["store", "git"])
def people(repo, request):
    for version in PEOPLE:
        if request.param == "git":
            repo.write("d.csv", version)
        else:
            repo.snapshot(data=version, url="http://127.0.0.1:9/d.csv", key=["country", "year"], push=False)
        repo.commit()
    return repo


def test_log_counts_each_versions_rows(people):
    versions = json.loads(people.cli("log", "d.csv", "--json").stdout)["versions"]
    counts = [[version["rows"][name] for name in ("new", "added", "changed", "removed")] for version in versions]
    assert counts[:3] == [[3, 0, 0, 1], [4, 0, 1, 0], [4, 2, 1, 0]] and counts[3][0] == 2
    [latest] = json.loads(people.cli("log", "d.csv", "--json", "-n", "1").stdout)["versions"]
    assert latest == versions[0]


def test_log_follows_one_row(people):
    def changes(*arguments):
        found = json.loads(people.cli("log", "d.csv", "--json", "--row", *arguments).stdout)["changes"]
        return [(each["change"], {cell["column"]: cell["new"] for cell in each["cells"]}) for each in found]

    first = {"country": "Peru", "year": "2020", "people": "33", "note": "a"}
    story = [("removed", {}), ("revised", {"people": "32", "note": None}), ("present", first)]
    assert changes("Peru, 2020") == changes("year=2020,country=Peru") == story
    assert [change for change, _ in changes("Korea, South", "--key", "country")] == ["added"]
    assert "country=Peru" in people.cli("log", "d.csv", "--row", "Mali,2020", status=2).stderr


def test_log_hides_a_private_rows_values(repo):
    for version in PEOPLE[:3]:
        repo.snapshot(data=version, manual=True, key=["country", "year"])
    for flags in ([], ["--json"]):
        said = repo.cli("log", "D", "--row", "Chad,2020", *flags).stdout
        assert "people" in said and "Chad" not in said


def test_log_hides_a_private_proposals_new_names(repo, publisher):
    url = publisher.publish("d.csv", "id,value,HUSH\n1,2,x\n2,3,y\n")
    repo.snapshot(data="id,value\n1,5\n2,3\n", url=url, show_values=False)
    repo.nightly()
    with repo.on_branch("auto-d"):
        for flags in ([], ["--json"], ["--row", "id=1"], ["--row", "id=1", "--json"]):
            said = repo.cli("log", "D", *flags).output
            assert "HUSH" not in said
    assert "value" in said and "(a new column)" in said
    repo.merge_branch()
    repo.sync()
    assert "HUSH" in repo.cli("log", "D", "--row", "id=1").stdout


def test_pull_gets_any_version_verified_and_spares_local_work(repo, history):
    repo.cli("pull")
    assert repo.read("d.csv") == table(3)
    repo.cli("pull", "d.csv", "--rev", history[0])
    assert repo.read("d.csv") == table(1)
    repo.write("d.csv", "my own edits")
    assert "--force" in repo.cli("pull", status=1).stderr
    repo.put_object("damaged", md5(table(2)))
    assert "no intact copy" in repo.cli("pull", "--rev", history[1], "--force", status=1).stderr
    assert repo.read("d.csv") == "my own edits"
    repo.cli("pull", "D", "--output", "copy.csv")
    assert repo.read("copy.csv") == table(3)


def test_dvc_accepts_what_pull_got(repo, history):
    repo.cli("pull")
    assert repo.dvc("status", "--json").strip() == "{}"
    repo.snapshot(data=table(4), url="http://127.0.0.1:9/d.csv")
    repo.dvc("pull")
    assert repo.read("d.csv") == table(4)


def test_diff_says_what_it_does_not_see(repo, history):
    repo.cli("pull")
    assert repo.cli("diff", "D").stderr == ""
    repo.write("d.csv", table(9))
    assert "local copy differs" in repo.cli("diff", "D", "--rev", "HEAD").stderr
    assert "--unshallow" in repo.runner().cli("diff", "D").stderr


def test_diff_compares_stored_versions(repo, history):
    assert "102" in repo.cli("diff", "d.csv.dvc").stdout
    assert json.loads(repo.cli("diff", "D", "--rev", history[2], "--json").stdout)["same"]
    assert "no revision" in repo.cli("diff", "D", "--rev", "nowhere", status=2).stderr


def test_restore_confirms_the_object_first(repo, history):
    before = repo.read("d.csv.dvc")
    repo.put_object("damaged", md5(table(2)))
    assert "unchanged" in repo.cli("restore", "d.csv.dvc", "--to", history[1], status=1).stderr
    assert repo.read("d.csv.dvc") == before
    repo.cli("restore", "d.csv.dvc", "--to", history[0])
    assert repo.read("d.csv.dvc") == before.replace(md5(table(3)), md5(table(1)))


def test_outputs_of_one_name_each_get_their_own_past(repo):
    def point_at(**tables):
        outs = [{**repo.put_object(data), "hash": "md5", "path": f"{place}/d.csv"} for place, data in tables.items()]
        repo.write("both.dvc", yaml.safe_dump({"meta": {"autoupdate": {"name": "D", "command": "true"}}, "outs": outs}))
        return repo.commit()

    before = point_at(us=table(1, rows=90), uk=table(2))
    point_at(us=table(1, rows=90), uk=table(3))
    assert "Verdict: pass" in repo.cli("review", "--base", before).stdout
    repo.cli("restore", "uk/d.csv", "--to", before)
    assert repo.git("diff", before) == ""


def test_put_names_wrong_columns_and_a_run_leaves_its_proposal_alone(hosted, publisher):
    hosted.snapshot("e.csv", table(), url=publisher.publish("e.csv", table()))
    hosted.snapshot(data=table(1), manual=True, key="id")
    upload = hosted.folder / "upload.csv"

    def put(data, *flags, **options):
        upload.write_text(data)
        return hosted.runner().run("d.csv.dvc", upload, "--create-pr", *flags, command="put", **options)

    reason = put(table(2).replace("value", "amount"), status=1).reason
    assert "1 missing and 1 unexpected" in reason and "--any-columns" in reason and len(hosted.objects()) == 2
    assert "amount" not in reason  # An upload is private, and no person has accepted that name.
    assert put(table(2)).outcome == "proposed" and "`102`" not in hosted.pull()["body"]
    assert upload.stat().st_nlink == 1 and publisher.requests == []
    assert hosted.nightly().outcome == "pending"
    assert put("id,name,value\n20,row 20,120\n", "--append").outcome == "proposed"
    assert hosted.pointer("auto-d") == md5(table(2, rows=21))
    assert put(table(2).replace("value", "amount"), "--any-columns").held


def batch(*rows):
    return "id,name,value\n" + "".join(f"{row},row {row},{100 + row}\n" for row in rows)


def test_appending_builds_on_the_open_proposal_and_holds_when_rows_could_be_lost(hosted, publisher):
    settings = {"url": publisher.publish("d.csv", batch(2, 3)), "mode": "append", "key": "id"}
    hosted.snapshot(data=batch(1, 2), **settings)
    hosted.nightly()
    publisher.publish("d.csv", batch(4))
    assert [hosted.nightly("--no-cache").outcome for _ in range(2)] == ["proposed", "pending"]
    assert hosted.pointer("auto-d") == md5(batch(1, 2, 3, 4))

    hosted.close(hosted.pull()["number"])
    publisher.publish("d.csv", batch(5))
    assert "closed proposal" in hosted.nightly().reason
    hosted.merge(hosted.pull()["number"])

    publisher.publish("d.csv", batch(6))
    assert not hosted.nightly().held
    hosted.snapshot(data=batch(1, 2, 5, 6, 7)[:-4] + "999\n", **settings)
    assert "base got another version" in hosted.nightly().reason


def test_appending_fails_if_the_previous_version_is_lost(repo, publisher):
    repo.snapshot(data=batch(1), url=publisher.publish("d.csv", batch(2)), mode="append", key="id")
    repo.put_object("damaged", md5(batch(1)))
    assert "can't be read" in repo.nightly(status=1).reason


OLD, NEW = "s/2020-01-01", "s/2030-01-08"


@pytest.fixture
def dated(hosted, publisher):
    hosted.write(f"{OLD}/.gitignore", "*.csv\n")
    hosted.write(f"{OLD}/a.py", f"import os\nopen(os.environ['AUTOUPDATE_OUTPUT'], 'w').write({table(5)!r})\n")
    hosted.snapshot(f"{OLD}/a.csv", table(5), push=False)
    hosted.snapshot(
        f"{OLD}/d.csv", table(1), url=publisher.publish("d.csv", table(2)), versioning="dated", meta={"title": "Old"}
    )
    hosted.number = hosted.nightly().pull_request
    return hosted


def test_a_dated_version_is_a_sibling_folder_that_follows_the_base(dated, publisher):
    dated.write(f"{OLD}/a.py", dated.read(f"{OLD}/a.py") + "# Improved\n")
    dated.push()
    assert dated.nightly().outcome == "pending" and "Improved" in dated.show("auto-d", f"{NEW}/a.py")
    with dated.on_branch("auto-d"):
        dated.replace(f"{NEW}/d.csv.dvc", "title: Old", "title: New")
        dated.push()
    publisher.publish("d.csv", table(3))
    assert [dated.nightly().outcome for _ in range(2)] == ["proposed", "pending"]

    dated.merge(dated.number)

    assert sorted(path.name for path in (dated.root / NEW).iterdir()) == [
        ".gitignore",
        "a.csv.dvc",
        "a.py",
        "d.csv.dvc",
    ]
    assert "title: New" in dated.read(f"{NEW}/d.csv.dvc") and "autoupdate" not in dated.read(f"{OLD}/d.csv.dvc")
    dated.dvc("pull")
    assert [dated.read(path) for path in (f"{OLD}/d.csv", f"{NEW}/d.csv", f"{NEW}/a.csv")] == [
        table(1),
        table(3),
        table(5),
    ]
    assert dated.nightly().outcome == "unchanged"


def test_a_dated_version_waits_a_day_if_the_folder_exists(dated, publisher):
    dated.merge(dated.number)
    publisher.publish("d.csv", table(3))
    assert "waiting a day" in dated.nightly(hours=1).reason
    assert dated.nightly("--due").outcome == "proposed"
    assert dated.pointer("auto-d", "s/2030-01-09/d.csv.dvc") == md5(table(3))


def test_a_dated_version_is_withdrawn_whole_and_can_be_refused(dated, publisher):
    publisher.publish("d.csv", table(1))
    assert dated.nightly().outcome == "withdrawn"
    dated.fetch()
    assert dated.git("diff", "main", "origin/auto-d") == ""
    publisher.publish("d.csv", table(2))
    dated.close(dated.nightly().pull_request)
    assert dated.nightly().outcome == "declined"


def test_an_overwrite_lists_its_readers_and_a_newer_sibling_holds_it(hosted, publisher):
    hosted.write(
        "dvc.yaml",
        f"stages:\n  clean: {{cmd: x, deps: [{OLD}/d.csv], outs: [clean]}}\n  plot: {{cmd: x, wdir: clean, deps: [t.csv]}}\n"
        "  unrelated: {cmd: x, deps: [other.csv]}\n",
    )
    hosted.write("report.py", f"read('{OLD}/d.csv')")
    hosted.write("namesake.py", "read('s/2021-01-01/d.csv', 'old.csv')")
    hosted.write("s/2021-01-01/d.csv.dvc", "outs: []\n")
    hosted.snapshot(f"{OLD}/d.csv", table(1), url=publisher.publish("d.csv", table(2)))
    assert "s/2021-01-01/d.csv.dvc" in hosted.nightly().reason
    assert "input of:** `dvc.yaml:clean`, `dvc.yaml:plot`, `report.py`\n" in hosted.pull()["body"]
    assert "is newer" in hosted.cli("validate").stdout


def test_files_whose_names_differ_in_a_date_have_a_past_each(repo, publisher):
    for day, version in (("2024-01-01", 1), ("2025-01-01", 2)):
        repo.snapshot(f"d-{day}.csv", table(version), url=publisher.publish(day, table(2)))
    assert not repo.nightly().held and len(repo.state()["accepted"]) == 2
