"""A stand-in for GitHub's API over a bare repository, for what Gitea can't do. It holds us to GitHub's own schema."""

import json
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from githubkit_schemas.latest import models

from tests.support.repo import Repo, Updates
from tests.support.web import Reply, Server

NAME = "octo/data"
JOB_TOKEN = "ghs_standin0token"
TOKEN_OWNER = "mona"  # Of any personal token.
_CODE = re.compile(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)")
_MENTION = re.compile(r"(?<![\w`])@([\w-]+(?:/[\w-]+)?)")
GREEN = ("All checks passed", "No check holds")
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
    r"GET /(?:pulls|issues)/(\d+)/(reviews|comments|events)": "list_of",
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
    "GET /actions/runs": "list_workflow_runs",
}


class Clock:
    """Real time, plus the waits that a run skipped. The run shares it through a file: see on_simulated_clock.py."""

    def __init__(self, file):
        self.file = file
        file.write_text("0")

    def now(self):
        return time.time() + float(self.file.read_text())

    def advance(self, seconds):
        self.file.write_text(str(float(self.file.read_text()) + seconds))


class Limits:
    """Those of the job's own token: requests by the hour, points by the minute, and writes by both."""

    def __init__(self, clock, an_hour=1000, writes_an_hour=500):
        self.clock, self.an_hour, self.writes_an_hour = clock, an_hour, writes_an_hour
        self.reset, self.used, self.writes, self.refusals = 0, 0, [], 0
        self.points = []

    def apply(self, request, forward):
        now = self.clock.now()
        if now >= self.reset:
            self.reset, self.used = now + 3600, 0
        self.writes = [then for then in self.writes if then > now - 3600]
        too_fast = len(self.writes) >= self.writes_an_hour or sum(then > now - 60 for then in self.writes) >= 80
        self.points = [then for then in self.points if then > now - 60] + [now] * (1 if request.method == "GET" else 5)
        if self.used >= self.an_hour:
            self.refusals += 1
            reply = Reply({"message": "API rate limit exceeded for installation"}, 403)
        elif too_fast and request.method == "POST" and request.path.endswith(("/pulls", "/issues", "/comments")):
            self.refusals += 1
            reply = Reply({"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}, 422)
        elif (request.method != "GET" and too_fast) or len(self.points) > 900:
            self.refusals += 1
            reply = Reply({"message": "You have exceeded a secondary rate limit"}, 403)
        else:
            self.used += 1
            self.writes += [] if request.method == "GET" else [now]
            reply = forward()
        reply.headers |= {"x-ratelimit-remaining": self.an_hour - self.used, "x-ratelimit-reset": int(self.reset)}
        return reply


class GitHub(Server):
    def __init__(self, bare):
        super().__init__()
        self.bare = bare
        self.items, self.labels, self.statuses = {}, [], {}
        self.checks = {"check-runs": [], "check-suites": [], "workflow_runs": []}
        self.clock = Clock(bare.with_name("clock"))
        self.limits = None
        self.message = cache(lambda commit: self.git("log", "-1", "--format=%B", commit))
        self._heads, self._just_merged, self._lock = {}, False, threading.RLock()
        pushes = bare.with_name("pushes")
        pushes.touch()
        self._pushes = pushes.open()
        self.hook("post-receive", f"cat >> {pushes}")
        self.settings = {
            "id": 1,
            "full_name": NAME,
            "owner": {"login": "octo"},
            "private": False,
            "has_issues": True,
            "default_branch": "main",
        }
        self.requires_signed_commits = False
        self.notified = []  # Those whom a mention reached.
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

    def __exit__(self, *_):
        self.notice_pushes()
        self._pushes.close()
        super().__exit__()

    def git(self, *arguments):
        command = ["git", "-C", self.bare, "-c", "user.name=GitHub", "-c", "user.email=noreply@example.org", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def hook(self, name, script):
        (self.bare / "hooks").mkdir(exist_ok=True)
        (self.bare / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bare / "hooks" / name).chmod(0o755)

    def cap_refs_per_push(self, most=5):
        self.hook(
            "pre-receive",
            f'[ "$(wc -l)" -le {most} ] || {{ echo "Pushes can not update more than {most} branches or tags."; exit 1; }}',
        )

    def refuse_pushed_workflows(self):
        """As for the job's own token: a push may not change a workflow file on a branch of ours."""
        self.hook(
            "update",
            """case $1 in refs/heads/auto-*) git diff --quiet $2 $3 -- .github || { echo "refusing to allow a GitHub App to create or update workflow"; exit 1; };; esac""",
        )

    def rename(self, name):
        self.settings["full_name"] = name

    def timestamp(self):
        return datetime.fromtimestamp(self.clock.now(), UTC).isoformat()

    def notice_pushes(self):
        with self._lock:
            for _, commit, ref in map(str.split, self._pushes.readlines()):
                self._heads[ref.removeprefix("refs/heads/")] = commit
                for pull in self.pulls:
                    if ref == f"refs/heads/{pull['head']['ref']}" and pull["state"] == "open" and commit.strip("0"):
                        self._touch(pull)

    def _touch(self, item):
        """Every change comes through here, so no moment escapes the promise that green means checked."""
        item["updated_at"] = self.timestamp()
        head = self._heads.get(item["head"]["ref"]) if "head" in item and item["state"] == "open" else None
        if head and head.strip("0") and "Autoupdate-Hold" in self.message(head):
            status = self.statuses.get(head, {}).get("autoupdate/checks", {}).get("state")
            accepted = {"name": "autoupdate:accept"} in item["labels"]
            if any(words in (item["body"] or "") for words in GREEN) or (status == "success" and not accepted):
                self.violations.append(f"green over the held head of {item['number']}")

    def answer(self, request):
        def unlimited():
            return (self.fault and self.fault(request, lambda: self._route(request))) or self._route(request)

        self.notice_pushes()
        return self.limits.apply(request, unlimited) if self.limits else unlimited()

    def _route(self, request):
        with self._lock:
            return self._route_alone(request)

    def _route_alone(self, request):
        prefix = re.match(r"/repos/[^/]+/[^/]+|/repositories/1|", request.path)[0]
        if prefix == f"/repos/{NAME}" != f"/repos/{self.settings['full_name']}":
            location = {"Location": f"{self.address}/repositories/1{request.target.removeprefix(prefix)}"}
            return Reply({"message": "Moved Permanently"}, 301 if request.method == "GET" else 307, location)
        call = f"{request.method} {request.path.removeprefix(prefix)}"
        if "/check-" in call and " github_pat_" in request.headers["Authorization"]:  # A fine-grained token.
            return Reply({"message": "Resource not accessible by personal access token"}, 403)
        for pattern, name in ROUTES.items():
            if found := re.fullmatch(pattern, call):
                if name in SCHEMAS:
                    self._validate(name, request.json)
                    self._notify(request)
                result = getattr(self, name)(
                    request, *(int(g) if len(g) < 9 and g.isdecimal() else g for g in found.groups())
                )
                if request.method != "GET" and (number := re.match(r"\w+ /(?:pulls|issues)/(\d+)", call)):
                    self._touch(self.items[int(number[1])])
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

    def _notify(self, request):
        """The job's token reaches no team, and a person's token doesn't reach that person."""
        is_job = JOB_TOKEN in request.headers["Authorization"]
        for name in _MENTION.findall(_CODE.sub("", request.json.get("body") or "")):
            is_lost = "/" in name if is_job else name == TOKEN_OWNER
            if not is_lost:
                self.notified.append(name)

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
            "labels": [], "comments": [], "reviews": [], "events": [], "updated_at": self.timestamp(),
            "requested_reviewers": [], "closed_at": None, "merged_at": None,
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
        if request.query.get("sort") == "updated":
            pulls.sort(key=lambda pull: pull["updated_at"])
        pulls = [pull for pull in reversed(pulls) if not owner or pull["head"]["ref"] == branch]
        return self._page(request, pulls)

    def create_pull(self, request):
        fields = request.json
        taken = [pull["head"] for pull in self.pulls if pull["state"] == "open"]
        if {"ref": fields["head"], "repo": {"id": 1}} in taken or fields["head"] == fields["base"]:
            return Reply(
                {"message": "Validation Failed", "errors": [{"message": "A pull request already exists"}]}, 422
            )
        pull = self.add_pull(**fields)
        pull["base"]["sha"] = self.git("rev-parse", fields["base"])  # It stays behind when the base moves on.
        self.git("symbolic-ref", f"refs/pull/{pull['number']}/head", f"refs/heads/{fields['head']}")
        self._touch(pull)
        return Reply(pull, 201)

    def close(self, number):
        self.git("update-ref", "--no-deref", f"refs/pull/{number}/head", f"refs/pull/{number}/head")
        self.items[number] |= {"state": "closed", "closed_at": self.timestamp(), "updated_at": self.timestamp()}

    def label(self, number, name, by="octocat"):
        """As a person does it."""
        self.items[number]["labels"].append({"name": name})
        event = {"event": "labeled", "label": {"name": name}, "actor": {"login": by}, "created_at": self.timestamp()}
        self.items[number]["events"].append(event)
        self._touch(self.items[number])

    def update_branch(self, number):
        """The button that merges the base into the branch."""
        branch = self.items[number]["head"]["ref"]
        tree = self.git("merge-tree", "--write-tree", branch, "main")
        commit = self.git("commit-tree", tree, "-p", branch, "-p", "main", "-m", f"Merge branch 'main' into {branch}")
        self.git("update-ref", f"refs/heads/{branch}", commit)

    def trial_merge(self, number):
        """What a `pull_request` workflow checks out. Its first parent is the base as it is now."""
        ref, head = f"refs/pull/{number}/merge", self.git("rev-parse", f"refs/pull/{number}/head")
        tree = self.git("merge-tree", "--write-tree", "main", head)
        self.git("update-ref", ref, self.git("commit-tree", tree, "-p", "main", "-p", head, "-m", "Merge"))
        return ref

    def event(self, number):
        pull = self.items[number]
        head = pull["head"] | {"sha": self.git("rev-parse", f"refs/pull/{number}/head")}
        return {"action": "synchronize", "pull_request": pull | {"head": head}}

    def run_workflow(self, file, conclusion, job="job"):
        """Each run adds a suite, and the old ones stay. One that waits for approval, or never began, has no job."""
        number = len(self.checks["workflow_runs"]) + 1
        common = {"id": number, "conclusion": conclusion, "app": {"slug": "github-actions"}}
        self.checks["workflow_runs"].append(
            common
            | {"name": file, "path": f".github/workflows/{file}", "event": "pull_request", "check_suite_id": number}
        )
        self.checks["check-suites"].append(common)
        if conclusion not in ("action_required", "cancelled"):
            self.checks["check-runs"].append(common | {"name": job, "check_suite": {"id": number}})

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
        if self.statuses.get(request.json["sha"], {}).get("autoupdate/checks", {}).get("state") != "success":
            return Reply(
                {"message": 'Required status check "autoupdate/checks" is expected.'}, 405
            )  # A protected base.
        is_author = JOB_TOKEN in request.headers["Authorization"]
        # GitHub signs a squash itself, but only for the pull request's author.
        if self.requires_signed_commits and not (is_author and request.json["merge_method"] == "squash"):
            return Reply({"message": "Commits must have verified signatures."}, 405)
        self._just_merged = not self._just_merged
        if not self._just_merged:
            return Reply({"message": "Base branch was modified. Review and try the merge again."}, 405)
        tree = self.git("merge-tree", "--write-tree", "main", request.json["sha"])
        squash = self.git("commit-tree", tree, "-p", "main", "-m", self.message(request.json["sha"]))
        self.git("update-ref", "refs/heads/main", squash)
        self.close(number)
        self.items[number]["merged_at"] = self.items[number]["closed_at"]
        return {"merged": True}

    def request_review(self, request, number):
        names = [*request.json.get("reviewers", ()), *request.json.get("team_reviewers", ())]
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
        for pull in self.pulls:
            if self._heads.get(pull["head"]["ref"]) == commit:
                self._touch(pull)
        return Reply(request.json, 201)

    def list_checks(self, request, commit, what):
        if what == "status":
            return self._page(request, list(self.statuses.get(commit, {}).values()), "statuses")
        return self._page(request, self.checks[what], what.replace("-", "_"))

    def list_workflow_runs(self, request):
        return self._page(request, self.checks.get("workflow_runs", [])[::-1], "workflow_runs")


class GitHubRepo(Repo):
    nightly_mode = "--create-pr"

    def __init__(self, folder):
        super().__init__(folder)
        self.github = GitHub(folder / "origin.git")
        self.env |= {
            "GITHUB_TOKEN": JOB_TOKEN,
            "GITHUB_API_URL": self.github.address,
            "GITHUB_REPOSITORY": NAME,
        }

    def review(self, number, **options):
        """As the review workflow runs it: on the trial merge, at depth 1, with the forge's event."""
        runner, event = self.clone("--depth=1"), self.folder / "event.json"
        runner.git("fetch", "--quiet", "--depth=1", "origin", self.github.trial_merge(number))
        runner.git("checkout", "--quiet", "FETCH_HEAD")
        event.write_text(json.dumps(self.github.event(number)))
        return runner.cli("review", env={"GITHUB_EVENT_PATH": str(event)}, **options)

    def nightly_on_the_clock(self, *arguments, hours=24, **options):
        """With the waits of a real run, which only move the stand-in's clock."""
        self.github.clock.advance(hours * 3600)
        script = Path(__file__).with_name("on_simulated_clock.py")
        command = ("python", "-P", script, self.github.clock.file, "run", "--create-pr", "--json", *arguments)
        return Updates(self.runner(hours).call(*command, **options))
