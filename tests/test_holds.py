"""Holds, acceptance and automerge, and what the pull request says of the data."""

import io
import zipfile

import pytest

from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import md5, table

HELD, ACCEPT = "autoupdate:held", "autoupdate:accept"


def thinned(rows):
    """Of a hundred rows, with the gaps spread out."""
    header, *lines = table(rows=100).splitlines(keepends=True)
    lost = [2 + 3 * number for number in range(100 - rows)]
    return header + "".join(line for number, line in enumerate(lines) if number not in lost)


def test_a_slow_loss_is_held_against_the_base_and_acceptance_covers_one_version(hosted, publisher):
    hosted.snapshot(data=table(rows=100), url=publisher.publish("d.csv", thinned(92)))
    assert not hosted.nightly().held
    assert (hosted.status(), hosted.labels(1)) == ("success", set())

    publisher.publish("d.csv", thinned(85))
    assert hosted.nightly().held
    assert (hosted.status(), hosted.labels(1)) == ("failure", {HELD})
    assert "**Held" in hosted.pull()["body"] and "15" in hosted.pull()["body"].split("\n\n")[1]

    hosted.label(1, ACCEPT)
    run = hosted.nightly("--due", hours=1)
    assert (run.outcome, run.held) == ("skipped", False)
    assert (hosted.status(), hosted.labels(1)) == ("success", {ACCEPT})
    assert "Accepted by `reviewer`" in hosted.pull()["body"]

    publisher.publish("d.csv", thinned(70))
    assert hosted.nightly().held
    assert (hosted.status(), hosted.labels(1)) == ("failure", {HELD})

    publisher.publish("d.csv", table(rows=101))
    assert not hosted.nightly().held and hosted.labels(1) == set()


def test_a_renamed_column_leads_the_text_and_blocks_automerge_until_the_setting_allows_it(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(1).replace("value", "amount")), automerge=True)
    hosted.nightly()
    assert hosted.nightly().held
    assert "amount" in hosted.pull()["body"].split("| Snapshot")[0]
    hosted.write("autoupdate.toml", '[defaults]\nchecks = { schema = "allow" }\n')
    hosted.push()
    assert not hosted.nightly().held


def test_while_held_wait_fetches_nothing(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)), while_held="wait")
    hosted.nightly()
    publisher.publish("d.csv", table(rows=6))
    publisher.statuses()
    assert hosted.nightly().outcome == "skipped" and publisher.statuses() == []
    hosted.label(1, ACCEPT)
    assert hosted.nightly().outcome == "proposed"


def test_automerge_waits_for_the_forges_checks_and_then_merges(hosted, publisher):
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)), automerge=True)
    hosted.nightly()
    head = hosted.refs()["auto-d"]
    hosted.api("POST", f"/statuses/{head}", {"context": "ci", "state": "pending"})
    assert "checks have not passed" in hosted.nightly().reason
    hosted.api("POST", f"/statuses/{head}", {"context": "ci", "state": "success"})
    assert "Merged" in hosted.nightly("--due", hours=1).reason
    assert hosted.pointer("main") == md5(table(2))
    assert hosted.nightly().outcome == "unchanged"


@pytest.mark.parametrize("obstacle", ["first version", "a person's commit", "changes requested"])
def test_what_automerge_leaves_to_people(hosted, publisher, obstacle):
    data = None if obstacle == "first version" else table(1)
    hosted.snapshot(data=data, url=publisher.publish("d.csv", table(2)), automerge=True)
    hosted.nightly()
    if obstacle == "a person's commit":
        with hosted.on_branch("auto-d"):
            hosted.push()
    if obstacle == "changes requested":
        hosted.api("POST", "/pulls/1/reviews", {"event": "REQUEST_CHANGES", "body": "No"})
    assert hosted.nightly().outcome == "pending"
    assert hosted.pull()["state"] == "open"


def zipped(day, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(f"{name}.csv", (2030, 1, day, 0, 0, 0)), table(name))
    return buffer.getvalue()


def test_repackaging_is_no_change_whether_on_the_base_open_or_closed(hosted, publisher):
    hosted.snapshot("d.zip", zipped(1, 1, 2), url=publisher.publish("d.zip", zipped(2, 2, 1)))
    assert hosted.nightly().outcome == "unchanged"
    publisher.publish("d.zip", zipped(3, 1, 2, 3))
    assert hosted.nightly().outcome == "proposed"
    objects = hosted.objects()
    publisher.publish("d.zip", zipped(4, 3, 2, 1))
    assert hosted.nightly().outcome == "pending"
    hosted.close(hosted.pull()["number"])
    publisher.publish("d.zip", zipped(5, 2, 3, 1))
    assert hosted.nightly().outcome == "declined"
    assert hosted.objects() == objects


