"""Compares two versions of one plain file: a whole snapshot, or one member of an archive or folder."""

from itertools import islice

from msgspec import Struct

from autoupdate.base.errors import Error
from autoupdate.base.records import replace
from autoupdate.compare.differences import FileDiff, Finding, RowCounts, TableDiff, quoted, web_page_finding
from autoupdate.compare.lines import line_diff
from autoupdate.compare.stamps import Noise, find_noise
from autoupdate.compare.table_diff import Request, TooLarge, declared_key, describe, diff_table
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import SERVER_SCRIPTS
from autoupdate.tables.formats import format_of, promised_format
from autoupdate.tables.formats.workbook import WORKBOOK
from autoupdate.tables.read import read, read_new
from autoupdate.tables.read_both import read_both
from autoupdate.tables.screening import refuse_non_data
from autoupdate.tables.table import Contents, NoData, Remainder, Table, Unreadable
from autoupdate.tables.web_page import is_web_page

_VALUES_THAT_MATTER = 20  # Fewer than these beside a file's tables are labels, not data.
_LONGEST_MESSAGE = 3  # Rows.
_NOTHING = Remainder(0, 1, b"")


class Tally(Struct):
    """Gathers what the members of one comparison show."""

    request: Request
    in_container: bool
    findings: list[Finding] = []
    tables: list[TableDiff] = []
    files: list[FileDiff] = []
    noise: list[Noise | None] = []
    columns: set[str] = set()  # Of both versions, ignored ones too.
    old_names: set[str] = set()  # Of the last version's members and tables.
    keys_unused: dict[tuple[str, ...], bool] = {}

    def add(self, old: DataFile | None, new: DataFile) -> None:
        if is_web_page(new.path, new.name) and not self._may_be_page(old, new):
            self.findings.append(web_page_finding(new.name))
        elif new.is_blank:
            self._add_blank(old, new)
        else:
            try:
                self._add_content(old, new)
            except TooLarge as error:
                self._add_unchecked(old, new, _told(error, new))
            except Unreadable as error:
                self._add_unreadable(old, new, error)

    def note_key(self, title: str, table: Table) -> None:
        if key := declared_key(self.request.rules, title, table):
            self.keys_unused[key] = self.keys_unused.get(key, True) and not set(key) <= set(table.columns)

    def _may_be_page(self, old: DataFile | None, new: DataFile) -> bool:
        """Archives carry documents under all sorts of names, and a name such as `get.php` allows anything."""
        promised = promised_format(new)
        document = self.in_container and (promised is None or promised.name == "xml")
        if old is None:
            return document
        return (document or new.ending in SERVER_SCRIPTS) and is_web_page(old.path, old.name)

    def _add_blank(self, old: DataFile | None, new: DataFile) -> None:
        was_filled = old is not None and not old.is_blank
        if not self.request.rules.allow_empty and (was_filled or not self.in_container):
            self.findings.append(Finding("fail", "empty", f"{quoted([new.name])} is empty."))
        self.noise.append(None)
        self.files.append(FileDiff(new.name, old.size if old else None, new.size))

    def _add_unreadable(self, old: DataFile | None, new: DataFile, error: Unreadable) -> None:
        """If the last version can't be read either, the fault may be ours, and so the new one is only held."""
        if old and not isinstance(error, NoData) and (old_problem := _problem(old)):
            alone = replace(new, previous=None, earlier_tables=())
            new_problem = _problem(alone)
            if isinstance(new_problem, NoData):
                self._add_unreadable(None, new, new_problem)
            elif new_problem:
                self._add_unchecked(old, new, _told(new_problem, new))
            else:
                self._add_unchecked(old, new, f"The last version of {_told(old_problem, old)}")
                self.add(None, alone)
        elif old is None and self.request.rules.allow_unreadable and not isinstance(error, NoData):
            self._add_unchecked(old, new, _told(error, new))
        else:
            values = (error.private,) if error.private else ()
            self.findings.append(Finding("fail", "unreadable", _told(error, new), values))

    def _add_unchecked(self, old: DataFile | None, new: DataFile, reason: str) -> None:
        self.findings.append(Finding("hold", "unchecked", f"Not checked. {reason}"))
        self.files.append(FileDiff(new.name, old.size if old else None, new.size))

    def _add_content(self, old: DataFile | None, new: DataFile) -> None:
        before, after = read_both(old, new) if old and not old.is_blank else (Contents(), read_new(new))
        if before.tables and _is_mere_message(before, after):
            raise Unreadable(f"{new.name} no longer holds records: it may be an error message.")
        subject = quoted([new.name]) if self.in_container else new.name
        remarks = [Finding(remark.verdict, remark.check, f"{subject} {remark.message}") for remark in after.remarks]
        if fails := [finding for finding in remarks if finding.verdict == "fail"]:
            self.findings += fails
            return
        if not after.tables or (old and not old.is_blank and not before.tables):
            self._add_file(old, new)
        if after.tables:
            self._add_tables(new, before, after)
            self._note_old_titles(old, before)
            self._add_remainders(new, before, after)
        self.findings += remarks

    def _add_tables(self, file: DataFile, before: Contents, after: Contents) -> None:
        earlier = {table.name: table for table in before.tables}
        if len(earlier) == len(after.tables) == 1 and (name := after.tables[0].name) not in earlier:
            ((old_name, table),) = earlier.items()
            message = f"The table moved from {quoted([old_name or '/'])} to {quoted([name or '/'])}."
            self.findings.append(Finding("hold", "members", message))
            earlier = {name: table}
        several = max(len(before.tables), len(after.tables)) > 1
        for table in after.tables:
            self._add_table(self.title(file, table, several), earlier.pop(table.name, None), table, several)
        if earlier:
            message = f"Tables are gone from {quoted([file.name])}: {quoted(list(earlier))}."
            self.findings.append(Finding("hold", "members", message))

    def _note_old_titles(self, old: DataFile | None, before: Contents) -> None:
        if old:
            self.old_names.update(
                self.title(old, table, several) for table in before.tables for several in (True, False)
            )

    def title(self, file: DataFile, table: Table, several: bool) -> str:
        if self.in_container:
            return f"{file.name}:{table.name}" if several else file.name
        return table.name if table.name and (several or format_of(file) is WORKBOOK) else file.name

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
        self.note_key(title, new)
        self.tables.append(diff)

    def _add_remainders(self, file: DataFile, before: Contents, after: Contents) -> None:
        """Data beside the tables is listed as a file of its own, which is judged by its size."""
        for place in {**before.remainders, **after.remainders}:
            was, now = before.remainders.get(place, _NOTHING), after.remainders.get(place, _NOTHING)
            became_table = bool(place) and any(table.name == place for table in after.tables)
            if max(was.values, now.values) >= _VALUES_THAT_MATTER and was != now and not became_table:
                name = f"{file.name}:{place}" if place else f"{file.name}, beside its tables"
                self.files.append(FileDiff(name, was.size if was.values else None, now.size))
                self.noise.append(None)

    def _add_file(self, old: DataFile | None, new: DataFile) -> None:
        self.noise.append(None)
        if old is None:
            self.files.append(FileDiff(new.name, None, new.size))
        else:
            self.files.append(FileDiff(new.name, old.size, new.size, line_diff(old, new)))


