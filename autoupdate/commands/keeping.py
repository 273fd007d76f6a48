"""Where a snapshot's data is kept, in git or in a store, and `move`, which changes that."""

from contextlib import suppress

from autoupdate.base.content import Content, hash_path, pointer_of
from autoupdate.base.disk import copy
from autoupdate.base.errors import Error, SetupError, UpdateError
from autoupdate.base.records import replace
from autoupdate.commands import retrieve
from autoupdate.commands.versions import load
from autoupdate.commands.working_tree import inside_root, read_document, write_data, write_document
from autoupdate.forge import token_from_environment
from autoupdate.snapshot import fields, git_rules
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.edit import REMOVE, edit
from autoupdate.snapshot.git_rules import Rule
from autoupdate.snapshot.outputs import FETCHED_MD5
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.store.in_git import refuse_if_echoing, refuse_if_large, refuse_if_private
from autoupdate.store.objects import new_path
from autoupdate.workspace.checkout import Checkout


def is_private_repository(checkout: Checkout) -> bool | None:
    """None if the forge can't be asked."""
    with suppress(Error):
        if token_from_environment() and not checkout.forge:
            checkout.forge = checkout.connect()[1]
        if checkout.forge:
            return checkout.private_repository
    return None


def is_tracked(checkout: Checkout, path: str) -> bool:
    return bool(checkout.clone.run("--literal-pathspecs", "ls-files", "--", path))


def is_ignored(checkout: Checkout, path: str) -> bool:
    return bool(checkout.clone.run("check-ignore", "--", path, ok=(0, 1)))


def keep_out_of_git(checkout: Checkout, path: str) -> None:
    if not is_ignored(checkout, path):
        _write_rule(checkout, git_rules.ignoring(path))


def refuse_if_filtered(checkout: Checkout, path: str) -> None:
    """What git has of such a file is not the data."""
    files = checkout.clone.run("--literal-pathspecs", "ls-files", "-z", "--", path)
    answers = checkout.clone.run("check-attr", "-z", "--stdin", "filter", stdin=files).split(b"\0")[2::3]
    if filters := set(answers) - {b"unspecified", b"unset"}:
        raise SetupError(
            f"git passes {path} through the filter {min(filters).decode(errors='replace')}, so its commits don't "
            f"hold the data. Run `git rm -r --cached {path}`, and then keep it in a store or add it again."
        )


def keep_in_git(checkout: Checkout, path: str, *, is_folder: bool) -> None:
    """Makes git take the data, and check it out byte for byte."""
    converted = _converted_on_checkout(checkout, path)
    _write_rule(checkout, git_rules.ignoring(path), present=False)
    if is_ignored(checkout, path):
        _write_rule(checkout, git_rules.not_ignoring(path))
    _write_rule(checkout, git_rules.keeping_bytes(path, is_folder))
    for file, data in converted.items():  # The pointer has to name what git holds.
        inside_root(checkout, file).write_bytes(data)
        checkout.clone.run("update-index", "--", file)


def _converted_on_checkout(checkout: Checkout, path: str) -> dict[str, bytes]:
    """Git's own bytes of the files whose working copy differs by nothing but line ends and the like."""
    git = checkout.clone
    local = checkout.tree.read(git.fields("--literal-pathspecs", "ls-files", "-z", "--", path))
    converted = {}
    for file, data in zip(local, git.blobs(f":0:{file}" for file in local), strict=True):
        if data is None or data == local[file]:
            continue
        if git.text("hash-object", "--", file) == git.text("rev-parse", f":0:{file}"):
            converted[file] = data
    return converted


def put_in_git(checkout: Checkout, path: str, content: Content) -> None:
    """Writes data that git doesn't have yet, so that the next `git add` takes all of it, whatever is ignored."""
    write_data(content, inside_root(checkout, path))
    keep_in_git(checkout, path, is_folder=content.pointer.is_folder)
    checkout.clone.run("--literal-pathspecs", "add", "--force", "--intent-to-add", "--", path)


def _write_rule(checkout: Checkout, rule: Rule, *, present: bool = True) -> None:
    file = inside_root(checkout, rule.file)
    if file.is_symlink():
        raise SetupError(f"{rule.file} is a symlink, which git doesn't follow. Make it a file.")
    before = file.read_bytes() if file.exists() else b""
    after = rule.added_to(before) if present else rule.removed_from(before)
    if after and after != before:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(after)
    elif before and not after:
        file.unlink()


