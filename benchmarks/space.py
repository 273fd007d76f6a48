"""The temporary space that twenty changed CSV files of 1 GB take in one run. The store needs 21 GB besides."""

from functools import partial

from benchmarks.measure import Row
from benchmarks.runs import minio_in, nightly
from tests.support.repo import Repo
from tests.support.space import watching_size
from tests.support.web import Publisher, Reply

FILES, ROWS = 20, 10_000_000
_BLOCK = 1 << 20


def shared_rows():
    note = "A remark that makes each row a hundred bytes long as notes and sources in real tables do"
    parts = (range(start, start + ROWS // 100) for start in range(0, ROWS, ROWS // 100))
    texts = ("".join(f"{row},{row % 977},{note}\n" for row in part).encode() for part in parts)
    return b"".join((b"id,value,note\n", *texts))


def with_a_new_row(old, number, _request):
    row = f"{ROWS + number},{number},New\n".encode()
    blocks = (old[start : start + _BLOCK] for start in range(0, len(old), _BLOCK))
    return Reply((part for parts in (blocks, [row]) for part in parts), headers={"Content-Length": len(old) + len(row)})


def cases(folder):
    old = shared_rows()
    with minio_in(folder) as minio, Publisher() as publisher:
        repo = Repo(folder / "repo")
        repo.use_minio(minio)
        repo.snapshot("first.csv", old, name="first", url=publisher.url("first"), push=False)
        model = repo.read("first.csv.dvc")
        (repo.root / "first.csv.dvc").unlink()
        for number in range(FILES):
            publisher.publish(f"u{number}", partial(with_a_new_row, old, number))
            repo.write(f"u{number}.csv.dvc", model.replace("first", f"u{number}"))
        repo.push()
        with watching_size(repo.folder / "tmp", every=0.1) as sizes:
            ours, updates = nightly(repo)
        added = [update["snapshots"][0]["diff"]["tables"][0]["rows"]["added"] for update in updates]
        assert added == [1] * FILES and len(repo.objects()) == FILES + 1
    work = f"{FILES} changed CSV files of {len(old) / 1e9:.2f} GB: at most {max(sizes) / 1e9:.1f} GB of temporary files"
    yield Row(work, ours, target="14 GB")
