"""ftp:// sources, against a real FTP server."""

import pytest

from tests.compare.samples import zipped
from tests.sources.outputs import add, failure, leftovers, run, stored
from tests.support.ftp import PASSWORD, serve_ftp
from tests.support.repo import table


@pytest.fixture
def ftp(tmp_path):
    with serve_ftp(tmp_path / "ftp") as server:
        yield server


def test_a_file_is_skipped_while_its_time_and_size_stay_the_same(repo, ftp):
    repo.snapshot(data=table(1), url=ftp.put("pub/été 1.csv", table(1)))
    assert [repo.nightly().outcome for _ in range(2)] == ["unchanged"] * 2 and len(ftp.sent) == 1
    ftp.put("pub/été 1.csv", table(2), time=1_600_000_001)
    assert stored(repo, repo.nightly()["D"]) == table(2).encode()


def test_logins_links_dates_and_archives_work_as_over_http(repo, ftp):
    url = ftp.put("pub/d-2029.csv", table(2))
    ftp.put("pub/d-2028.csv", table(1))
    add(repo, "login.csv", url=url.replace("://", "://me:${PASSWORD}@"))
    add(repo, "auth.csv", url=url, auth={"username": "me", "password": "${PASSWORD}"})
    add(repo, "link.csv", url=url.removesuffix("d-2029.csv"), link=r"^d-\d+\.csv$")
    add(repo, "dated.csv", url=url.replace("d-2029", "d-{year}"))
    add(repo, "member.csv", url=ftp.put("all.zip", zipped({"d.csv": table(2)})), extract="d.csv")
    updates = run(repo, env={"PASSWORD": PASSWORD, "AUTOUPDATE_NOW": "2030-01-07T05:00:00+00:00"})
    assert {stored(repo, update) for update in updates.values()} == {table(2).encode()}


def test_faults_are_named_and_nothing_is_stored(repo, ftp):
    url = ftp.put("d.csv", table())
    cases = {
        "missing": (url.replace("d.csv", "gone.csv"), "FTP 550"),
        "login": (url.replace("://", "://me:${PASSWORD}@"), "Check the user and password"),
        "cut": (ftp.put("cut.csv", table()), "cut off"),
        "huge": (ftp.put("huge.csv", table()), "MAX_DOWNLOAD_BYTES"),
        "command": (f"{url}%0D%0ADELE%20d.csv", "line break"),
    }
    for name, (address, _) in cases.items():
        add(repo, f"{name}.csv", url=address)
    updates = run(repo, status=1, env={"PASSWORD": "wrong-0815"})
    for name, (_, words) in cases.items():
        assert words in failure(updates[f"{name}.csv"]), name
    assert not repo.objects() and not leftovers(repo) and "wrong-0815" not in updates.output
