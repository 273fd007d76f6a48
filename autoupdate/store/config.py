"""Which store an output belongs in: `[store]` in autoupdate.toml, or DVC's remotes."""

import io
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autoupdate.base import redact, variables
from autoupdate.base.errors import SetupError, UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.project import StoreSettings
from autoupdate.snapshot.update import Output
from autoupdate.store.backend import Backend
from autoupdate.store.folder import Folder

RemoteOptions = Mapping[str, Any]  # In the words of DVC's config.
NO_STORE = (
    "there is no store, so nobody could follow the pointers. Run `autoupdate init --store URL`, "
    "or set a default DVC remote with `dvc remote add -d`, and commit it. "
    "Small data needs no store: `autoupdate move SNAPSHOT --to git`."
)
_UPLOAD_OPTIONS = {"sse": "ServerSideEncryption", "sse_kms_key_id": "SSEKMSKeyId", "acl": "ACL"}
_SECRET_WORDS = ("secret", "password", "token", "key", "passphrase", "connection_string")


class StoreConfig:
    def __init__(self, tree: Tree, settings: StoreSettings, clone_directory: Path, scratch: Path) -> None:
        self.tree = tree
        self.root = tree.git.root
        self.scratch = scratch
        self._settings = settings
        self._clone_directory = clone_directory
        self._projects: dict[str, Mapping[str, Any]] = {}

    def _dvc(self, project: str) -> Mapping[str, Any]:
        if project not in self._projects:
            self._projects[project] = _read_dvc_config(self.tree, posixpath.join(project, ".dvc"))
        return self._projects[project]

    def cache(self, project: str) -> Folder:
        if not (config := self._dvc(project)):
            return Folder(self._clone_directory / "autoupdate/cache", self.scratch)
        return Folder(Path(config["cache"].get("dir") or self.root / project / ".dvc/cache"), self.scratch)

    def default(self, project: str = "") -> RemoteOptions | None:
        """`[store]` overrides the root's default remote, but not that of a project in a subfolder."""
        if self._settings.url and not (project and self._default_remote(project)):
            return self._own(self._settings.url)
        name = self._default_remote(project)
        return self._remote(name, project) if name else None

    def _default_remote(self, project: str) -> str | None:
        return str(self._dvc(project).get("core", {}).get("remote") or "") or None

    def has_default(self, project: str = "") -> bool:
        return bool(self._settings.url or self._default_remote(project))

    def has_place_for(self, output: Output) -> bool:
        """Whether anything was set up for it. `options` says what is wrong with that."""
        has_private_store = output.public is False and self._settings.private_url
        return bool(output.in_git or output.remote or has_private_store or self.has_default(output.project))

    def options(self, output: Output) -> RemoteOptions:
        if output.remote:
            return self._remote(output.remote, output.project)
        if output.public is False:
            if not self._settings.private_url:
                raise UpdateError(
                    "`is_public: false` needs a private store. "
                    "Set `private_url` under [store] in autoupdate.toml, or `remote:` on the output."
                )
            return self._own(self._settings.private_url)
        if default := self.default(output.project):
            return default
        if output.project:
            raise UpdateError(
                f"the DVC project in {output.project} has no default remote. "
                "Run `dvc remote add -d` in that folder, and commit its .dvc/config."
            )
        raise UpdateError(NO_STORE)

    def _own(self, url: str) -> RemoteOptions:
        return {"url": url, "endpointurl": self._settings.endpoint or os.environ.get("R2_ENDPOINT")}

    def _remote(self, name: str, project: str) -> RemoteOptions:
        remotes = self._dvc(project).get("remote", {})
        options = remotes.get(name.lower()) or remotes.get(name)
        if not options:
            file = posixpath.join(project, ".dvc/config")
            raise UpdateError(f"the DVC remote {name!r} is not in {file}. Add it with `dvc remote add`.")
        if str(options["url"]).startswith("remote://"):
            parent, _, path = options["url"].removeprefix("remote://").partition("/")
            inherited = self._remote(parent, project)
            options = {**inherited, **options, "url": f"{inherited['url'].rstrip('/')}/{path}"}
        return {"endpointurl": self._settings.endpoint or r2_endpoint(options), **options}

    def open(self, options: RemoteOptions) -> Backend:
        url = variables.expand(str(options["url"]))
        for unsupported in ("version_aware", "worktree", "sse_customer_key"):
            if options.get(unsupported):
                raise UpdateError(f"the store {url} sets `{unsupported}`, which is not supported. Use another remote.")
        if url.startswith(("s3://", "r2://")):
            return _bucket(url, options)
        if "://" not in url:
            return Folder(self.root / Path(url).expanduser(), self.scratch)
        from autoupdate.store.through_dvc import DvcRemote

        return DvcRemote(
            {key: value for key, value in options.items() if key != "endpointurl"} | {"url": url}, self.scratch
        )


