"""A whole comparison: unpack, pair the members, and compare each. Its findings are only what reading showed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.compare.differences import Comparison, FileDiff, Finding, quoted, web_page_finding
from autoupdate.compare.member import Member, Tally, unchanged
from autoupdate.compare.sameness import same_file, same_files
from autoupdate.compare.stamps import ignore_line
from autoupdate.compare.table_diff import Request
from autoupdate.compare.wanted import Wanted
from autoupdate.tables.formats.geo import can_read_geo, sidecars
from autoupdate.tables.kinds import Kind, kind_of, suffix
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Unreadable
from autoupdate.tables.unpack import inner_name, is_container, unpack
from autoupdate.tables.web_page import is_web_page

Files = Mapping[str, Path]

_SURE_OF_ORDER = 100_000  # Past this many rows we suggest ignoring their order without trying it first.


def compare(
    old: Path | None,
    new: Path,
    name: str,
    rules: Rules,
    *,
    old_lost: bool = False,
    wanted: Wanted | None = None,
    old_name: str | None = None,
) -> Comparison:
    """`name` gives the type of both versions, unless the old one has another: `old_name`."""
    with Scratch() as scratch:
        tally = Tally(Request(rules, scratch, wanted or Wanted()), is_container(new, name))
        try:
            comparison = _compare(old, new, old_name or name, name, tally)
        except UpdateError as error:
            tally.findings.append(
                Finding("fail", "unreadable" if isinstance(error, Unreadable) else "limit", str(error))
            )
            comparison = Comparison()
        except OSError as error:
            tally.findings.append(Finding("fail", "unreadable", f"{name} could not be compared: {error.strerror}."))
            comparison = Comparison()
    if old_lost:
        tally.findings.append(Finding("hold", "unchecked", "Not checked. The last version could not be fetched."))
    several = tally.in_container or len(comparison.tables) > 1
    return replace(comparison, findings=tuple(tally.findings), first=old is None and not old_lost, several=several)


def _compare(old: Path | None, new: Path, old_name: str, name: str, tally: Tally) -> Comparison:
    rules, scratch = tally.request.rules, tally.request.scratch
    packed = tally.in_container or inner_name(name) != name
    if packed and new.is_file() and is_web_page(new, name):
        tally.findings.append(web_page_finding(name))
        return Comparison()
    before = _unpack_old(old, old_name, tally)
    after = unpack(new, name, scratch, rules.ignore_members)
    pairs = _pair(before or {}, after, tally)
    comparable = before is not None and old is not None and old.is_dir() == new.is_dir()
    before = before or {}

    changed = [member for member in after if not _is_same(before, pairs[member], after, member, rules)]
    same_names = before.keys() == after.keys() if tally.in_container else len(before) == 1
    if comparable and same_names and not changed:
        return _describe_same(after, tally)

    covered = {other for member in after if can_read_geo() for other in sidecars(member, after)}
    for member in changed:
        if member not in covered:
            earlier = pairs[member]
            tally.add(Member(earlier, before) if earlier else None, Member(member, after))
    _check_whole(tally, after, had_last=bool(before))
    comparison = Comparison(
        tables=tuple(tally.tables), files=tuple(tally.files), unchanged_members=len(after) - len(changed)
    )
    return _explained(comparison, before, after, tally) if comparable else comparison


def _unpack_old(old: Path | None, name: str, tally: Tally) -> Files | None:
    try:
        return unpack(old, name, tally.request.scratch, tally.request.rules.ignore_members) if old else None
    except UpdateError as error:
        tally.findings.append(Finding("hold", "unchecked", f"Not checked. The last version of {error}"))
        return None


def _pair(before: Files, after: Files, tally: Tally) -> dict[str, str | None]:
    """For each new member, the old one to compare it with."""
    pairs = {name: name if name in before else None for name in after}
    gone, came = [name for name in before if name not in after], [name for name in after if name not in before]
    if len(gone) == len(came) == 1 and (not tally.in_container or suffix(gone[0]) == suffix(came[0])):
        pairs[came[0]] = gone[0]  # Renamed, as members with a date in their name are.
        if not tally.in_container:
            return pairs
    else:
        tally.files += [FileDiff(name, before[name].stat().st_size, None) for name in gone]
    if gone:
        tally.findings.append(Finding("hold", "members", f"Members are gone: {quoted(gone)}."))
    return pairs


def _is_same(before: Files, earlier: str | None, after: Files, name: str, rules: Rules) -> bool:
    return (
        earlier is not None
        and suffix(earlier) == suffix(name)
        and same_file(before[earlier], after[name], name, rules)
        and same_files(sidecars(earlier, before), sidecars(name, after), rules)
    )


def _describe_same(files: Files, tally: Tally) -> Comparison:
    if tally.in_container and len(files) > 1:
        return Comparison(same=True, unchanged_members=len(files))
    for name in files:
        tally.add(None, Member(name, files))
    tally.findings.clear()  # Whatever is wrong with this content was accepted before.
    _check_keys(tally)
    return Comparison(same=True, tables=tuple(map(unchanged, tally.tables)))


def _check_whole(tally: Tally, files: Files, had_last: bool) -> None:
    _check_keys(tally)
    _check_ignored_columns(tally, files)
    if tally.request.rules.allow_empty:
        return
    if tally.in_container and not any(path.stat().st_size for path in files.values()):
        tally.findings.append(Finding("fail", "empty", "The archive or folder is empty."))
    elif not had_last and tally.tables and not any(table.rows.new for table in tally.tables):
        tally.findings.append(
            Finding("fail", "no_rows", "There are no rows: it may be an error message. If not, set checks.allow_empty.")
        )


def _check_ignored_columns(tally: Tally, files: Files) -> None:
    # In JSON the setting also names fields around the records and whole objects, which are no columns.
    is_json = any(kind_of(name) in (Kind.JSON, Kind.JSON_LINES) for name in files)
    strangers = [name for name in tally.request.rules.ignore_columns if name not in tally.columns]
    if strangers and tally.columns and not (tally.in_container or is_json):
        tally.findings.append(Finding("note", "ignore", f"ignore.columns names {quoted(strangers)}: no such column."))


def _check_keys(tally: Tally) -> None:
    for key, unused in tally.keys_unused.items():
        # The table that the key is for may be an unchanged member, which is not read.
        if unused and not tally.in_container:
            advice = "Write several columns as a list: [a, b]" if "," in key[0] else "Correct the key setting"
            message = f"The key {quoted(key)} is not among the columns. {advice}."
            tally.findings.append(Finding("hold", "key", message))


def _explained(comparison: Comparison, before: Files, after: Files, tally: Tally) -> Comparison:
    """Says what changed where the counts don't, and finds the `ignore` setting that would silence it."""
    if not tally.noise or None in tally.noise or any(finding.verdict == "fail" for finding in tally.findings):
        return comparison
    rules = tally.request.rules
    noise = list(filter(None, tally.noise))
    stamps = tuple(dict.fromkeys(column for found in noise for column in found.stamps))
    reordered = any(found.reordered for found in noise)
    for order in dict.fromkeys([reordered or rules.ignore_row_order, True]):
        lenient = replace(rules, ignore_columns=rules.ignore_columns + stamps, ignore_row_order=order)
        sure = (
            reordered and sum(table.rows.new for table in tally.tables) > _SURE_OF_ORDER and not rules.ignore_row_order
        )
        if lenient != rules and (sure or same_files(before, after, lenient)):
            parts = [quoted(stamps)] * bool(stamps) + ["the order of rows"] * (order != rules.ignore_row_order)
            tally.findings.append(Finding("note", "noise", f"Only {' and '.join(parts)} changed."))
            return replace(comparison, ignore=ignore_line(lenient))
    if not any(table.differs for table in tally.tables):
        message = (
            "No cell changed, but something else did, such as a title, a formula, quoting or the order of columns."
        )
        tally.findings.append(Finding("note", "outside_cells", message))
    return comparison
