"""What the workflow's event says of the pull request under review."""

from typing import Any

from msgspec import Struct

from autoupdate.model.results import ACCEPT
from autoupdate.workspace.checkout import actions_event

_LABEL_CHANGES = ("unlabeled", "label_updated", "label_cleared")  # The last two are Gitea's.


class PullRequestEvent(Struct, frozen=True):
    """Outside a workflow, all of it is empty."""

    number: int | None
    body: str
    head: str | None
    branch: str | None
    base: str | None  # A commit, which may be hours behind the base's tip.
    base_branch: str | None
    from_fork: bool
    has_accept_label: bool
    label_is_new: bool  # Nothing has happened to the pull request since the label was added.
    label_was_removed: bool

    @classmethod
    def read(cls) -> PullRequestEvent:
        event: Any = actions_event()
        pull = event.get("pull_request") or {}
        head, base = pull.get("head") or {}, pull.get("base") or {}
        action, label = event.get("action", "opened"), (event.get("label") or {}).get("name")
        has_label = any(each["name"] == ACCEPT for each in pull.get("labels") or ())
        return cls(
            number=pull.get("number") or event.get("number"),
            body=pull.get("body") or "",
            head=head.get("sha"),
            branch=head.get("ref"),
            base=base.get("sha"),
            base_branch=base.get("ref"),
            from_fork=(head.get("repo") or {}).get("full_name") != (base.get("repo") or {}).get("full_name"),
            has_accept_label=has_label,
            label_is_new=action == "opened" or (action == "labeled" and label == ACCEPT),
            label_was_removed=action in _LABEL_CHANGES and not has_label,
        )
