"""A stand-in for GitHub's API over a bare repository, for what Gitea can't do. It holds us to GitHub's own schema."""

import re
import subprocess

from githubkit_schemas.latest import models

from tests.support.repo import Repo
from tests.support.web import Reply, Server

NAME = "octo/data"
SCHEMAS = {
    "create_pull": "ReposOwnerRepoPullsPostBody",
    "edit_pull": "ReposOwnerRepoPullsPullNumberPatchBody",
    "merge": "ReposOwnerRepoPullsPullNumberMergePutBody",
    "request_review": "ReposOwnerRepoPullsPullNumberRequestedReviewersPostBodyAnyof0",
    "create_issue": "ReposOwnerRepoIssuesPostBody",
    "edit_issue": "ReposOwnerRepoIssuesIssueNumberPatchBody",
    "comment": "ReposOwnerRepoIssuesIssueNumberCommentsPostBody",
    "add_labels": "ReposOwnerRepoIssuesIssueNumberLabelsPostBodyOneof0",
    "create_label": "ReposOwnerRepoLabelsPostBody",
    "set_status": "ReposOwnerRepoStatusesShaPostBody",
}
ROUTES = {
    "GET ": "repository",
    "GET /pulls": "list_pulls",
    "POST /pulls": "create_pull",
    r"GET /(?:pulls|issues)/(\d+)": "item",
    r"PATCH /pulls/(\d+)": "edit_pull",
    r"PUT /pulls/(\d+)/merge": "merge",
    r"POST /pulls/(\d+)/requested_reviewers": "request_review",
    r"GET /(?:pulls|issues)/(\d+)/(reviews|comments)": "list_of",
    "GET /issues": "list_issues",
    "POST /issues": "create_issue",
    r"PATCH /issues/(\d+)": "edit_issue",
    r"POST /issues/(\d+)/comments": "comment",
    r"POST /issues/(\d+)/labels": "add_labels",
    r"DELETE /issues/(\d+)/labels/(.+)": "remove_label",
    "GET /labels": "list_labels",
    "POST /labels": "create_label",
    r"POST /statuses/(\w+)": "set_status",
    r"GET /commits/(\w+)/(status|check-runs|check-suites)": "list_checks",
}


