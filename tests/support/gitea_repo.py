"""A repository on Gitea, and what people do there."""

import uuid
from itertools import count, takewhile

from tests.support.repo import Repo
from tests.support.servers import wait_for


class GiteaRepo(Repo):
    nightly_mode = "--create-pr"
    _has_commits = False  # Gitea takes a moment to notice the first push.

    def __init__(self, folder, gitea, private=False, **options):
        self.gitea, self.name = gitea, f"reviewer/data-{uuid.uuid4().hex[:10]}"
        gitea.call("POST", "/user/repos", {"name": self.name.split("/")[1], "private": private})
        self.api("PUT", "/collaborators/bot", {"permission": "write"})
        self.url = f"{gitea.address}/{self.name}.git"
        super().__init__(folder, self.url.replace("://", f"://reviewer:{gitea.tokens['reviewer']}@"), **options)
        self.env |= {"GITHUB_TOKEN": gitea.tokens["bot"], "GITHUB_API_URL": f"{gitea.address}/api/v1"}

    @property
    def bare(self):
        return self.gitea.repositories / f"{self.name}.git"

    def runner(self, hours=24):
        self._has_commits = self._has_commits or wait_for(lambda: not self.api("GET", "")["empty"])
        clone = super().runner(hours)
        clone.git("remote", "set-url", "origin", self.url)  # No persisted credentials.
        return clone

    def api(self, verb, path, body=None, **options):
        return self.gitea.call(verb, f"/repos/{self.name}{path}", body, **options)

    def listing(self, path, **query):
        pages = takewhile(bool, (self.api("GET", path, page=page, limit=50, **query) for page in count(1)))
        return sorted((item for page in pages for item in page), key=lambda item: item["number"])

    def pulls(self, state="open"):
        return self.listing("/pulls", state=state)

    def pull(self):
        """The one that is open."""
        [pull] = self.pulls()
        return pull

    def labels(self, number):
        return {label["name"] for label in self.api("GET", f"/issues/{number}/labels")}

    def label(self, number, name):
        self.api("POST", f"/issues/{number}/labels", {"labels": [name]})

    def status(self, branch="auto-d"):
        statuses = self.api("GET", f"/commits/{self.refs()[branch]}/status")["statuses"] or []
        return {status["context"]: status["status"] for status in statuses}.get("autoupdate/checks")

    def comments(self, number):
        return [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]

    def dashboard(self):
        [issue] = self.listing("/issues", state="all", type="issues")
        return issue

    def settle(self, number):
        """Gitea takes a moment to notice a push, as a person does."""
        branch = self.api("GET", f"/pulls/{number}")["head"]["ref"]
        wait_for(lambda: (refs := self.refs())[f"refs/pull/{number}/head"] == refs[branch])

    def close(self, number):
        self.settle(number)
        self.api("PATCH", f"/pulls/{number}", {"state": "closed"})

    def merge(self, number, method="merge", delete=False):
        self.settle(number)
        body = {"Do": method, "delete_branch_after_merge": delete}
        wait_for(lambda: self.api("POST", f"/pulls/{number}/merge", body, check=False).ok)
        self.sync()
