"""`init`, `add`, `remove` and `validate`, from nothing, from DVC, and from Our World in Data's layout."""

import io
import json

import jsonschema
import openpyxl
import pytest
import yaml

from tests.support.repo import Repo, md5, table


@pytest.fixture
def bare(tmp_path):
    return Repo(tmp_path, dvc=False)


def test_from_nothing_to_dvc_pull(bare, minio, publisher):
    bucket = minio.new_bucket()
    bare.env |= {"AWS_ACCESS_KEY_ID": minio.access_key, "AWS_SECRET_ACCESS_KEY": minio.secret_key}
    said = bare.cli(
        "init", "--store", f"r2://{bucket}", "--endpoint", minio.endpoint, "--action", "octo/autoupdate@v1"
    ).stdout
    assert "R2_SECRET_KEY" in said and "Allow GitHub Actions to create" in said
    assert "uses: octo/autoupdate@v1" in bare.read(".github/workflows/review.yml")
    bare.cli("add", publisher.publish("wild fires.csv", table()).replace(" ", "%20"))
    bare.write("prices.py", f"open('prices.csv', 'w').write({table(2)!r})")
    bare.cli("add", "--script", "prices.py", "--name", "wild fires")
    bare.dvc("status")
    bare.dvc("pull")
    assert "no errors" in bare.cli("validate").stdout
    bare.push()
    bare.nightly()
    bare.merge_branch("auto-wild-fires")
    bare.dvc("pull")
    assert (bare.read("snapshots/wild fires.csv"), bare.read("prices.csv")) == (table(), table(2))
    assert bare.git("status", "--porcelain") == ""


def test_init_overwrites_nothing(repo):
    repo.write(".github/workflows/autoupdate.yml", "mine\n")
    repo.commit()
    repo.cli("init", "--store", "s3://other")
    assert repo.git("status", "--porcelain") == "?? .github/workflows/review.yml"


def test_init_finds_a_free_name_for_its_remote(bare):
    bare.write(".dvc/config", "".join(f"['remote \"{name}\"']\n    url = /{name}\n" for name in ("store", "store2")))
    bare.cli("init", "--store", "s3://bucket")
    assert "remote = store1" in bare.read(".dvc/config")


def test_init_leaves_a_config_with_comments_to_people_and_tells_them_every_option(bare):
    bare.write(".dvc/config", "# Ours\n")
    said = bare.cli("init", "--store", "r2://bucket", "--endpoint", "https://a.r2.cloudflarestorage.com").stdout
    assert "store region auto" in " ".join(said.split())


def test_init_again_still_says_what_is_left_and_keeps_a_relative_store_whole(bare):
    bare.cli("init", "--store=../store")
    assert f"url = {bare.store}\n" in bare.read(".dvc/config")
    assert bare.cli("init").stdout.count("replace <owner>") == 2


def test_opting_an_existing_file_in_and_out_leaves_it_as_it_was(repo, publisher):
    repo.write("data/d.csv", table())
    repo.dvc("add", "data/d.csv")
    repo.commit()
    assert "no source" in repo.cli("add", "data/d.csv.dvc", status=2).stderr
    repo.cli("add", "d.csv.dvc", "--url", publisher.publish("d.csv", table()), cwd=repo.root / "data")
    assert repo.dvc("status", "--json").strip() == "{}" and repo.run("--dry-run").outcome == "unchanged"
    assert "opted in already" in repo.cli("add", "data/d.csv", status=2).stderr
    repo.cli("remove", "data/d.csv.dvc")
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["out/d.csv"], "output of the stage dvc.yaml:build"),
        (["http://127.0.0.1:9/download?id=1"], "--to"),
        (["http://127.0.0.1:9/get.php?id=1"], "--to"),
        (["example.org/d.csv"], "https://"),
        (["http://127.0.0.1:9/d.csv", "--to", "../d.csv"], "outside the repository"),
        (["http://127.0.0.1:9/d.csv", "--to", "README.md"], "git tracks"),
        (["http://127.0.0.1:9/d.csv", "--to", "ignored/d.csv"], "git ignores"),
        (["http://127.0.0.1:9/d.csv?api_key=0123456789abcdef0123"], "secret"),
        (["gopher://127.0.0.1/d.csv"], "must start with"),
    ],
)
def test_add_explains_what_it_cannot_do(repo, arguments, words):
    repo.write("dvc.yaml", "stages:\n  build: {cmd: x, outs: [out]}\n")
    repo.write(".gitignore", "ignored/\n")
    repo.commit()
    done = repo.cli("add", *arguments, status=None)
    assert done.returncode and words in done.stderr and repo.git("status", "--porcelain", "--ignored") == ""