def marked_for_git(checkout: Checkout, document: Document, output: Output) -> Document:
    """With `cache: false`, and the pointer of the data if that is in the working tree."""
    entry = ("outs", output.index)
    document = fields.apply(document, {(*entry, "path"): output.name, (*entry, "cache"): False})
    if pointer := pointer_of(checkout.tree.data(output.path)):
        edits = fields.pointing_at(replace(output, in_git=True, flat=False), pointer)
        return fields.apply(document, edits | {(*entry, *FETCHED_MD5): output.fetched_md5 or pointer.md5})
    return document


def move(checkout: Checkout, snapshot: Snapshot, to: str) -> bool:
    """Returns whether there was anything to do."""
    if to == "store" and snapshot.in_git:
        _move_to_store(checkout, snapshot)
        return True
    if to == "git" and (not snapshot.in_git or is_missing_from_git(checkout, snapshot)):
        _move_to_git(checkout, snapshot)
        return True
    return False


def is_missing_from_git(checkout: Checkout, snapshot: Snapshot) -> bool:
    return bool(snapshot.pointer) and not any(map(checkout.tree.has, checkout.tree.under(snapshot.path)))


def _move_to_git(checkout: Checkout, snapshot: Snapshot) -> None:
    way_out = "Leave it in the store, or set `is_public: true` under `meta` if anyone may read it."
    refuse_if_private(snapshot, bool(is_private_repository(checkout)), way_out)
    document, target = read_document(checkout, snapshot.file), inside_root(checkout, snapshot.path)
    if snapshot.pointer:
        content = load(checkout, snapshot)
        refuse_if_large(snapshot, content.path, "Leave it in the store.")
        refuse_if_echoing(snapshot, content.path)
        if target.exists() and not retrieve.is_kept(checkout, snapshot, hash_path(target)):
            raise UpdateError(
                f"{snapshot.path} holds data that is in no store. Move it away, or `dvc add` and push it."
            )
        own = new_path(checkout.scratch, snapshot.name)
        copy(content.path, own)  # The working copy may be a link into DVC's cache.
        put_in_git(checkout, snapshot.path, Content(own, content.pointer))
    else:
        keep_in_git(checkout, snapshot.path, is_folder=target.is_dir())
    write_document(checkout, marked_for_git(checkout, document, snapshot))


def _refuse_uncommitted_edits(checkout: Checkout, snapshot: Snapshot, fetched: str | None) -> None:
    present, head = checkout.stores.as_committed(snapshot).md5, checkout.clone.resolve("HEAD")
    committed = checkout.stores.as_committed(snapshot, head).md5 if head else None
    if present and present not in (fetched, committed):
        raise UpdateError(f"{snapshot.path} has edits that are not committed. Commit or discard them.")


def _move_to_store(checkout: Checkout, snapshot: Snapshot) -> None:
    """The versions so far stay in git's history."""
    entry, fetched = ("outs", snapshot.index), snapshot.fetched_md5 or snapshot.md5
    _refuse_uncommitted_edits(checkout, snapshot, fetched)
    document = edit(read_document(checkout, snapshot.file), {(*entry, *FETCHED_MD5): REMOVE})
    if document.get(*entry, "meta") == {}:
        document = edit(document, {(*entry, "meta"): REMOVE})
    document = fields.apply(document, {(*entry, "cache"): REMOVE, (*entry, "push"): REMOVE})
    stored, content = checkout.layout.outputs(document)[snapshot.index], None
    checkout.stores.config.options(stored)
    if snapshot.pointer:
        content = load(checkout, snapshot)
        checkout.stores.upload(replace(stored, pointer=None), content)
        if checkout.layout.dvc_project(snapshot.file) is not None:
            checkout.stores.save(stored, content)  # To DVC's cache, or `dvc status` would miss it.
        document = fields.apply(document, fields.pointing_at(stored, content.pointer))
        if content.pointer.md5 != fetched:  # An edit by hand keeps its protection.
            document = fields.apply(document, {(*entry, *FETCHED_MD5): fetched})
    write_document(checkout, document)
    checkout.clone.run("--literal-pathspecs", "rm", "-rfq", "--cached", "--ignore-unmatch", "--", snapshot.path)
    _write_rule(checkout, git_rules.not_ignoring(snapshot.path), present=False)
    _write_rule(checkout, git_rules.keeping_bytes(snapshot.path, bool(content and content.files)), present=False)
    keep_out_of_git(checkout, snapshot.path)
