"""The store, judged by real `dvc pull`."""

import base64
import random

import pytest
import yaml

from autoupdate.store.config import r2_endpoint
from tests.support.repo import Repo, md5, table
from tests.support.web import Proxy, Reply, Server


@pytest.fixture
def store(repo, minio):
    """MinIO as the repository's store, behind a proxy that sees every request."""
    with Proxy(minio.endpoint) as proxy:
        repo.use_minio(minio, proxy.address)
        yield proxy


def pulled(repo, path="d.csv"):
    reader = repo.clone("--branch", "auto-d")
    reader.dvc("pull")
    assert reader.dvc("status", "--json").strip() == "{}"
    return reader.root / path


def puts(store):
    return [request for request in store.requests if request.method == "PUT"]


def test_an_upload_is_checked_first_verified_and_fit_for_r2(repo, store, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(2)))
    repo.nightly()
    head, put = store.requests
    assert head.method == "HEAD" and put.headers["If-None-Match"] == "*"
    assert base64.b64decode(put.headers["Content-MD5"]).hex() == md5(table(2))
    assert not [
        name for name in put.headers if "checksum" in name.lower() or name.lower() in ("x-amz-acl", "x-amz-trailer")
    ]

    store.requests.clear()
    assert repo.nightly().outcome == "pending" and [request.method for request in store.requests] == ["HEAD"]
    repo.git("push", "--quiet", "origin", ":auto-d")
    assert repo.nightly().outcome == "proposed" and puts(store) == []


def test_a_large_file_goes_in_equal_verified_parts(repo, store, publisher):
    data = random.Random(1).randbytes(20_000_000)
    repo.snapshot("d.bin", url=publisher.publish("d.bin", data))
    repo.nightly()
    assert sorted(len(part.body) for part in puts(store)) == [20_000_000 - (16 << 20), 8 << 20, 8 << 20]
    assert all(part.headers["Content-MD5"] for part in puts(store))
    assert pulled(repo, "d.bin").read_bytes() == data


@pytest.mark.parametrize("size", [1000, 9_000_000])
def test_a_damaged_upload_leaves_no_object_and_no_pointer(repo, store, minio, publisher, size):
    def damage(request, forward):
        if request.method == "PUT":
            request.body = b"!" + request.body[1:]

    store.fault = damage
    repo.snapshot("d.bin", url=publisher.publish("d.bin", b"x" * size))
    assert "400" in repo.nightly(status=1).reason
    assert repo.objects() == set() and "auto-d" not in repo.refs()
    assert not minio.client.list_multipart_uploads(Bucket=repo.bucket).get("Uploads")


def test_a_download_that_breaks_off_is_tried_again(repo, store, publisher):
    def cut_the_first(request, forward):
        if request.method == "GET" and sum(each.method == "GET" for each in store.requests) == 1:
            return Reply(b"id,", headers={"Content-Length": len(table(1))})
        return None

    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    store.fault = cut_the_first
    run = repo.nightly()
    assert run.outcome == "proposed" and not run.held and store.requests[0].method == "GET"


def test_an_object_that_appears_meanwhile_is_not_overwritten(repo, store, publisher):
    repo.put_object(table(2))
    store.fault = lambda request, _: (
        request is store.requests[0] and Reply("", 403)
    )  # As S3 answers without ListBucket.
    repo.snapshot(url=publisher.publish("d.csv", table(2)))
    assert repo.nightly().outcome == "proposed" and [put.status for put in puts(store)] == [412]


def test_an_upload_that_meets_another_under_way_is_sent_again(repo, store, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(2)))
    conflicts = [Reply("<Error><Code>ConditionalRequestConflict</Code></Error>", 409)]
    store.fault = lambda request, _: conflicts.pop() if request.method == "PUT" and conflicts else None
    assert repo.nightly().outcome == "proposed" and not conflicts and repo.objects() == {md5(table(2))}


def test_wrong_keys_are_named_and_r2s_variables_work(repo, store, minio, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(2)))
    assert "R2_SECRET_KEY" in repo.nightly(status=1, env={"AWS_SECRET_ACCESS_KEY": "not-the-key"}).reason
    no_keys = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    assert "no credentials" in repo.nightly(status=1, env=no_keys).reason
    keys = {"R2_ACCESS_KEY": minio.access_key, "R2_SECRET_KEY": minio.secret_key}
    assert repo.nightly(env=no_keys | keys).outcome == "proposed"


@pytest.mark.parametrize("convention", ["raw", "folded"])
def test_a_crlf_file_with_no_hash_field(repo, publisher, convention):
    old, new = (table(version).replace("\n", "\r\n") for version in (1, 2))
    digest = md5(old if convention == "raw" else table(1))
    block = {"name": "D", "url": publisher.publish("d.csv", old)}
    repo.write("d.csv.dvc", yaml.safe_dump({"meta": {"autoupdate": block}, "outs": [{"md5": digest, "path": "d.csv"}]}))
    repo.push()
    assert repo.nightly().outcome == "unchanged"
    repo.put_object(old, digest, prefix="")
    publisher.publish("d.csv", new)
    run = repo.nightly()
    assert not run.held and "hash: md5" in repo.show("auto-d")
    assert pulled(repo).read_bytes() == new.encode()


