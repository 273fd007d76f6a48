"""Work that goes to other processes comes back the same, and those processes leave nothing behind."""

import json
import os
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from autoupdate.base import redact
from autoupdate.base.parallel import each
from autoupdate.base.workers import Workers
from autoupdate.checks.check import Judging
from autoupdate.checks.verdict import assess
from autoupdate.snapshot.settings import Settings
from autoupdate.tables import read_both
from autoupdate.tables.read import read_new
from tests.support.repo import table
from tests.support.servers import wait_for
from tests.support.web import Proxy

pytestmark = pytest.mark.skipif(os.process_cpu_count() < 2, reason="With one processor there are no workers.")

WITH_PROCESS = "__import__('time').sleep(0.02) or (__import__('os').getpid(), job())"


def in_a_worker(workers, job):
    """Queues the job again and again, until a worker does it. Gives that worker's process id, and the result."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for process, result in each(workers.run, [partial(eval, WITH_PROCESS, {"job": job}) for _ in range(9)], 9):
            if process != os.getpid():
                return process, result
    pytest.fail("No worker took the job.")


def test_a_worker_reaches_the_same_verdict_and_masks_a_secret_that_came_after_its_start(tmp_path):
    workers, secret = Workers("duckdb"), "q7Zp41xKv9w2TnB8"
    in_a_worker(workers, int)
    redact.register(secret)
    (tmp_path / "old.csv").write_text(table())
    (tmp_path / "new.csv").write_text(table(5) + f"20,{secret},-1\n")
    settings = Settings.model_validate({"name": "D", "expect": {"columns": {"value": {"minimum": 0}}}})
    judging = Judging(settings.rules, settings.checks.policy, settings.expect.expectations(None))
    job = partial(assess, tmp_path / "old.csv", tmp_path / "new.csv", "d.csv", judging)

    _, comparison = in_a_worker(workers, job)

    assert comparison == job() and comparison.verdict == "hold"
    assert redact.MASK in repr(comparison.tables[0].examples) and secret not in repr(comparison.tables[0].examples)


def test_a_worker_starts_for_jobs_that_are_only_expected():
    workers = Workers()
    with workers.expecting(8):
        wait_for(lambda: workers.run(os.getpid) != os.getpid())


def test_a_job_is_done_here_if_its_worker_has_died_and_its_own_error_shows():
    workers = Workers()
    worker, _ = in_a_worker(workers, int)
    psutil.Process(worker).kill()
    assert [workers.run(int) for _ in range(9)] == [0] * 9
    workers = Workers()
    in_a_worker(workers, int)
    for _ in range(9):
        with pytest.raises(ValueError, match="invalid literal"):
            workers.run(partial(int, "x"))


def test_a_worker_ends_with_a_process_that_is_killed():
    script = "from tests.test_workers import *; w = Workers(); print(in_a_worker(w, int)[0], flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_busy_day_waits_for_the_store_side_by_side_and_asks_it_three_times_a_file(repo, minio, publisher):
    count = 10
    with Proxy(minio.endpoint) as store:
        repo.use_minio(minio, store.address)
        for number in range(count):
            url = publisher.publish(f"{number}.csv", table(2, rows=20 + number))
            repo.snapshot(f"{number}.csv", table(1, rows=20 + number), name=f"U{number}", url=url, push=False)
        repo.push()
        together = threading.Barrier(count, timeout=60)
        store.fault = lambda request, _: request.method == "GET" and together.wait() and None
        assert list(repo.nightly().outcomes.values()) == ["proposed"] * count
    assert not together.broken
    assert sorted(request.method for request in store.requests) == sorted(["GET", "HEAD", "PUT"] * count)


def stations(count, readings, height=100):
    records = [
        {"id": id, "height": height + id, "readings": [{"hour": n} for n in range(readings)]} for id in range(count)
    ]
    return json.dumps({"data": records})


@pytest.mark.parametrize(
    ("new", "reads_here"),
    [(stations(31, 30, 101), 0), (stations(30, 2), 1), (stations(30, 30)[:-99], 1)],
    ids=["alike", "its lists are short now", "cut off"],
)
def test_json_that_is_read_side_by_side_gives_the_same_result(tmp_path, monkeypatch, new, reads_here):
    (tmp_path / "old.json").write_text(stations(30, 30))
    (tmp_path / "new.json").write_text(new)
    compare = partial(assess, tmp_path / "old.json", tmp_path / "new.json", "d.json", Judging())
    one_after_the_other, given = compare(), []
    monkeypatch.setattr(read_both, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(read_both, "read_new", lambda file, read: given.append(read) or read_new(file, read))
    assert compare() == one_after_the_other
    assert len(given) == 1 and given.count(None) == reads_here
