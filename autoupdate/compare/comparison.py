"""A whole comparison: unpack, pair the members, and compare each. Its findings are only what reading showed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.compare.differences import Comparison, FileDiff, Finding, quoted, web_page_finding
from autoupdate.compare.member import Tally, unchanged
from autoupdate.compare.pairing import across_releases
from autoupdate.compare.sameness import independent, same_file, same_files
from autoupdate.compare.stamps import NOISE_TOLERANCE, ignore_line
from autoupdate.compare.table_diff import Request
from autoupdate.compare.wanted import Wanted
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_of
from autoupdate.tables.read import files_in, read
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.screening import refuse_non_data
from autoupdate.tables.table import Unreadable
from autoupdate.tables.unpack import inner_name, is_container
from autoupdate.tables.web_page import is_web_page

Files = Mapping[str, DataFile]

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
            check = "unreadable" if isinstance(error, Unreadable) else "limit"
            tally.findings.append(Finding("fail", check, str(error), (error.private,) if error.private else ()))
            comparison = Comparison()
        except OSError as error:
            tally.findings.append(Finding("fail", "unreadable", f"{name} could not be compared: {error.strerror}."))
            comparison = Comparison()
    if old_lost:
        tally.findings.append(Finding("hold", "unchecked", "Not checked. The last version could not be fetched."))
    several = tally.in_container or len(comparison.tables) > 1
    comparison = replace(comparison, known_names=frozenset(tally.old_names))
    return replace(comparison, findings=tuple(tally.findings), first=old is None and not old_lost, several=several)


def _compare(old: Path | None, new: Path, old_name: str, name: str, tally: Tally) -> Comparison:
    rules, scratch = tally.request.rules, tally.request.scratch
    if new.is_file() and (tally.in_container or inner_name(name) != name):
        if is_web_page(new, name):
            tally.findings.append(web_page_finding(name))
            return Comparison()
        if not (package := DataFile(name, new, scratch)).signature:
            refuse_non_data(package)  # To say what came in its place.
    before = _unpack_old(old, old_name, tally)
    after = files_in(new, name, rules, scratch)
    tally.in_container |= any(file.is_member for file in after.values())
    comparable = before is not None and old is not None and old.is_dir() == new.is_dir()
    before = before or {}
    tally.old_names.update(before)
    pairs = _pair(before, after, tally)

    members = independent(after)
    changed = [member for member in members if member not in pairs or not same_file(pairs[member], after[member])]
    same_names = before.keys() == after.keys() if tally.in_container else len(before) == 1
    if comparable and same_names and not changed:
        return _describe_same(after, tally)

    for member in changed:
        tally.add(pairs.get(member), after[member])
    _check_whole(tally, after, had_last=bool(before))
    comparison = Comparison(
        tables=tuple(tally.tables), files=tuple(tally.files), unchanged_members=len(members) - len(changed)
    )
    if not comparable:
        return comparison
    return _explained(comparison, before if tally.in_container else pairs, after, tally)


def _unpack_old(old: Path | None, name: str, tally: Tally) -> Files | None:
    try:
        return files_in(old, name, tally.request.rules, tally.request.scratch) if old else None
    except UpdateError as error:
        tally.findings.append(Finding("hold", "unchecked", f"Not checked. The last version of {error}"))
        return None


def _pair(before: Files, after: Files, tally: Tally) -> Files:
    """The old members, by the names of the new ones to compare them with."""
    if not tally.in_container and len(before) == len(after) == 1:
        return dict(zip(after, before.values(), strict=True))
    earlier = {name: name for name in after if name in before}
    if len(earlier) < len(before) and (renamed := across_releases(before, after)):
        example = quoted(next(iter(renamed.items()))[::-1]).replace("”, “", "” to “")
        tally.findings.append(Finding("note", "renamed", f"Dates or versions in members' names changed: {example}."))
        earlier |= renamed
    kept = set(earlier.values())
    gone, came = [name for name in before if name not in kept], [name for name in after if name not in earlier]
    if len(gone) == len(came) == 1 and before[gone[0]].ending == after[came[0]].ending:
        earlier[came[0]] = gone[0]
    else:
        tally.files += [FileDiff(name, before[name].size, None) for name in gone]
    if gone:
        tally.findings.append(Finding("hold", "members", f"Members are gone: {quoted(gone)}."))
    return {name: before[old_name] for name, old_name in earlier.items()}


def _describe_same(files: Files, tally: Tally) -> Comparison:
    tally.request = replace(tally.request, is_same=True)
    if tally.in_container and len(files) > 1:
        _check_keys(tally, files)
        return Comparison(same=True, unchanged_members=len(files))
    for file in files.values():
        tally.add(None, file)
    tally.findings.clear()  # Whatever is wrong with this content was accepted before.
    _check_keys(tally, files)
    return Comparison(same=True, tables=tuple(map(unchanged, tally.tables)))


def _check_whole(tally: Tally, files: Files, had_last: bool) -> None:
    _check_keys(tally, files)
    _check_ignored_columns(tally, files)
    if tally.request.rules.allow_empty:
        return
    if tally.in_container and not any(file.size for file in files.values()):
        tally.findings.append(Finding("fail", "empty", "The archive or folder is empty."))
    elif not had_last and tally.tables and not any(table.rows.new for table in tally.tables):
        tally.findings.append(
            Finding("fail", "no_rows", "There are no rows: it may be an error message. If not, set checks.allow_empty.")
        )


def _check_ignored_columns(tally: Tally, files: Files) -> None:
    strangers = [name for name in tally.request.rules.ignore_columns if name not in tally.columns]
    if not strangers or not tally.columns or tally.in_container:
        return
    # In JSON and XML the setting also names fields around the records and whole objects, which are no columns.
    if not any(format_of(file).name in ("json", "jsonl", "xml") for file in files.values()):
        tally.findings.append(Finding("note", "ignore", f"ignore.columns names {quoted(strangers)}: no such column."))


def _check_keys(tally: Tally, files: Files) -> None:
    if tally.in_container and tally.request.rules.key:
        for file in files.values():  # The table that a key is for may be in an unchanged member.
            if tally.keys_unused and not any(tally.keys_unused.values()):
                break
            with suppress(Unreadable):
                tables = read(file).tables
                for table in tables:
                    tally.note_key(tally.title(file, table, len(tables) > 1), table)
    for key, unused in tally.keys_unused.items():
        if unused:
            advice = "Write several columns as a list: [a, b]" if "," in key[0] else "Correct the key setting"
            message = f"The key {quoted(key)} is not among the columns. {advice}."
            tally.findings.append(Finding("hold", "key", message))


def _explained(comparison: Comparison, before: Files, after: Files, tally: Tally) -> Comparison:
    """Says what changed where the counts don't, and finds the `ignore` setting that would silence it."""
    if not tally.noise or None in tally.noise or any(finding.verdict == "fail" for finding in tally.findings):
        return comparison
    rules = tally.request.rules
    is_sure_of_order = (
        any(noise and noise.reordered for noise in tally.noise)
        and sum(table.rows.new for table in tally.tables) > _SURE_OF_ORDER
        and not rules.ignore_row_order
    )
    for lenient, what in _lenient_rules(tally):
        if lenient != rules and (is_sure_of_order or same_files(_under(lenient, before), _under(lenient, after))):
            tally.findings.append(Finding("note", "noise", f"Only {what} changed."))
            return replace(comparison, ignore=ignore_line(lenient))
    if not any(table.differs for table in tally.tables):
        example = "a title, a footnote, a formula, a number format, quoting or the order of columns"
        message = f"No cell changed, but something else did, such as {example}."
        if any(finding.check == "text" for finding in tally.findings):
            message = "No cell changed."
        tally.findings.append(Finding("note", "outside_cells", message))
    return comparison


def _lenient_rules(tally: Tally) -> Iterator[tuple[Rules, str]]:
    """Settings to try, the mildest first, each with what it ignores."""
    rules, noises = tally.request.rules, list(filter(None, tally.noise))
    parts = []
    if stamps := tuple(dict.fromkeys(column for noise in noises for column in noise.stamps)):
        rules = replace(rules, ignore_columns=rules.ignore_columns + stamps)
        parts.append(quoted(stamps))
    if any(noise.rounding for noise in noises) and rules.tolerance < NOISE_TOLERANCE:
        rules = replace(rules, tolerance=NOISE_TOLERANCE)
        parts.append("the last digits of numbers")
    if rules.ignore_row_order or not any(noise.reordered for noise in noises):
        yield rules, " and ".join(parts)
    if not rules.ignore_row_order:
        yield replace(rules, ignore_row_order=True), " and ".join([*parts, "the order of rows"])


def _under(rules: Rules, files: Files) -> Files:
    return {
        name: replace(file, rules=replace(rules, ignore_members=file.rules.ignore_members), earlier_tables=())
        for name, file in files.items()
    }
