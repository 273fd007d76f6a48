"""Real MinIO and Gitea servers on loopback."""

import os
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress

import boto3
import requests

from tests.tools import tool


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if found := condition():
                return found
        time.sleep(0.03)
    raise TimeoutError(condition)


@contextmanager
def _serving(command, folder, env, health_url):
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            command, env={"PATH": os.environ["PATH"], "HOME": str(folder), **env}, stdout=log, stderr=log
        )
    try:
        wait_for(lambda: requests.get(health_url).ok)
        yield
    finally:
        process.kill()
        process.wait()


class Minio:
    access_key, secret_key = "minio-access-key", "minio/secret+key"

    def __init__(self, endpoint):
        self.endpoint = endpoint
        keys = {"aws_access_key_id": self.access_key, "aws_secret_access_key": self.secret_key}
        self.client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def keys(self, bucket):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return {entry["Key"] for page in pages for entry in page.get("Contents", [])}


@contextmanager
def run_minio(folder):
    address = f"127.0.0.1:{free_port()}"
    env = {"MINIO_ROOT_USER": Minio.access_key, "MINIO_ROOT_PASSWORD": Minio.secret_key}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [tool("minio"), "server", "--quiet", "--address", address, folder / "data"]
    with _serving(command, folder, env, f"http://{address}/minio/health/cluster"):
        yield Minio(f"http://{address}")


GITEA_SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
INTERNAL_TOKEN = {hook_token}
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
[git.config]
core.hooksPath = {folder}/hooks
receive.autogc = false
maintenance.auto = false
fetch.writeCommitGraph = false
"""
# Gitea's own hooks start its large program several times for each push, which was much of the tests' time. All that
# they do is to pass the moved branches on to the server. Before a push, only a protected branch needs that.
GITEA_HOOKS = {
    "pre-receive": """\
#!/bin/sh
[ -e "${{0%/*}}/$GITEA_REPO_NAME.protected" ] || exit 0
exec "{gitea}" hook --config="{settings}" pre-receive
""",
    "post-receive": r"""#!/usr/bin/env bash
while read -r old new ref; do
  [[ $ref == refs/heads/* ]] && olds+=",\"$old\"" news+=",\"$new\"" refs+=",\"$ref\""
done
[[ -z $refs || $GITEA_INTERNAL_PUSH == true ]] && exit 0
body="{{\"OldCommitIDs\": [${{olds#,}}], \"NewCommitIDs\": [${{news#,}}], \"RefFullNames\": [${{refs#,}}],
  \"UserID\": $GITEA_PUSHER_ID, \"UserName\": \"$GITEA_PUSHER_NAME\",
  \"PullRequestID\": ${{GITEA_PR_ID:-0}}, \"PushTrigger\": \"$GITEA_PUSH_TRIGGER\"}}"
LC_ALL=C # So that the body's length is in bytes.
exec 3<>/dev/tcp/127.0.0.1/{port}
printf '%s\r\n' "POST /api/internal/hook/post-receive/$GITEA_REPO_USER_NAME/$GITEA_REPO_NAME HTTP/1.0" \
  "X-Gitea-Internal-Auth: Bearer {hook_token}" "Content-Type: application/json" "Content-Length: ${{#body}}" "" >&3
printf %s "$body" >&3
read -r _ status _ <&3
[[ $status == 200 ]]
""",
}


class Gitea:
    """`bot` is autoupdate's account, and `reviewer` a person's."""

    def __init__(self, address, tokens, folder):
        self._hooks = folder / "hooks"
        self.repositories = folder / "data/gitea-repositories"
        self.address = address
        self.tokens = tokens

    def call(self, verb, path, body=None, user="reviewer", check=True, **query):
        if "/branch_protections" in path:  # As in /repos/OWNER/NAME/branch_protections.
            (self._hooks / f"{path.split('/')[3]}.protected").touch()
        headers = {"Authorization": f"token {self.tokens[user]}"}
        response = requests.request(verb, f"{self.address}/api/v1{path}", json=body, params=query, headers=headers)
        if not check:
            return response
        assert response.ok, response.text
        return response.json() if response.content else None


@contextmanager
def run_gitea(folder):
    port, settings = free_port(), folder / "app.ini"
    facts = {
        "folder": folder,
        "port": port,
        "settings": settings,
        "gitea": tool("gitea"),
        "hook_token": uuid.uuid4().hex,
    }
    settings.write_text(GITEA_SETTINGS.format(**facts))
    (folder / "hooks").mkdir()
    for name, script in GITEA_HOOKS.items():
        hook = folder / "hooks" / name
        hook.write_text(script.format(**facts))
        hook.chmod(0o755)
    command, env = (
        [tool("gitea"), "--config", settings, "--work-path", folder],
        {"PATH": os.environ["PATH"], "HOME": str(folder)},
    )

    def admin(*arguments):
        return subprocess.run([*command, *arguments], env=env, check=True, capture_output=True, text=True).stdout

    admin("migrate")
    tokens = {}
    for user in ("bot", "reviewer"):
        account = ["--username", user, "--email", f"{user}@example.org", "--password", uuid.uuid4().hex]
        admin("admin", "user", "create", *account, "--must-change-password=false")
        tokens[user] = admin(
            "admin", "user", "generate-access-token", "--username", user, "--scopes", "all", "--raw"
        ).split()[-1]
    with _serving([*command, "web"], folder, env | {"GOGC": "400"}, f"http://127.0.0.1:{port}/api/healthz"):
        yield Gitea(f"http://127.0.0.1:{port}", tokens, folder)