class GitHub(Server):
    def __init__(self, bare):
        super().__init__()
        self.bare = bare
        self.items, self.labels, self.statuses = {}, [], {}
        self.checks = {"check-runs": [], "check-suites": []}
        self.settings = {
            "id": 1,
            "owner": {"login": "octo"},
            "private": False,
            "has_issues": True,
            "default_branch": "main",
        }
        self.fault = None
        self.violations = []

    @property
    def pulls(self):
        return [item for item in self.items.values() if "head" in item]

    @property
    def issues(self):
        return [item for item in self.items.values() if "head" not in item]

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def git(self, *arguments):
        return subprocess.run(
            ["git", "-C", self.bare, *arguments], check=True, capture_output=True, text=True
        ).stdout.strip()

    def answer(self, request):
        return (self.fault and self.fault(request, lambda: self._route(request))) or self._route(request)

    def _route(self, request):
        call = f"{request.method} {request.path.removeprefix(f'/repos/{NAME}')}"
        for pattern, name in ROUTES.items():
            if found := re.fullmatch(pattern, call):
                if name in SCHEMAS:
                    self._validate(name, request.json)
                result = getattr(self, name)(
                    request, *(int(g) if len(g) < 9 and g.isdecimal() else g for g in found.groups())
                )
                return result if isinstance(result, Reply) else Reply(result)
        self.violations.append(f"no such endpoint: {call}")
        return Reply({"message": "Not Found"}, 404)

    def _validate(self, name, body):
        model = getattr(models, SCHEMAS[name].replace("Anyof0", "Anyof1" if "team_reviewers" in body else "Anyof0"))
        try:
            model.model_validate(body)
            assert set(body) <= {field.alias or key for key, field in model.model_fields.items()}
            assert len(body.get("body", "")) <= 65_536 and len(body.get("description", "")) <= 140
        except (ValueError, AssertionError) as error:
            self.violations.append(f"{name}: {error!r}")

    def _page(self, request, items, field=None):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = (
            {"Link": f'<{self.address}{request.path}?page={page + 1}>; rel="next"'} if len(items) > page * size else {}
        )
        items = items[(page - 1) * size : page * size]
        return Reply({field: items} if field else items, headers=link)

    def add_item(self, **fields):
        number = len(self.items) + 1
        self.items[number] = {
            "number": number, "html_url": f"{self.address}/{NAME}/pull/{number}", "state": "open", "body": None,
            "labels": [], "comments": [], "reviews": [], "requested_reviewers": [], "closed_at": None, "merged_at": None,
            "user": {"type": "Bot"}, "author_association": "NONE", **fields,
        }  # fmt: skip
        return self.items[number]

    def add_pull(self, head, base="main", repository=1, **fields):
        sides = {"head": {"ref": head, "repo": {"id": repository}}, "base": {"ref": base, "repo": {"id": 1}}}
        return self.add_item(**sides, pull_request={"url": "x"}, **fields)

    def repository(self, request):
        return self.settings

    def item(self, request, number):
        return self.items[number]

    def list_pulls(self, request):
        owner, _, branch = request.query.get("head", "").rpartition(":")  # GitHub ignores a bare branch name.
        pulls = [pull for pull in self.pulls if pull["state"] == request.query["state"]]
        return self._page(request, [pull for pull in pulls if not owner or pull["head"]["ref"] == branch][::-1])

    def create_pull(self, request):
        fields = request.json
        taken = [pull["head"] for pull in self.pulls if pull["state"] == "open"]
        if {"ref": fields["head"], "repo": {"id": 1}} in taken or fields["head"] == fields["base"]:
            return Reply(
                {"message": "Validation Failed", "errors": [{"message": "A pull request already exists"}]}, 422
            )
        pull = self.add_pull(**fields)
        self.git("symbolic-ref", f"refs/pull/{pull['number']}/head", f"refs/heads/{fields['head']}")
        return Reply(pull, 201)

    def close(self, number):
        self.git("update-ref", "--no-deref", f"refs/pull/{number}/head", f"refs/pull/{number}/head")
        self.items[number] |= {"state": "closed", "closed_at": f"2030-01-01T00:{len(self.requests) % 60:02}:00Z"}

    def edit_pull(self, request, number):
        if request.json.get("state") == "closed":
            self.close(number)
        return self.edit_issue(request, number)

    def edit_issue(self, request, number):
        self.items[number] |= request.json
        return self.items[number]

    def merge(self, request, number):
        if request.json["sha"] != self.git("rev-parse", f"refs/pull/{number}/head"):
            return Reply({"message": "Head branch was modified"}, 409)
        self.git("update-ref", "refs/heads/main", request.json["sha"])
        self.close(number)
        self.items[number]["merged_at"] = self.items[number]["closed_at"]
        return {"merged": True}

    def request_review(self, request, number):
        names = request.json.get("reviewers") or request.json["team_reviewers"]
        if "stranger" in names:
            return Reply({"message": "Reviews may only be requested from collaborators."}, 422)
        self.items[number]["requested_reviewers"] += names
        return self.items[number]

    def list_of(self, request, number, what):
        return self._page(request, self.items[number][what])

    def list_issues(self, request):
        return self._page(request, [item for item in self.items.values() if item["state"] == request.query["state"]])

    def create_issue(self, request):
        return Reply(self.add_item(**request.json), 201)

    def comment(self, request, number):
        self.items[number]["comments"].append(request.json)
        return Reply(request.json, 201)

    def add_labels(self, request, number):
        self.items[number]["labels"] += [{"name": name} for name in request.json["labels"]]
        return self.items[number]["labels"]

    def remove_label(self, request, number, name):
        self.items[number]["labels"].remove({"name": name})
        return self.items[number]["labels"]

    def list_labels(self, request):
        return self._page(request, self.labels)

    def create_label(self, request):
        self.labels.append(request.json | {"id": len(self.labels)})
        return Reply(self.labels[-1], 201)

    def set_status(self, request, commit):
        self.statuses.setdefault(commit, {})[request.json["context"]] = request.json
        return Reply(request.json, 201)

    def list_checks(self, request, commit, what):
        if what == "status":
            return self._page(request, list(self.statuses.get(commit, {}).values()), "statuses")
        return self._page(request, self.checks[what], what.replace("-", "_"))


class GitHubRepo(Repo):
    nightly_mode = "--create-pr"

    def __init__(self, folder):
        super().__init__(folder)
        self.github = GitHub(folder / "origin.git")
        self.env |= {
            "GITHUB_TOKEN": "ghs_standin0token",
            "GITHUB_API_URL": self.github.address,
            "GITHUB_REPOSITORY": NAME,
        }