def r2_endpoint(options: RemoteOptions) -> str | None:
    """R2_ENDPOINT, unless this remote shows a sign of being elsewhere: the variable may be there for a source."""
    aws_key, r2_key = os.environ.get("AWS_ACCESS_KEY_ID"), os.environ.get("R2_ACCESS_KEY")
    has_own_keys = options.get("profile") or options.get("access_key_id") or (aws_key and r2_key and aws_key != r2_key)
    has_own_place = options.get("region", "auto") != "auto" or os.environ.get("AWS_ENDPOINT_URL")
    return None if has_own_keys or has_own_place else os.environ.get("R2_ENDPOINT")


def _read_dvc_config(tree: Tree, folder: str) -> Mapping[str, Any]:
    """The tree's .dvc/config, which may differ from the checked-out one, under this machine's config.local."""
    file = f"{folder}/config"
    committed = tree.read([file]).get(file)
    if committed is None and not (tree.git.root / folder).is_dir():
        return {}
    from dvc.config import Config, ConfigError

    class Committed:
        def open(self, _path: str) -> io.StringIO:
            return io.StringIO((committed or b"").decode("utf-8-sig"))

    class ConfigOfTree(Config):  # type: ignore[misc]
        def _get_fs(self, level: str) -> Any:
            return Committed() if level == "repo" else self.wfs

    try:
        config: Mapping[str, Any] = ConfigOfTree(str(tree.git.root / folder))
    except (ConfigError, UnicodeDecodeError) as error:
        raise SetupError(f"{file}: {error}. Correct it; `dvc config --list` must work.") from None
    for remote in config["remote"].values():
        for name, value in remote.items():
            if isinstance(value, str) and any(word in name for word in _SECRET_WORDS):
                redact.register(value)
    return config


def _bucket(url: str, options: RemoteOptions) -> Backend:
    from autoupdate.base.s3 import Account
    from autoupdate.store.bucket import Bucket

    endpoint = variables.expand(options.get("endpointurl") or "") or None
    if url.startswith("r2://") and not endpoint:
        raise UpdateError(f"the store {url} needs an endpoint. Set R2_ENDPOINT, or `endpoint` under [store].")
    key, secret = options.get("access_key_id"), options.get("secret_access_key")
    if endpoint and not key and not options.get("profile"):
        key, secret = os.environ.get("R2_ACCESS_KEY") or None, os.environ.get("R2_SECRET_KEY") or None
    account = Account(
        endpoint=endpoint,
        region=options.get("region"),
        access_key_id=key,
        secret_access_key=secret,
        session_token=options.get("session_token"),
        profile=options.get("profile"),
        credentials_file=options.get("credentialpath"),
        config_file=options.get("configpath"),
        verify=options.get("ssl_verify"),
        anonymous=bool(options.get("allow_anonymous_login")) and not (key or os.environ.get("AWS_ACCESS_KEY_ID")),
    )
    return Bucket(url, account, {name: options[key] for key, name in _UPLOAD_OPTIONS.items() if options.get(key)})