def test_a_missing_or_damaged_last_version_is_a_hold(repo, publisher):
    repo.snapshot(data=table(1), url=publisher.publish("d.csv", table(2)))
    repo.put_object(table(2), md5(table(1)))
    run = repo.nightly()
    assert (run.outcome, run.held) == ("proposed", True)


def test_private_data_needs_its_own_store_and_config_local_counts(repo, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(2)), meta={"is_public": False})
    assert "private_url" in repo.nightly(status=1).reason and publisher.requests == []
    repo.write("d.csv.dvc", repo.read("d.csv.dvc") + "outs:\n- path: d.csv\n  remote: vault\n")
    repo.push()
    repo.write(".dvc/config.local", "['remote \"vault\"']\n    url = ../../vault\n")
    assert repo.run("--push").outcome == "proposed"
    assert repo.objects() == set() and list((repo.folder / "vault/files/md5").rglob(md5(table(2))[2:]))


def test_the_store_is_the_bases_and_not_a_stale_checkouts(repo, publisher):
    repo.snapshot(url=publisher.publish("d.csv", table(2)))
    stale = repo.clone()
    repo.set_remote(url=repo.folder / "new-store")
    repo.push()
    stale.run("--push")
    assert repo.objects() == set() and pulled(repo).read_text() == table(2)


def test_a_folder_gets_dvcs_own_manifest_and_only_changed_files_are_uploaded(repo, store):
    names = ["a.csv", "a/b.csv", "a-b/é ü.csv", ".hidden", "Z.csv"]
    for number, name in enumerate(names):
        repo.write(f"source/{name}", table(number))
        repo.write(f"d/{name}", table(number))
    repo.dvc("add", "d")
    repo.dvc("push")
    repo.write("d.csv.sh", "cp -r source d; mkdir d/empty")
    repo.cli("add", "d.dvc", "--script", "d.csv.sh", "--name", "D")
    repo.push()
    assert repo.nightly().outcome == "unchanged"

    repo.write("source/a/b.csv", table(9))
    repo.push()
    store.requests.clear()
    run = repo.nightly()
    assert not run.held and [put.path.endswith(".dir") for put in puts(store)] == [False, True]
    assert (pulled(repo, "d") / "a/b.csv").read_text() == table(9)
    repo.write("d/a/b.csv", table(9))
    repo.dvc("add", "d")
    assert yaml.safe_load(repo.read("d.dvc")) == yaml.safe_load(repo.show("auto-d", "d.dvc"))


def test_what_dvc_ignores_stays_out_of_a_folder_and_of_discovery(repo):
    repo.write(".dvcignore", "*.log\n")
    repo.write("data/.dvcignore", "!kept.log\n/d/tmp/\nold/\n")
    names = "d/a.csv d/run.log d/kept.log d/tmp/b.csv d/.git/HEAD d/deep/tmp/c.csv"
    fill = f"cd data; mkdir -p d/tmp d/.git d/deep/tmp; for name in {names}; do printf 'a\\n1\\n' > $name; done"
    repo.snapshot("data/old/d.csv", name="Old", command="false", push=False)
    repo.snapshot("data/d", command=fill)
    assert repo.nightly().outcomes == {"D": "proposed"}
    repo.call("bash", "-c", fill)
    repo.dvc("add", "data/d")
    [by_dvc] = yaml.safe_load(repo.read("data/d.dvc"))["outs"]
    assert (by_dvc["md5"], by_dvc["nfiles"]) == (repo.pointer("auto-d", "data/d.dvc"), 3)


def test_several_outs_and_a_wdir(repo):
    outs = [{**repo.put_object(table(1)), "hash": "md5", "path": name} for name in ("a.csv", "b.csv")]
    repo.write("meta/d.py", f"open('data/a.csv', 'w').write({table(1)!r})\nopen('data/b.csv', 'w').write({table(2)!r})")
    repo.write("meta/d.dvc", yaml.safe_dump({"meta": {"autoupdate": {"name": "D"}}, "wdir": "../data", "outs": outs}))
    repo.push()
    assert [repo.nightly().outcome for _ in range(2)] == ["proposed", "pending"]
    data = pulled(repo, "data")
    assert ((data / "a.csv").read_text(), (data / "b.csv").read_text()) == (table(1), table(2))


class HttpRemote(Server):
    def __init__(self):
        super().__init__()
        self.objects = {}

    def answer(self, request):
        if request.method == "POST":
            self.objects[request.path] = request.body
        return Reply(self.objects[request.path]) if request.path in self.objects else Reply("", 404)


def test_another_kind_of_remote_goes_through_dvc(repo, publisher):
    with HttpRemote() as remote:
        repo.set_remote(url=f"{remote.address}/store")
        repo.snapshot(url=publisher.publish("d.csv", table(1)))
        repo.nightly()
        repo.merge_branch()
        publisher.publish("d.csv", table(2))
        assert repo.nightly().snapshots[0]["diff"]["tables"][0]["rows"]["changed"] == 1
        assert pulled(repo).read_text() == table(2)


