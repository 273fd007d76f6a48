"""Puts a proposal's objects in the store, before any pointer to them exists."""

import shutil
from pathlib import Path

from autoupdate.base.records import replace
from autoupdate.model.options import Options
from autoupdate.model.results import Member, Outcome, Result
from autoupdate.proposal.survey import ProposalState
from autoupdate.store import Stores
from autoupdate.store.in_git import refuse_if_echoing, refuse_if_large, refuse_if_private
from autoupdate.store.objects import new_path


def store(result: Result, standing: ProposalState, stores: Stores, options: Options, *, is_private: bool) -> Result:
    """`is_private` says that only trusted people can read what git is to keep."""
    if standing.error or result.outcome not in (Outcome.PROPOSED, Outcome.PENDING):
        return result
    try:
        _check_what_git_keeps(result, is_private)
    except Exception as error:
        return result.failing(error, "settings")
    if options.dry_run:
        folder = options.keep_in
        return result.for_each_member(lambda member: _kept(member, folder)) if folder else result
    try:
        for member in result.changed:
            if member.content:
                stores.save(member.snapshot, member.content)
    except Exception as error:
        return result.failing(error, "publish")
    return result


def _check_what_git_keeps(result: Result, is_private: bool) -> None:
    for member in result.changed:
        if member.snapshot.in_git and member.content:
            refuse_if_private(member.snapshot, is_private)
            refuse_if_large(member.snapshot, member.content.path)
            refuse_if_echoing(member.snapshot, member.content.path)


def _kept(member: Member, folder: Path) -> Member:
    """A first version is moved out of the run's temporary files, so that it outlives them."""
    if not member.content or member.snapshot.pointer:
        return member
    path = shutil.move(member.content.path, new_path(folder, member.snapshot.name))
    return replace(member, content=replace(member.content, path=Path(path)))
