"""The guides' examples, run as they are written."""

import re
from pathlib import Path

import pytest

from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import Repo, table

DOCS = Path(__file__).parent.parent / "docs"
PERSON = {
    f"GIT_{role}_{part}": "reviewer@example.org" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def examples(page, language):
    found = re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text())
    assert found
    return found


def shell(clone, text, publisher):
    return clone.call("bash", "-e", "-c", text.replace("https://example.org", publisher.address), env=PERSON).stdout


def fires(version):
    rows = [f"{country},{year},{year - 1000}\n" for country in ("Chad", "Peru") for year in range(2010, 2022)]
    return "country,year,fires\n" + "".join(rows).replace("Peru,2020,1020", f"Peru,2020,{1020 + version}")


@pytest.mark.slow
def test_moving_from_git_scraping(tmp_path, publisher):
    repo = Repo(tmp_path, dvc=False)
    repo.write(".github/workflows/scrape.yml", "on: schedule\n")
    for version in (fires(0), "<html><body>Down for maintenance</body></html>", fires(1), fires(2)):
        repo.write("data/fires.csv", version)
        repo.commit("Latest data")
    publisher.publish("fires.csv", fires(3))
    repo.write("autoupdate.toml", *examples("git-scraping.md", "toml"))
    backtest, switch, log = (shell(repo, text, publisher) for text in examples("git-scraping.md", "sh"))
    assert "fail" in backtest and "1 revised" in switch and log.count("Latest data") == 4
    repo.push()
    assert repo.nightly().outcome == "proposed" and repo.show("auto-fires", "data/fires.csv") == fires(3).strip()


@pytest.mark.slow
def test_past_versions(repo, publisher):
    for version in range(3):
        repo.snapshot("snapshots/fires.csv", fires(version), url=publisher.url("fires.csv"))
    said = shell(repo, *examples("history.md", "sh"), publisher)
    assert re.search(r"revised +fires +1021 +1022", said) and repo.read("old.csv") == fires(0)
    assert repo.git("diff", "HEAD~2") == ""


@pytest.mark.slow
@pytest.mark.parametrize("place", ["git", "store"])
def test_reading_the_data_from_another_repository(tmp_path, gitea, minio, publisher, place):
    hosted = GiteaRepo(tmp_path, gitea)
    hosted.use_minio(minio)
    hosted.cli("add", publisher.publish("fires.csv", table(rows=7)), "--in", place, "--fetch")
    hosted.push()
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()

    def run(program, text):
        text = text.replace("https://github.com/OWNER/DATA", hosted.url)
        text = text.replace("https://raw.githubusercontent.com/OWNER/DATA", f"{gitea.address}/{hosted.name}/raw/branch")
        return hosted.call(program, "-c", text, cwd=elsewhere).stdout

    programs = [text for text in examples("reading.md", "python") if place == "git" or "dvc" in text]
    assert run("python", "\n".join(programs)).split() == ["7"] * len(programs)
    run("bash", *examples("reading.md", "sh"))
    assert (elsewhere / "fires.csv").read_text() == table(rows=7)