def test_one_changed_file_in_a_folder_costs_only_what_the_manifests_say(repo, store):
    fill = "mkdir d; for n in $(seq 60); do printf 'id,v\\n%s,1\\n' $n > d/$n.csv; done; cp changing d/7.csv"
    repo.write("changing", table(1))
    repo.snapshot("d", command=fill)
    repo.nightly()
    repo.merge_branch()
    repo.write("changing", table(2))
    repo.push()
    for outcome in ("proposed", "pending"):
        store.requests.clear()
        run = repo.nightly()
        files = {"".join(request.path.split("/")[-2:]) for request in store.requests if ".dir" not in request.path}
        assert (run.outcome, run.held) == (outcome, False)
        assert files <= {md5(table(1)), md5(table(2))} and len(store.requests) < 12
    assert (pulled(repo, "d") / "7.csv").read_text() == table(2)

    key = md5(table(2))
    repo.minio.client.delete_object(Bucket=repo.bucket, Key=f"data/files/md5/{key[:2]}/{key[2:]}")
    repo.nightly()
    assert key in repo.objects()


def test_a_server_that_takes_no_condition_on_a_multipart_upload(repo, store, publisher):
    def like_r2(request, _forward):
        if request.method == "POST" and request.headers["If-None-Match"]:
            return Reply("<Error><Code>NotImplemented</Code></Error>", 501)
        return None

    store.fault, data = like_r2, random.Random(1).randbytes(9_000_000)
    repo.snapshot("d.bin", url=publisher.publish("d.bin", data))
    assert repo.nightly().outcome == "proposed" and repo.objects() == {md5(data)}
    assert [request.status for request in store.requests if request.method == "POST"] == [200, 501, 200]


def test_validate_online_tries_a_multipart_upload(repo, store):
    assert "store" not in repo.cli("validate", "--online", status=1).stdout  # There is no token.
    assert repo.objects() == {md5("")}
    store.fault = lambda request, _: request.method == "POST" and Reply("<Error><Code>AccessDenied</Code></Error>", 403)
    assert "CreateMultipartUpload answered 403" in repo.cli("validate", "--online", status=1).stdout


@pytest.mark.parametrize("known_to_init", [True, False])
def test_an_s3_store_takes_its_endpoint_from_r2_endpoint(tmp_path, minio, publisher, known_to_init):
    repo, bucket = Repo(tmp_path, dvc=False), minio.new_bucket()
    secrets = {"R2_ENDPOINT": minio.endpoint, "R2_ACCESS_KEY": minio.access_key, "R2_SECRET_KEY": minio.secret_key}
    unset = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "AWS_DEFAULT_REGION"), "")
    said = repo.cli("init", "--store", f"s3://{bucket}", env=secrets if known_to_init else {}).stdout
    assert "dvc[s3]" in said and (minio.endpoint in repo.read(".dvc/config")) == known_to_init
    repo.snapshot(url=publisher.publish("d.csv", table()))
    # Should R2_ENDPOINT be ignored, boto3 takes this one, and not Amazon's.
    nowhere = {"AWS_ENDPOINT_URL_S3": "http://127.0.0.1:9"}
    assert repo.nightly(env=secrets | unset | nowhere).outcome == "proposed" and len(minio.keys(bucket)) == 1


@pytest.mark.parametrize(
    ("options", "variables", "is_taken"),
    [
        ({}, {"AWS_ACCESS_KEY_ID": "one"}, True),
        ({"region": "auto"}, {"AWS_ACCESS_KEY_ID": "one", "R2_ACCESS_KEY": "one"}, True),
        ({}, {"AWS_ACCESS_KEY_ID": "one", "R2_ACCESS_KEY": "another"}, False),
        ({"region": "eu-west-1"}, {}, False),
        ({"profile": "work"}, {}, False),
    ],
)
def test_r2_endpoint_leaves_a_remote_on_aws_alone(monkeypatch, options, variables, is_taken):
    monkeypatch.setattr("os.environ", {"R2_ENDPOINT": "https://r2.example.org", **variables})
    assert bool(r2_endpoint(options)) == is_taken


def test_a_project_in_a_subfolder_has_its_own_remote(repo, publisher):
    project, remote = repo.root / "team", repo.folder / "team-store"
    project.mkdir()
    repo.write(".dvcignore", "team/\n")
    repo.dvc("init", "--subdir", cwd=project)
    repo.snapshot("team/data/d.csv", url=publisher.publish("d.csv", table(1)))
    repo.snapshot("root.csv", name="Root", manual=True)
    assert "project in team has no default remote" in repo.nightly(status=1)["D"]["reasons"][0]
    repo.dvc("remote", "add", "--default", "store", "../../team-store", cwd=project)
    repo.push()
    repo.run("--push")
    repo.merge_branch()
    publisher.publish("d.csv", table(2))
    assert repo.run("--push", "D").snapshots[0]["diff"]["tables"][0]["rows"]["changed"] == 1
    repo.merge_branch()
    repo.dvc("pull", cwd=project)
    assert repo.read("team/data/d.csv") == table(2) and repo.objects() == set() and remote.is_dir()