def _is_mere_message(before: Contents, after: Contents) -> bool:
    """Whether tables gave way to nothing, or to a few lines that read as one column only because any text does."""
    if not after.tables:
        return True
    old, new = before.tables[0], after.tables[0]
    is_new_column = len(new.columns) == 1 < len(old.columns) and new.columns[0] not in old.columns
    return is_new_column and not new.name and len(list(islice(new.rows(), _LONGEST_MESSAGE + 1))) <= _LONGEST_MESSAGE


def _problem(file: DataFile) -> Unreadable | None:
    """Reads a file to its end."""
    try:
        refuse_non_data(file)
        for table in read(file).tables:
            sum(1 for _ in table.rows())
    except Unreadable as error:
        return error
    return None


def _told(error: Error, file: DataFile) -> str:
    """A reader's message starts with the file's name. A member's name is data, and so it is quoted."""
    message = str(error)
    if file.is_member and message.startswith(file.name):
        return quoted([file.name]) + message.removeprefix(file.name)
    return message


def unchanged(diff: TableDiff) -> TableDiff:
    """A described table, as one that equals its last version."""
    profiles = tuple(replace(profile, old=profile.new) for profile in diff.profiles)
    return replace(diff, rows=RowCounts(diff.rows.new, diff.rows.new), profiles=profiles)
