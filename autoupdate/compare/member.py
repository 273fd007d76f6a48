"""Compares two versions of one plain file: a whole snapshot, or one member of an archive or folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoupdate.compare.differences import FileDiff, Finding, RowCounts, TableDiff, quoted, web_page_finding
from autoupdate.compare.lines import line_diff
from autoupdate.compare.stamps import Noise, find_noise
from autoupdate.compare.table_diff import Request, TooLarge, declared_key, describe, diff_table
from autoupdate.tables.formats.geo import can_read_geo
from autoupdate.tables.kinds import SERVER_SCRIPTS, Kind, kind_of, suffix
from autoupdate.tables.read import tables_in
from autoupdate.tables.table import Table, Unreadable
from autoupdate.tables.text import blocks
from autoupdate.tables.web_page import is_web_page


@dataclass(frozen=True)
class Member:
    name: str
    files: Mapping[str, Path]  # All of its version's, since a shapefile needs its neighbours.

    @property
    def path(self) -> Path:
        return self.files[self.name]

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def is_blank(self) -> bool:
        return not any(block.removeprefix(b"\xef\xbb\xbf").strip() for block in blocks(self.path))


@dataclass
class Tally:
    """Gathers what the members of one comparison show."""

    request: Request
    in_container: bool
    findings: list[Finding] = field(default_factory=list)
    tables: list[TableDiff] = field(default_factory=list)
    files: list[FileDiff] = field(default_factory=list)
    noise: list[Noise | None] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)  # Of both versions, ignored ones too.
    keys_unused: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def add(self, old: Member | None, new: Member) -> None:
        if is_web_page(new.path, new.name) and not self._may_be_page(old, new):
            self.findings.append(web_page_finding(new.name))
        elif new.is_blank:
            self._add_blank(old, new)
        else:
            try:
                self._add_content(old, new)
            except TooLarge as error:
                self._add_unchecked(old, new, str(error))
            except Unreadable as error:
                self._add_unreadable(old, new, error)

    def _may_be_page(self, old: Member | None, new: Member) -> bool:
        """Archives carry documents under all sorts of names, and a name such as `get.php` allows anything."""
        document = self.in_container and kind_of(new.name) in (Kind.OTHER, Kind.TEXT)
        if old is None:
            return document
        return (document or suffix(new.name) in SERVER_SCRIPTS) and is_web_page(old.path, old.name)

    def _read(self, member: Member) -> list[Table]:
        return tables_in(member.name, member.files, self.request.scratch, self.request.rules.ignore_lines)

    def _problem(self, member: Member) -> Unreadable | None:
        """Reads a file to its end."""
        try:
            for table in self._read(member):
                sum(1 for _ in table.rows())
        except Unreadable as error:
            return error
        return None

    def _add_blank(self, old: Member | None, new: Member) -> None:
        was_filled = old is not None and not old.is_blank
        if not self.request.rules.allow_empty and (was_filled or not self.in_container):
            self.findings.append(Finding("fail", "empty", f"{quoted([new.name])} is empty."))
        self.noise.append(None)
        self.files.append(FileDiff(new.name, old.size if old else None, new.size))

    def _add_unreadable(self, old: Member | None, new: Member, error: Unreadable) -> None:
        old_problem = old and self._problem(old)
        if old_problem:
            new_problem = self._problem(new)
            self._add_unchecked(old, new, str(new_problem) if new_problem else f"The last version of {old_problem}")
            if not new_problem:
                self._add_content(None, new)
        elif old is None and self.request.rules.allow_unreadable:
            self._add_unchecked(old, new, str(error))
        else:
            self.findings.append(Finding("fail", "unreadable", str(error)))

    def _add_unchecked(self, old: Member | None, new: Member, reason: str) -> None:
        self.findings.append(Finding("hold", "unchecked", f"Not checked. {reason}"))
        self.files.append(FileDiff(new.name, old.size if old else None, new.size))

    def _add_content(self, old: Member | None, new: Member) -> None:
        after = self._read(new)
        before = self._read(old) if old and not old.is_blank else []
        if before and not after:
            raise Unreadable(f"{new.name} no longer holds records: it may be an error message.")
        if not after:
            self._add_file(old, new)
            return
        earlier = {table.name: table for table in before}
        if len(before) == len(after) == 1 and before[0].name != after[0].name:
            message = f"The table moved from {quoted([before[0].name or '/'])} to {quoted([after[0].name or '/'])}."
            self.findings.append(Finding("hold", "members", message))
            earlier = {after[0].name: before[0]}
        several = max(len(before), len(after)) > 1
        for table in after:
            self._add_table(self._title(new, table, several), earlier.pop(table.name, None), table, several)
        if earlier:
            message = f"Tables are gone from {quoted([new.name])}: {quoted(list(earlier))}."
            self.findings.append(Finding("hold", "members", message))

    def _title(self, member: Member, table: Table, several: bool) -> str:
        if self.in_container:
            return f"{member.name}:{table.name}" if several else member.name
        return table.name if table.name and (several or kind_of(member.name) is Kind.WORKBOOK) else member.name

    def _add_table(self, title: str, old: Table | None, new: Table, several: bool) -> None:
        self.columns.update(new.columns, old.columns if old else ())
        if old is None:
            diff = describe(title, new, self.request)
            self.noise.append(None)
        else:
            diff = diff_table(title, old, new, self.request)
            self.noise.append(find_noise(old, new, diff))
        if diff.rows.old and not diff.rows.new and not self.request.rules.allow_empty:
            prefix = f"{quoted([title])}: " if several or self.in_container else ""
            self.findings.append(Finding("fail", "no_rows", f"{prefix}No rows are left, of {diff.rows.old:,}."))
        if key := declared_key(self.request.rules, title, new):
            self.keys_unused[key] = self.keys_unused.get(key, True) and not set(key) <= set(new.columns)
        self.tables.append(diff)

    def _add_file(self, old: Member | None, new: Member) -> None:
        rules = self.request.rules
        self.noise.append(None)
        if kind_of(new.name) is Kind.GEO and not can_read_geo():
            message = f"{quoted([new.name])} was compared by bytes. To check its layers, install the geo extra."
            self.findings.append(Finding("note", "bytes", message))
        if old is None:
            self.files.append(FileDiff(new.name, None, new.size))
            return
        lines = line_diff(old.path, new.path, new.name, rules.ignore_lines)
        self.files.append(FileDiff(new.name, old.size, new.size, lines))


def unchanged(diff: TableDiff) -> TableDiff:
    """A described table, as one that equals its last version."""
    profiles = tuple(replace(profile, old=profile.new) for profile in diff.profiles)
    return replace(diff, rows=RowCounts(diff.rows.new, diff.rows.new), profiles=profiles)
