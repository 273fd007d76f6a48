"""`init`: the store and the workflows. It adds what is missing and overwrites nothing."""

import json
import os
import posixpath
import re
from importlib import metadata, resources
from pathlib import Path

from msgspec import Struct

from autoupdate.base.errors import SetupError
from autoupdate.base.redact import safe_url
from autoupdate.commands.working_tree import inside_root
from autoupdate.snapshot.project import FILE
from autoupdate.store.config import r2_endpoint
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import from_root

UNKNOWN_ACTION = "<owner>/autoupdate@<commit>"
WORKFLOWS = ("autoupdate.yml", "review.yml")
_DVC_IGNORES = "/config.local\n/tmp\n/cache\n"
_DVC_PLUG_INS = {name: name for name in ("gs", "azure", "gdrive", "ssh", "oss", "hdfs", "webhdfs", "webdav")}
_DVC_PLUG_INS["webdavs"] = "webdav"


class Report(Struct):
    done: list[str] = []
    to_do: list[str] = []


def workflow(name: str, action: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text().replace(UNKNOWN_ACTION, action)


def init(checkout: Checkout, store: str | None, endpoint: str | None, action: str | None) -> Report:
    if action and not re.fullmatch(r"[\w./-]+@[\w./-]+|\./[\w./-]*", action):
        raise SetupError(f"--action {action} is not an action. Write it as OWNER/REPOSITORY@REF.")
    report, action = Report(), action or _installed_action() or UNKNOWN_ACTION
    url = _set_up_store(checkout, store, endpoint, report)
    for name in WORKFLOWS:
        path = f".github/workflows/{name}"
        _create(checkout, path, workflow(name, action), report)
        if UNKNOWN_ACTION.encode() in checkout.tree.read([path]).get(path, b""):
            report.to_do.append(
                f"In {path}, replace {UNKNOWN_ACTION} with the GitHub repository that hosts autoupdate."
            )
    if url:
        report.to_do += _store_steps(checkout, url)
    report.to_do += [
        "Switch on Settings > Actions > General > 'Allow GitHub Actions to create and approve pull requests'.",
        "Add a dataset with `autoupdate add URL`, try `autoupdate run --dry-run`, then commit and push.",
    ]
    return report


def _store_steps(checkout: Checkout, url: str) -> list[str]:
    scheme, separator, _ = url.partition("://")
    if not separator:
        return [f"The store {url} is a folder, so the workflows need a self-hosted runner that has it."]
    plug_in = _DVC_PLUG_INS.get(scheme)
    if scheme not in ("s3", "r2"):
        packages = (
            [f"Give the Action `packages: dvc[{plug_in}]`. `dvc pull` needs that plug-in too."] if plug_in else []
        )
        return [f"Pass the credentials for {scheme}:// under `env:` in both workflows.", *packages]
    steps = [
        "Add the repository secrets R2_ACCESS_KEY and R2_SECRET_KEY, and R2_ENDPOINT unless the store names its "
        "endpoint. For AWS, add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
    ]
    if not checkout.layout.is_flat:
        steps.append(
            "To use `dvc pull`, install DVC's plug-in with `pip install 'dvc[s3]'`, and give it the keys as "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. `autoupdate pull` needs no plug-in."
        )
    return steps


def _installed_action() -> str | None:
    """Installed from GitHub, we know our own repository and commit."""
    origin = json.loads(metadata.distribution("snapshot-autoupdate").read_text("direct_url.json") or "{}")
    found = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    return f"{found[1]}@{origin['vcs_info']['commit_id']}" if found and "vcs_info" in origin else None


def _create(checkout: Checkout, path: str, text: str, report: Report) -> bool:
    file = inside_root(checkout, path)
    if file.exists() or file.is_symlink():
        report.done.append(f"Kept {path}, which exists.")
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    report.done.append(f"Created {path}.")
    return True


def _set_up_store(checkout: Checkout, url: str | None, endpoint: str | None, report: Report) -> str | None:
    project = checkout.layout.dvc_project(from_root(checkout, "here"))
    folder = posixpath.join(project or "", ".dvc")
    if present := checkout.stores.config.default(project or ""):
        report.done.append(f"Kept the store {safe_url(str(present['url']))}.")
        return str(present["url"])
    if not url:
        if endpoint:
            raise SetupError("--endpoint goes with --store. Give both, or neither to keep the data in git.")
        if project is None and not checkout.layout.is_flat:  # So that `dvc status` and `dvc.api` work.
            _create(checkout, f"{folder}/config", "", report)
            _create(checkout, f"{folder}/.gitignore", _DVC_IGNORES, report)
        report.done.append(
            "There is no store, so data is kept in git, up to 50 MB a file. For larger or private data, "
            "run `autoupdate init --store URL` at any time."
        )
        return None
    if not endpoint and url.startswith(("s3://", "r2://")):
        endpoint = os.environ.get("R2_ENDPOINT") if url.startswith("r2://") else r2_endpoint({})
    if url.startswith("r2://") and not endpoint:
        raise SetupError("an R2 store needs --endpoint https://ACCOUNT_ID.r2.cloudflarestorage.com.")
    if endpoint and not (url.startswith(("s3://", "r2://")) and endpoint.startswith(("http://", "https://"))):
        raise SetupError("--endpoint is an https:// address, and goes with an s3:// or r2:// store.")
    url = url if "://" in url else str(Path(url).expanduser().resolve())
    if project is None and checkout.layout.is_flat:
        # A .dvc folder would change how this repository's objects are named.
        text = f"[store]\nurl = {json.dumps(url)}\n" + (f"endpoint = {json.dumps(endpoint)}\n" if endpoint else "")
        if not _create(checkout, FILE, text, report):
            report.to_do.append(f"Add to {FILE}:\n{text}")
    else:
        _add_dvc_remote(checkout, folder, url.replace("r2://", "s3://", 1), endpoint, report)
    return url


def _add_dvc_remote(checkout: Checkout, path: str, url: str, endpoint: str | None, report: Report) -> None:
    from dvc.config import Config, ConfigError

    folder, options = inside_root(checkout, path), {"url": url}
    if endpoint:
        options["endpointurl"] = endpoint
    if ".r2.cloudflarestorage.com" in (endpoint or ""):
        options["region"] = "auto"  # Or DVC would send the reader's default AWS region, which R2 refuses.
    try:
        Config.validate({"remote": {"store": options}})
    except ConfigError as error:
        raise SetupError(f"DVC can't use the store {url}: {error}. Use s3://, r2:// or a folder.") from None
    if (folder / "config").exists() and b"#" in (folder / "config").read_bytes():  # DVC's writer drops comments.
        more = "".join(f" && dvc remote modify store {key} {value}" for key, value in options.items() if key != "url")
        report.to_do.append(f"Give DVC a default remote: `dvc remote add -d store {url}{more}`.")
        return
    with Config(str(folder)).edit("repo") as config:
        names = ["store", *(f"store{number + 1}" for number in range(len(config["remote"])))]
        name = next(name for name in names if name not in config["remote"])
        config["core"]["remote"], config["remote"][name] = name, options
    at = f" at {endpoint}" if endpoint else ""
    report.done.append(f"Set the store {url}{at} in {path}/config, where `dvc pull` finds it too.")
    _create(checkout, f"{path}/.gitignore", _DVC_IGNORES, report)
