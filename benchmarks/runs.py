"""Whole runs. Sources are on loopback with 100 ms of latency, and each run starts from a new shallow clone."""

import hashlib
import json
import random
import shlex
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import yaml

from benchmarks.measure import Row, in_turns, measure, median
from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import Repo, md5, table
from tests.support.servers import run_gitea, run_minio
from tests.support.web import Proxy, Publisher, Reply

LATENCY = 0.1
GIB = 1 << 30
PEER_SOURCES = 20  # DVC takes minutes for all 100, and no less for each.


def nightly(repo, *flags):
    runner = repo.runner()
    timing = measure(["autoupdate", "run", repo.nightly_mode, "--json", *flags], runner.root, runner.env)
    shutil.rmtree(runner.root)
    return timing, json.loads(timing.stdout)["updates"]


def quiet_day(folder, minio, sources):
    with Publisher(LATENCY) as publisher, Proxy(minio.endpoint) as store:
        repo, requests = Repo(folder), []
        repo.use_minio(minio, store.address)
        for number in range(sources):
            data = table(number)
            url = publisher.publish(f"{number}.csv", data)
            repo.snapshot(f"{number}.csv", data, name=f"U{number // 5}", url=url, push=False)
            tag = hashlib.sha1(data.encode()).hexdigest()
            requests.append(f'url = "{url}"\nheader = "If-None-Match: \\"{tag}\\""\n')
        repo.push()
        nightly(repo)
        (folder / "requests").write_text("next\n".join(requests))
        curl = [
            "curl",
            "--silent",
            "--parallel",
            "--parallel-immediate",
            "--parallel-max",
            "8",
            "-K",
            folder / "requests",
        ]
        ours, peer = [], []
        for _ in range(3 if sources < 1000 else 1):
            publisher.statuses()
            timing, updates = nightly(repo)
            assert {update["outcome"] for update in updates} == {"unchanged"} and store.requests == []
            assert Counter(publisher.statuses()) == {304: sources}
            ours.append(timing)
            peer.append(measure(curl))
            assert Counter(publisher.statuses()) == {304: sources}
    return Row(f"Quiet day, {sources:,} URLs", median(ours), "curl --parallel", median(peer), "at most 1.2x its time")


def survey(seed, version):
    """About 200 KB, of which a version changes 1% of the rows."""
    dice = random.Random(seed)
    rows = (
        f"{row},region {row % 97},{1990 + row % 35},{dice.random() * 999 + version * (row % 100 == 0):.4f},{row:08}"
        for row in range(5000)
    )
    return "id,region,year,value,source\n" + "\n".join(rows) + "\n"


IMPORT_ALL = "import sys\nfrom dvc.repo import Repo\nfor url in sys.argv[1:]:\n    Repo().imp_url(url)"


def add_changed_surveys(repo, minio, publisher, count, per_update):
    repo.use_minio(minio)
    for number in range(count):
        url = publisher.publish(f"{number}.csv", survey(number, 1))
        repo.snapshot(f"{number}.csv", survey(number, 0), name=f"U{number // per_update}", url=url, push=False)
    repo.push()


def our_busy_day(folder, minio, publisher, sources):
    repo = Repo(folder)
    add_changed_surveys(repo, minio, publisher, sources, per_update=5)
    timing, updates = nightly(repo)
    snapshots = [snapshot for update in updates for snapshot in update["snapshots"]]
    assert [snapshot["diff"]["tables"][0]["rows"]["changed"] for snapshot in snapshots] == [50] * sources
    assert len(repo.objects()) == 2 * sources and sum("auto-" in ref for ref in repo.refs()) == sources // 5
    return timing


