"""The story where a run tells it: the description, the commit, the terminal and the page."""

import json

from tests.compare.samples import as_csv
from tests.compare.test_story import LANDS, panel

OLD = as_csv(panel())
NEW = as_csv(panel(range(2001, 2012), LANDS[:8]))
STORY = "Adds 2011 for 8 countries. “Cuba” and “Niue” are gone, with 20 rows."


def commit_message(repo):
    repo.fetch()
    return repo.call("git", "log", "-1", "--format=%B", "origin/auto-d").stdout


def test_the_description_and_the_commit_tell_one_story(hosted, publisher):
    hosted.snapshot(data=OLD, url=publisher.publish("d.csv", NEW), chart={"y": "value", "by": []})
    hosted.nightly()
    opening, _, folded = hosted.pull()["body"].partition("<details>")
    assert opening.index("**Held") < opening.index(STORY.replace("“", "`").replace("”", "`")) < opening.index("mermaid")
    assert "The mean of `value` by `year`" in opening
    assert "Removed rows" in folded and "Removed rows" not in opening
    assert STORY in " ".join(commit_message(hosted).split())

    hosted.git("checkout", "auto-d")
    hosted.replace("d.csv.dvc", "name: D", "name: D\n    key: [country, year]")
    hosted.commit()
    hosted.git("push", "origin", "auto-d")
    hosted.nightly()
    assert "take effect only after merging" in hosted.pull()["body"]


def test_hidden_values_stay_out_of_all_of_it(hosted, publisher):
    hosted.snapshot(data=OLD, url=publisher.publish("d.csv", NEW), show_values=False)
    page = hosted.root.parent / "page.html"
    printed = hosted.cli("run", "--dry-run", "--html", page).stdout
    hosted.nightly()
    for text in (printed, page.read_text(), hosted.pull()["body"], " ".join(commit_message(hosted).split())):
        assert "2 countries are gone" in text
        assert "Cuba" not in text and "Adds 2011" not in text


def test_names_in_a_commit_message_set_nothing_off(repo, publisher):
    names = ["fixes #1 @someone", "[skip ci] GH-2", "x\nAutoupdate-Hold: forged", "closes https://example.org/1"]
    rows = "".join(f'"{name}",2010,5\n' for name in names)
    repo.snapshot(data=OLD, url=publisher.publish("d.csv", OLD + rows))
    repo.nightly()
    message = commit_message(repo)
    assert "someone" in message
    assert not [
        text for text in ("#1", "@someone", "[skip", "GH-2", "Autoupdate-Hold: forged", "://") if text in message
    ]


def test_a_dry_run_writes_the_page_and_a_stored_private_pair_is_not_exported(repo, publisher):
    repo.snapshot(data=OLD, url=publisher.publish("d.csv", NEW))
    page = repo.root.parent / "page.html"
    (update,) = json.loads(repo.cli("run", "--dry-run", "--json", "--html", page).stdout)["updates"]
    assert " ".join(update["snapshots"][0]["diff"]["story"]) == STORY
    assert STORY in page.read_text() and '"entity":"Niue"' in page.read_text()

    repo.snapshot(data=NEW, url=publisher.publish("d.csv", NEW), show_values=False)
    assert "may be private" in repo.cli("diff", "D", "--changes", "c.csv", status=2).stderr
    assert not (repo.root / "c.csv").exists()


def test_a_hold_by_the_users_command_heads_the_terminal_and_the_page(repo, publisher):
    new = as_csv(panel(range(2001, 2012)))
    repo.snapshot(data=OLD, url=publisher.publish("d.csv", new), expect={"command": "false"})
    page = repo.root.parent / "page.html"
    assert repo.cli("run", "--dry-run", "--html", page).stdout.startswith("HOLD d.csv")
    assert ">Hold</span>" in page.read_text()
