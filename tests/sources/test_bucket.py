"""s3:// and r2:// sources, against MinIO."""

import json

import pytest

from autoupdate.sources.bucket import BucketAccess
from tests.compare.samples import zipped
from tests.sources.outputs import add, example, failure, leftovers, run, stored, undocumented
from tests.support.repo import table
from tests.support.web import Proxy, Reply

OWN_KEY = {"access_key_id": "${PARTNER_KEY}", "secret_access_key": "${PARTNER_SECRET}"}


@pytest.fixture
def proxy(minio):
    with Proxy(minio.endpoint) as server:
        yield server


@pytest.fixture
def bucket(repo, minio):
    name = minio.new_bucket()
    minio.client.put_object(Bucket=name, Key="prices.csv", Body=table(1))
    repo.env |= {"PARTNER_KEY": minio.access_key, "PARTNER_SECRET": minio.secret_key}
    return name


def test_the_manual_and_skipping_by_etag(repo, minio, bucket, proxy):
    changes = {"partner-exports": bucket, "https://storage.example.org": proxy.address}
    repo.write("prices.csv.dvc", example("buckets.md", changes))

    assert stored(repo, run(repo)["Partner prices"]) == table(1).encode()
    assert run(repo).outcome == "pending"
    minio.client.put_object(Bucket=bucket, Key="prices.csv", Body=table(2))
    assert stored(repo, run(repo)["Partner prices"]) == table(2).encode()

    assert [request.status for request in proxy.requests] == [200, 304, 200]
    assert not undocumented("buckets.md", BucketAccess)


def test_credentials_in_the_environment_go_only_to_their_own_endpoint(repo, minio, bucket, proxy):
    repo.env |= {"R2_ENDPOINT": minio.endpoint, "R2_ACCESS_KEY": minio.access_key, "R2_SECRET_KEY": minio.secret_key}
    repo.env |= {"AWS_ENDPOINT_URL": minio.endpoint, "AWS_ACCESS_KEY_ID": minio.access_key}
    repo.env |= {"AWS_SECRET_ACCESS_KEY": minio.secret_key}
    for scheme in ("s3", "r2"):
        add(repo, f"{scheme}-home.csv", url=f"{scheme}://{bucket}/prices.csv")
        add(repo, f"{scheme}-other.csv", url=f"{scheme}://{bucket}/prices.csv", bucket={"endpoint": proxy.address})

    updates = run(repo, status=1)

    for scheme in ("s3", "r2"):
        assert stored(repo, updates[f"{scheme}-home.csv"]) == table(1).encode()
        assert "set `access_key_id`" in failure(updates[f"{scheme}-other.csv"])
    assert [request.headers["Authorization"] for request in proxy.requests] == [None, None]


def test_a_public_bucket_needs_no_credentials(repo, minio, bucket):
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    minio.client.put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
    add(repo, "d.csv", url=f"s3://{bucket}/prices.csv", bucket={"anonymous": True})

    assert stored(repo, run(repo, env={"AWS_ENDPOINT_URL": minio.endpoint})["d.csv"]) == table(1).encode()


def test_mistakes_get_clear_errors(repo, minio, bucket):
    own, url = {"endpoint": minio.endpoint, **OWN_KEY}, f"s3://{bucket}/prices.csv"
    cases = {
        "missing": (f"s3://{bucket}/other.csv", own, "404 NoSuchKey"),
        "prefix": (f"s3://{bucket}/folder/", own, "names no object"),
        "wrong": (url, own | {"secret_access_key": "${WRONG}"}, "403"),
        "half": (url, {"access_key_id": "${PARTNER_KEY}"}, "give both"),
        "keyless": (url, {}, "anonymous: true"),
        "profile": (url, {"profile": "nobody"}, "nobody"),
        "nowhere": (f"r2://{bucket}/prices.csv", OWN_KEY, "needs an endpoint"),
    }
    for name, (address, settings, _) in cases.items():
        add(repo, f"{name}.csv", url=address, bucket=settings)

    updates = run(repo, status=1, env={"WRONG": "wrong-secret-0815", "AWS_ENDPOINT_URL": minio.endpoint})

    for name, (_, _, expected) in cases.items():
        assert expected in failure(updates[f"{name}.csv"])
    assert "wrong-secret" not in updates.output and minio.secret_key not in updates.output


def test_a_cut_off_body_is_tried_again_and_never_stored(repo, bucket, proxy):
    def cut(request, forward):
        reply = forward()
        return Reply(reply.body[:50], reply.status, reply.headers)

    add(repo, "d.csv", url=f"s3://{bucket}/prices.csv", bucket={"endpoint": proxy.address, **OWN_KEY})
    proxy.fault = cut
    assert "cut off" in failure(run(repo, status=1)["d.csv"])
    assert not repo.objects() and not leftovers(repo)

    proxy.requests.clear()
    proxy.fault = lambda request, forward: cut(request, forward) if len(proxy.requests) == 1 else None
    assert stored(repo, run(repo)["d.csv"]) == table(1).encode()


def test_links_dates_and_members_work_in_a_bucket(repo, minio, bucket):
    for year in (2028, 2029):
        minio.client.put_object(Bucket=bucket, Key=f"out/all-{year}.zip", Body=zipped({"d.csv": table(year % 10)}))
    shared = {"bucket": {"endpoint": minio.endpoint, **OWN_KEY}, "extract": "d.csv"}
    add(repo, "link.csv", url=f"s3://{bucket}/out/", link=r"\.zip$", **shared)
    add(repo, "dated.csv", url=f"s3://{bucket}/out/all-{{year}}.zip", **shared)
    updates = run(repo, env={"AUTOUPDATE_NOW": "2030-01-07T05:00:00+00:00"})
    assert {stored(repo, update) for update in updates.values()} == {table(9).encode()}