def busy_day(folder, minio, sources):
    with Publisher(LATENCY) as publisher:
        peer = Repo(folder / "peer")
        peer.use_minio(minio)
        urls = [publisher.publish(f"{number}.csv", survey(number, 0)) for number in range(PEER_SOURCES)]
        peer.call("python", "-c", IMPORT_ALL, *urls)
        tries = range(3 if sources < 1000 else 1)
        ours = median([our_busy_day(folder / str(attempt), minio, publisher, sources) for attempt in tries])
        together = measure(["bash", "-ec", "dvc update *.csv.dvc && dvc push"], peer.root, peer.env)
        assert len(peer.objects()) == PEER_SOURCES
        scaled = replace(together, seconds=together.seconds * sources / PEER_SOURCES)
        peer_name = f"dvc update + dvc push ({PEER_SOURCES} sources timed, scaled)"
        return Row(f"Busy day, {sources:,} CSVs", ours, peer_name, scaled, "60x faster")


def whole_night(folder, minio, updates):
    (folder / "gitea").mkdir(parents=True)
    with Publisher(LATENCY) as publisher, run_gitea(folder / "gitea") as gitea:
        repo = GiteaRepo(folder / "repo", gitea)
        add_changed_surveys(repo, minio, publisher, updates, per_update=1)
        ours, results = nightly(repo)
        assert [result["outcome"] for result in results] == ["proposed"] * updates
        assert len(repo.pulls()) == updates
    return Row(f"Whole night, {updates} changed updates, each with a pull request on Gitea", ours)


FILL_FOLDER = """
import os
os.mkdir("d")
for number in range({files}):
    with open(f"d/{{number}}.csv", "w") as file:
        file.write(f"id,value\\n{{number}},{{100 + (number == 7)}}\\n")
"""


def large_folder(folder, minio, files):
    """The store starts with only the old manifest and the file that changes, since nothing else may be asked for."""
    with Proxy(minio.endpoint) as store:
        repo = Repo(folder)
        repo.use_minio(minio, store.address)
        before = {f"{number}.csv": f"id,value\n{number},100\n" for number in range(files)}
        manifest = json.dumps([{"md5": md5(before[name]), "relpath": name} for name in sorted(before)])
        repo.put_object(before["7.csv"])
        pointer = repo.put_object(manifest, f"{md5(manifest)}.dir")
        out = pointer | {"size": sum(map(len, before.values())), "nfiles": files, "hash": "md5", "path": "d"}
        block = {"name": "D", "command": "python fill.py"}
        repo.write("d.dvc", yaml.safe_dump({"meta": {"autoupdate": block}, "outs": [out]}))
        repo.write("fill.py", FILL_FOLDER.format(files=files))
        repo.push()
        ours, (update,) = nightly(repo)
        assert update["outcome"] == "proposed" and md5("id,value\n7,101\n") in repo.objects()
        work = f"One changed file in a folder of {files:,}: {len(store.requests):,} store requests"
    return Row(work, ours, target="only what the manifests say changed")


def large_file(folder, minio, gibibytes):
    block, expected = random.Random(1).randbytes(1 << 20), hashlib.md5()
    for _ in range(gibibytes << 10):
        expected.update(block)
    with Publisher(LATENCY) as publisher:
        length = {"Content-Length": gibibytes * GIB}
        url = publisher.publish("d.bin", lambda _: Reply((block for _ in range(gibibytes << 10)), headers=length))
        repo = Repo(folder)
        if minio:
            repo.use_minio(minio)
        repo.snapshot("d.bin", url=url)
        subprocess.run(["sync"], check=True)
        ours, _ = nightly(repo)
        assert repo.objects() == {expected.hexdigest()}
        if minio:
            return Row(f"A new {gibibytes} GiB file into MinIO", ours, target="200 MB")
        peer = measure(["bash", "-c", f"curl --silent {url} | tee {shlex.quote(str(folder))}/copy | md5sum"])
        assert peer.stdout.startswith(expected.hexdigest())
    return Row(f"A new {gibibytes} GiB file into a folder", ours, "curl | tee | md5sum", peer, "at most 1.5x, 200 MB")