def test_validate_finds_what_would_fail_tonight_and_fixes_the_block(repo):
    repo.cli("init")
    repo.write("d.csv.dvc", "autoupdate:\n  name: D\n  url: http://127.0.0.1:9/${TOKEN}\n  frequency: hourly\n")
    said = repo.cli("validate", status=1).stdout
    for words in ("d.csv.dvc:1: DVC rejects", "finer than .github/workflows/autoupdate.yml:4", "needs TOKEN"):
        assert words in said
    repo.dvc("status", status=1)
    repo.replace(".github/workflows/autoupdate.yml", "17 5 * * *", "17 * * * *")
    assert "fixed" in repo.cli("validate", "--fix").stdout
    repo.dvc("status")
    repo.write("wide.dvc", repo.read("d.csv.dvc").encode("utf-16"))
    assert "wide.dvc: not UTF-8" in repo.cli("validate", status=1).stdout


def test_validate_online_tries_the_store_and_the_token(hosted, minio):
    hosted.use_minio(minio)
    hosted.snapshot(manual=True)
    runner, refs = hosted.runner(), hosted.refs()
    runner.cli("validate", "--online")
    assert hosted.refs() == refs and not hosted.pulls("all")
    assert (
        "R2_SECRET_KEY"
        in runner.cli("validate", "--online", status=1, env={"AWS_SECRET_ACCESS_KEY": "wrong-key"}).stdout
    )
    hosted.api("PUT", "/collaborators/bot", {"permission": "read"})
    assert "contents: write" in runner.cli("validate", "--online", status=1).stdout


def test_validate_online_says_that_origin_is_empty(hosted):
    said = hosted.cli("validate", "--online", status=1).stdout
    assert "origin is empty" in said and "permission" not in said


