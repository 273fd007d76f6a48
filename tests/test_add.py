"""`add` with several datasets, with first versions, and with addresses that are not the data itself."""

import json
import shlex

import pytest
import yaml

from tests.compare.samples import zipped
from tests.sources.services import ArcGis
from tests.support.repo import Repo, md5, table
from tests.support.web import Reply


def block(repo, path):
    return yaml.safe_load(repo.read(f"{path}.dvc"))["meta"]["autoupdate"]


def suggested(done):
    return [shlex.split(line)[1:] for line in done.output.splitlines() if line.startswith("    autoupdate add ")]


@pytest.mark.parametrize("store", [True, False], ids=["store", "git"])
def test_several_first_versions_are_one_commit(tmp_path, publisher, store):
    repo = Repo(tmp_path, dvc=store)
    repo.cli("init")
    urls = [publisher.publish(f"{number}.csv", table(number)) for number in range(3)]
    broken = publisher.publish("broken.csv", "<html><body>Sign in</body></html>")
    repo.write("autoupdate.toml", "[updates.2]\nmode = 'append'\nkey = 'id'\n")
    done = repo.cli("add", *urls, broken, "--to", "data/", "--fetch", status=1)
    assert "data/broken.csv.dvc has no first version" in done.stderr and "md5" not in repo.read("data/broken.csv.dvc")
    assert repo.objects() == {md5(table(number)) for number in range(3) if store}
    repo.git("clean", "-q", "--force", "data/broken.csv.dvc")
    repo.push()
    assert repo.nightly().outcomes == dict.fromkeys("012", "unchanged")
    reader = repo.clone()
    reader.dvc("pull")
    assert reader.read("data/2.csv") == table(2) and reader.dvc("status", "--json").strip() == "{}"


def test_several_files_are_adopted_together_or_not_at_all(repo, publisher):
    pairs = []
    for number, folder in enumerate(("prices", "weather")):
        repo.write(f"{folder}/raw.csv", table(number))
        pairs.append(f"{folder}/raw.csv={publisher.publish(f'{folder}.csv', table(number))}?a=b")
    repo.commit()
    twins = [publisher.url(f"{folder}/data.csv") for folder in "ab"]
    assert "PATH=URL" in repo.cli("add", *pairs, *twins, status=2).stderr and repo.git("status", "--porcelain") == ""
    repo.cli("add", *pairs)
    assert repo.run("--dry-run").outcomes == {"raw": "unchanged", "weather raw": "unchanged"}
    assert repo.git("ls-files", "*.csv").split() == ["prices/raw.csv", "weather/raw.csv"]


def test_adopting_keeps_an_edit_that_git_was_told_to_overlook(repo):
    repo.write("d.csv", table(1))
    repo.commit()
    repo.git("update-index", "--assume-unchanged", "d.csv")
    repo.write("d.csv", table(2))
    repo.cli("add", "d.csv", "--url", "http://127.0.0.1:9/d.csv")
    assert repo.read("d.csv") == table(2)


def test_a_file_in_git_lfs_is_not_adopted(repo):
    repo.write(".gitattributes", "*.csv filter=lfs\n")
    repo.write("d.csv", table())
    repo.commit()
    assert "filter lfs" in repo.cli("add", "d.csv", "--url", "http://127.0.0.1:9/d.csv", status=2).stderr


def test_an_ignored_name_is_let_into_git(repo, publisher):
    repo.write(".gitignore", "*.csv\n")
    repo.cli("add", publisher.publish("d.csv", table()), "--in", "git", "--fetch")
    repo.write("fill.sh", f"mkdir f; printf '{table()}' > f/a.csv")
    repo.cli("add", "--script", "fill.sh", "--to", "f", "--in", "git", "--fetch")
    repo.push()
    reader = repo.clone()
    assert reader.read("snapshots/d.csv") == reader.read("f/a.csv") == table()
    assert reader.git("check-attr", "text", "f/a.csv").endswith("unset")


def test_the_lines_for_a_page_and_its_archive_lead_to_the_data(repo, publisher):
    links = '<a href="/">Home</a><a href="feed-2030-01.zip">Old</a><a href="feed-2030-02.zip">It\'s new</a>'
    page = publisher.publish("downloads", f"<html><body>{links}</body></html>")
    publisher.publish("feed-2030-02.zip", zipped({"2030-02/stops.csv": table(1), "2030-02/trips.csv": table(2)}))
    [line] = suggested(repo.cli("add", page, "--name", "Bus stops", status=2))
    assert repo.git("status", "--porcelain") == ""
    stops, _ = suggested(repo.cli(*line))
    (repo.root / "snapshots/feed.zip.dvc").unlink()
    repo.cli(*stops, "--fetch")
    assert block(repo, "snapshots/stops.csv")["name"] == "Bus stops" and repo.objects() == {md5(table(1))}


def test_a_page_with_nothing_to_follow_is_kept_only_on_request(repo, publisher):
    page = publisher.publish("about.html", "<html><body>Nothing here</body></html>")
    assert "no link to a data file" in repo.cli("add", page, status=2).stderr
    assert "matches" in repo.cli("add", page, "--link", "csv$", status=2).stderr
    repo.cli("add", page, "--to", "about.html")


def test_the_name_comes_from_the_server_or_loses_its_date(repo, publisher):
    named = Reply(table(1), 200, {"Content-Disposition": "attachment; filename=fires.csv"})
    repo.cli("add", publisher.publish("export", named), publisher.url("cases_{year}-{month}.csv"))
    publisher.publish("cases_2029-12.csv", table(2))
    run = repo.run("--dry-run", env={"AUTOUPDATE_NOW": "2030-01-07T05:00Z"})
    assert run.outcomes == {"cases": "proposed", "fires": "proposed"}


def test_an_arcgis_layer_is_paged(repo, publisher):
    layer = ArcGis(publisher, count=3)
    repo.cli("add", layer.url)
    assert block(repo, "snapshots/street_trees.csv")["api"] == {"url": layer.url, "paging": "arcgis"}
    assert repo.run("--dry-run").snapshots[0]["diff"]["tables"][0]["rows"]["new"] == 3


def test_flags_become_settings(repo):
    repo.write("certs/ca.pem", "")
    flags = ["--ca-file", "certs/ca.pem", "--extract", "*/t.xlsx", "--sheet", "Data", "--header-rows", "0"]
    repo.cli("add", "https://127.0.0.1:9/d.zip", *flags)
    repo.cli("add", "ftp://127.0.0.1:9/pub/f.csv")
    assert block(repo, "snapshots/t.xlsx") == {
        "name": "t",
        "url": "https://127.0.0.1:9/d.zip",
        "extract": "*/t.xlsx",
        "read": {"sheet": "Data", "header_rows": 0},
        "tls": {"ca_file": "../certs/ca.pem"},
    }
    assert len(json.loads(repo.cli("list", "--json").stdout)["updates"]) == 2
    assert "fingerprint" in repo.cli("add", "https://127.0.0.1:9/e.csv", "--fingerprint", "x", status=2).stderr


def test_private_data_with_no_private_store_is_refused_before_anything_is_written(repo, publisher):
    done = repo.cli("add", publisher.publish("d.csv", table(1)), "--private", "--fetch", status=2)
    assert "private_url" in done.stderr and repo.git("status", "--porcelain") == ""