DESCRIPTION = "".join(f"      Line {line} of what a producer says about its data and methods.\n" for line in range(8))
DESCRIBED = """\
meta:
  origin:
    title: Dataset {number}
    description: |-
{description}    producer: An agency
    date_published: '2025-01-01'
    date_accessed: '2025-02-01'
    url_main: https://example.org/{number}
    url_download: https://example.org/{number}.csv
    license:
      name: CC BY 4.0
      url: https://example.org/licence
{block}outs:
- md5: {md5}
  size: 1000
  hash: md5
  path: {number}.csv
"""
LOAD_ALL = """
import pathlib, yaml
print(len([yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in pathlib.Path("s").rglob("*.dvc")]))
"""


def listing(folder, files):
    repo = Repo(folder)
    for number in range(files):
        block = f"  autoupdate:\n    name: U{number}\n" * (number < 4)
        text = DESCRIBED.format(number=number, description=DESCRIPTION, block=block, md5=md5(str(number)))
        repo.write(f"s/{number // 200}/{number // 4}/{number}.csv.dvc", text)
    repo.push()
    load_all = [shutil.which("python", path=repo.env["PATH"]), "-c", LOAD_ALL]
    ours, peer = in_turns(["autoupdate", "list", "--json"], load_all, 3, cwd=repo.root, env=repo.env)
    assert len(json.loads(ours.stdout)["updates"]) == 4 and int(peer.stdout) == files
    return Row(f"list, {files:,} .dvc files", ours, "PyYAML's C loader", peer, "2.5x faster")


def scripts(folder):
    repo = Repo(folder)
    for number in range(20_000):
        repo.write(f"code/{number // 20}/{number}.txt", f"File {number}\n" * 100)
    for number in range(50):
        repo.write(f"s/{number}.py", f"open('s/{number}.csv', 'w').write({table(number + 1)!r})")
        repo.snapshot(f"s/{number}.csv", table(), name=f"U{number}", push=False)
    repo.push()
    ours, updates = nightly(repo)
    assert [update["outcome"] for update in updates] == ["proposed"] * 50
    return Row("50 scripts in a 20,000-file repository", ours)


def long_history(folder, commits):
    repo = Repo(folder)
    repo.snapshot(data=table(), manual=True)
    text, stream = repo.read("d.csv.dvc"), []
    for number in range(commits):
        path, data = (
            ("other", str(number)) if number % 10 else ("d.csv.dvc", text.replace(md5(table()), md5(str(number))))
        )
        stream.append(
            f"commit refs/heads/main\ncommitter A <a@example.org> {1_900_000_000 + number} +0000\ndata 1\nx\n"
        )
        stream.append(
            "from refs/heads/main^0\n" * (number == 0) + f"M 100644 inline {path}\ndata {len(data)}\n{data}\n"
        )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input="".join(stream).encode(), check=True)
    for limit in (20, commits // 10):
        ours = measure(["autoupdate", "log", "D", "--json", "-n", limit], repo.root, repo.env)
        assert len(json.loads(ours.stdout)["versions"]) == limit
        yield Row(f"log, {limit:,} versions in {commits:,} commits", ours)


@contextmanager
def minio_in(folder):
    (folder / "minio").mkdir(parents=True)
    with run_minio(folder / "minio") as minio:
        yield minio


def targets(folder):
    with minio_in(folder) as minio:
        yield quiet_day(folder / "quiet", minio, 200)
        yield busy_day(folder / "busy", minio, 100)
        yield whole_night(folder / "night", minio, 100)
        yield large_folder(folder / "folder", minio, 20_000)
    yield large_file(folder / "large", None, 1)
    yield listing(folder / "list", 8000)


def cases(folder):
    yield Row("--help", median([measure(["autoupdate", "--help"]) for _ in range(5)]))
    yield scripts(folder / "scripts")
    yield from long_history(folder / "log", 50_000)


def larger_cases(folder):
    with minio_in(folder) as minio:
        yield quiet_day(folder / "quiet", minio, 2000)
        yield busy_day(folder / "busy", minio, 1000)
        yield large_file(folder / "large", minio, 5)
        yield listing(folder / "list", 80_000)
