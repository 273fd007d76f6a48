"""What a review covers: the commit to compare with, and each changed `.dvc` file with the one that it follows."""

import posixpath
import re
from collections.abc import Sequence

from autoupdate.base.errors import SetupError
from autoupdate.commands.review_event import PullRequestEvent
from autoupdate.git.repository import Git
from autoupdate.proposal.commits import BranchLog
from autoupdate.snapshot.dependents import in_dated_folder
from autoupdate.snapshot.update import Update
from autoupdate.workspace.checkout import Checkout


def starting_point(checkout: Checkout, head: str, base: str | None, event: PullRequestEvent) -> str:
    """The newest commit of the base that `head` contains. `base` is what the user named."""
    if not base or not event.base or base.removeprefix("origin/") in (event.base, event.base_branch):
        base = _base_of_trial_merge(checkout.shadow, head, event) or base or event.base
    if not base:
        raise SetupError("name the branch that HEAD is to be merged into, as in `--base origin/main`.")
    return _merge_base(checkout, head, base)


def _base_of_trial_merge(git: Git, head: str, event: PullRequestEvent) -> str | None:
    """GitHub checks out a merge of the pull request into the base's tip, which is newer than the event's base."""
    header = git.text("cat-file", "commit", head).partition("\n\n")[0]  # A shallow clone hides parents elsewhere.
    parents: list[str] = re.findall(r"(?m)^parent (\w+)$", header)
    return parents[0] if parents[1:] == [event.head] else None


def _merge_base(checkout: Checkout, head: str, name: str) -> str:
    clone = checkout.clone
    base = clone.resolve(name) or clone.resolve(f"origin/{name}")
    if base and (found := clone.merge_base(base, head)):
        return found
    remote = checkout.origin()
    remote.refresh()
    if not base:
        is_hash = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", name)
        base = name if is_hash else remote.tip(name.removeprefix("origin/"))
    if not base:
        raise SetupError(f"git knows no revision {name!r}. Fetch it, or name another with --base.")
    remote.fetch([base, head], history=True)
    BranchLog(remote, base).unmerged(head)
    if found := checkout.shadow.merge_base(base, head):
        return found
    raise SetupError(f"HEAD shares no history with {name}. Name the branch that it is to be merged into.")


def changed_files(git: Git, start: str, head: str, updates: Sequence[Update]) -> dict[str, str]:
    """Each file, and the one on the base that it follows: itself, its old name, or its last dated version."""
    fields = iter(git.fields("diff-tree", "-r", "-z", "-M", "--name-status", start, head, "--", "*.dvc"))
    follows, added, edited = {}, [], []
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            follows[next(fields)] = path
        elif status == "A":
            added.append(path)
        else:
            edited.append(path)
            if status != "D":
                follows[path] = path
    # With `versioning: dated`, the first version's folder need not be a date.
    versioned = {file for update in updates if update.settings.versioning == "dated" for file in update.files}
    for path in added:
        follows[path] = _last_version(path, edited, any_folder=path in versioned) or path
    return dict(sorted((_with_changed_data(git, start, head, updates) | follows).items()))


def _with_changed_data(git: Git, start: str, head: str, updates: Sequence[Update]) -> dict[str, str]:
    """A person can edit data that is kept in git without touching its `.dvc` file."""
    in_git = [update for update in updates if any(snapshot.in_git for snapshot in update.snapshots)]
    paths = git.fields("diff-tree", "-r", "-z", "--name-only", start, head) if in_git else []
    return {file: file for update in in_git if update.is_touched_by(paths) for file in update.files}


def _last_version(path: str, edited: Sequence[str], *, any_folder: bool) -> str | None:
    """A new version takes over from the one before, so that one is edited or deleted by the same change."""
    if not in_dated_folder(path):
        return None
    siblings = [other for other in edited if _without_version(other) == _without_version(path)]
    dated = [other for other in siblings if in_dated_folder(other)]
    if dated:
        return max(dated)
    return siblings[0] if any_folder and siblings else None


def _without_version(path: str) -> tuple[str, str]:
    folder, name = posixpath.split(path)
    return posixpath.dirname(folder), name