def test_a_stamp_column_comes_with_the_setting_that_withdraws_it(hosted, publisher):
    def stamped(day):
        return "id,value,fetched_at\n" + "".join(f"{row},{row * 3},2030-01-0{day}T05:00:00\n" for row in range(20))

    hosted.snapshot(data=stamped(1), url=publisher.publish("d.csv", stamped(2)))
    hosted.nightly()
    setting = hosted.pull()["body"].split("```yaml\n")[1].split("```")[0]
    hosted.replace(
        "d.csv.dvc", "    name: D\n", "    name: D\n" + "".join(f"    {line}\n" for line in setting.splitlines())
    )
    hosted.push()
    assert [hosted.nightly().outcome for _ in range(2)] == ["withdrawn", "unchanged"]


def test_hostile_cells_stay_text(hosted, publisher):
    hosted.push()
    hosted.runner()
    bystander = hosted.api("POST", "/issues", {"title": "Bystander"})["number"]
    cells = ["@reviewer", "fixes #1", "a|b", "`x`", "</details>", "::error::boom", "<!-- autoupdate:end-report -->"]
    data = table(1)
    for row, cell in enumerate(cells):
        data = data.replace(f",row {row},", f',"x\n{cell}\n",' if row > 4 else f",{cell},")
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", data.replace("value", "closes #1 @reviewer")))
    log = hosted.runner().cli("run", "--dry-run").output
    assert "::error::" not in log
    hosted.nightly()
    pull = hosted.pull()
    assert "@reviewer" in pull["body"] and pull["body"].count("\n<!-- autoupdate:end-report -->") == 1
    request = {"Text": pull["body"], "Mode": "comment", "Context": f"/{hosted.name}"}
    page = hosted.gitea.call("POST", "/markdown", request, check=False).text
    assert "mention" not in page and "ref-issue" not in page and page.count("</details>") == page.count("<details")
    hosted.merge(pull["number"], "squash")
    assert hosted.api("GET", f"/issues/{bystander}")["state"] == "open"


def test_a_huge_diff_fits_with_its_findings_first(hosted, publisher):
    def wide(version, rows):
        header = ",".join(["id", *(f"column_{'x' * 60}_{n}" for n in range(40))])
        return (
            header
            + "\n"
            + "".join(
                f"{row}," + ",".join(f"{'y' * 80}{version}{row}" for _ in range(40)) + "\n" for row in range(rows)
            )
        )

    for number in range(40):
        url = publisher.publish(f"{number}.csv", wide(2, 10 if number == 39 else 30))
        hosted.snapshot(f"{number:02}.csv", wide(1, 30), url=url, push=False)
    hosted.push()
    hosted.nightly()
    body = hosted.pull()["body"]
    assert 20_000 < len(body) <= 65_536 and body.endswith("<!-- autoupdate:end-report -->")
    assert "39.csv" in body[:400] and body.count("<details") == body.count("</details>")


@pytest.mark.parametrize(
    ("private_repository", "settings", "shown"),
    [
        (False, {}, True),
        (False, {"headers": {"X-Key": "k"}}, False),
        (False, {"headers": {"X-Key": "k"}, "meta": {"is_public": True}}, True),
        (False, {"headers": {"X-Key": "k"}, "show_values": True}, True),
        (True, {"headers": {"X-Key": "k"}}, True),
        (True, {"meta": {"is_public": False}}, False),
    ],
)
def test_when_values_are_shown(tmp_path, gitea, publisher, private_repository, settings, shown):
    hosted = GiteaRepo(tmp_path, gitea, private=private_repository)
    hosted.write("autoupdate.toml", f'[store]\nprivate_url = "{hosted.store}"\n')
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(1).replace("row 3", "Zanzibar")), **settings)
    hosted.nightly()
    assert ("Zanzibar" in hosted.pull()["body"]) == shown


def test_a_branch_that_turns_private_hides_values_and_uses_the_private_store(hosted, publisher):
    hosted.write("autoupdate.toml", f'[store]\nprivate_url = "{hosted.folder}/private"\n')
    hosted.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    hosted.nightly()
    with hosted.on_branch("auto-d"):
        hosted.replace("d.csv.dvc", "meta:\n", "meta:\n  is_public: false\n")
        hosted.push()
    publisher.publish("d.csv", secret := table(1).replace("row 3", "Zanzibar"))
    hosted.nightly()
    assert "Zanzibar" not in hosted.pull()["body"] and md5(secret) not in hosted.objects()
    assert list((hosted.folder / "private").rglob(md5(secret)[2:]))


def test_who_accepted_is_found_after_many_events(hosted, publisher):
    hosted.snapshot(data=table(), url=publisher.publish("d.csv", table(rows=5)))
    hosted.nightly()
    for number in range(50):
        hosted.api("POST", "/issues/1/comments", {"body": f"Remark {number}"})
    hosted.label(1, "autoupdate:accept")
    hosted.nightly()
    assert "Accepted by `reviewer`" in hosted.pull()["body"]