def test_the_schemas_accept_good_files_and_reject_typos(repo):
    dvc, toml = (json.loads(repo.cli("schema", *flags).stdout) for flags in ([], ["--toml"]))
    block = {"key": "id", "labels": ["a"], "checks": {"max_row_loss": "5%", "schema": "allow"}}
    jsonschema.validate({"meta": {"autoupdate": {"name": "D", **block}}}, dvc)
    jsonschema.validate({"defaults": block, "store": {"url": "s3://x"}}, toml)
    for document, schema in (
        ({"autoupdate": {"name": "D", "frequncy": "daily"}}, dvc),
        ({"updates": {"D": {"x": 1}}}, toml),
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(document, schema)


def test_the_shell_completes_update_names(repo):
    repo.snapshot(name="Wildfires", manual=True)
    env = {"_AUTOUPDATE_COMPLETE": "bash_complete", "COMP_WORDS": "autoupdate pause wi", "COMP_CWORD": "2"}
    assert repo.cli(env=env).stdout == "plain,Wildfires\n"


FRAMEWORK = """\
import pathlib, runpy, sys, yaml
assert sys.argv[2] == "--skip-upload" and pathlib.Path(".env").read_text() == "local"
def save(dvc_file, data):
    path = pathlib.Path("data", dvc_file.removesuffix(".dvc"))
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    document = yaml.safe_load(open(dvc_file))
    document["outs"] = [{"md5": "0" * 32, "path": path.name}]
    document["meta"]["origin"]["date_published"] = "2030-01-01"
    yaml.safe_dump(document, open(dvc_file, "w"))
runpy.run_path(sys.argv[1], {"save": save})
"""
OWID_TOML = """\
runner = "python -m etl.snapshot_command {{script}} --skip-upload"
data_dir = "data/{{dir}}"
exclude = ["snapshots/archive/**"]
[store]
url = "r2://{public}"
private_url = "r2://{private}"
[defaults]
inputs = [".env"]
"""


@pytest.fixture
def owid(bare, minio):
    bare.public, bare.private = minio.new_bucket(), minio.new_bucket()
    bare.env |= {"R2_ENDPOINT": minio.endpoint, "R2_ACCESS_KEY": minio.access_key, "R2_SECRET_KEY": minio.secret_key}
    bare.write("autoupdate.toml", OWID_TOML.format(public=bare.public, private=bare.private))
    bare.write("etl/snapshot_command.py", FRAMEWORK)
    bare.write(".gitignore", "/data\n.env\n")
    bare.write(".env", "local")
    return bare


def flat_key(data):
    return f"{md5(data)[:2]}/{md5(data)[2:]}"


def test_a_framework_in_our_world_in_datas_style(owid, minio):
    folder = "snapshots/who/latest"
    minio.client.put_object(Bucket=owid.public, Key=flat_key(table(1)), Body=table(1))
    origin = "meta:\n  origin:\n    # Kept\n    date_published: '2020-01-01'\n"
    outs = f"outs:\n  - md5: {md5(table(1))}\n    size: {len(table(1))}\n    path: cases.csv\n"
    owid.write(f"{folder}/cases.csv.dvc", f"autoupdate:\n  name: WHO\n{origin}{outs}")
    owid.write(f"{folder}/cases_private.csv.dvc", f"{origin}  is_public: false\n")
    owid.write(
        f"{folder}/cases.py",
        f"save('{folder}/cases.csv.dvc', {table(2)!r})\nsave('{folder}/cases_private.csv.dvc', {table(3)!r})",
    )
    owid.write("snapshots/archive/old.csv.dvc", "autoupdate:\n  name: Old\n")
    owid.write("autoupdate.toml", owid.read("autoupdate.toml") + '[updates.WHO]\nalso = "cases_*.dvc"\n')
    owid.push()
    owid.cli("validate")

    run = owid.run("--push")

    assert (run.outcomes, run.held) == ({"WHO": "proposed"}, False)
    assert (minio.keys(owid.public), minio.keys(owid.private)) == (
        {flat_key(table(1)), flat_key(table(2))},
        {flat_key(table(3))},
    )
    expected = owid.read(f"{folder}/cases.csv.dvc").replace("2020", "2030").replace(md5(table(1)), md5(table(2)))
    assert owid.show("auto-who", f"{folder}/cases.csv.dvc") == expected.strip()
    assert "hash" not in owid.show("auto-who", f"{folder}/cases_private.csv.dvc")
    owid.cli("add", "http://127.0.0.1:9/new.csv")
    assert "autoupdate" in yaml.safe_load(owid.read("snapshots/new.csv.dvc"))


def test_our_world_in_datas_real_files_need_no_edit(owid, minio, outside_data):
    owid.call("tar", "--no-same-owner", "-xzf", outside_data / "real-dvc-files.tar.gz")
    files = [path for path in owid.root.rglob("*.dvc") if "autoupdate" in yaml.safe_load(path.read_text())]
    workbook = openpyxl.Workbook()
    for line in table().splitlines():
        workbook.active.append(line.split(","))
    workbook.save(archived := io.BytesIO())  # A workbook is a zip too.
    for file in files:  # Their scripts are not in the sample, so these stand in, and keep the test off the network.
        data = table() if file.name.endswith(".csv.dvc") else archived.getvalue()
        script = f"save({str(file.relative_to(owid.root))!r}, {data!r})"
        file.with_name(file.name.partition(".")[0] + ".py").write_text(script)
    owid.push()
    owid.cli("validate")

    run = owid.run("--push")

    assert {name: len(update["snapshots"]) for name, update in run.items()} == {"Epoch": 3, "Vaccination coverage": 1}
    assert set(run.outcomes.values()) == {"proposed"}
    assert minio.keys(owid.public) == {flat_key(table()), flat_key(archived.getvalue())}
