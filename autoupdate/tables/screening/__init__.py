"""Is this data at all? Asked of every file, whatever its format, before it is read."""

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.raw import blocks, head, tail
from autoupdate.tables.screening.error_report import ends_in_report, error_report_in
from autoupdate.tables.signatures import promised_by
from autoupdate.tables.table import NoData, Remark, Unreadable

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_LONG_PADDING = 1 << 12


def refuse_non_data(file: DataFile) -> None:
    if head(file.path, 60).startswith(_LFS_POINTER):
        advice = "Fetch the file that it stands for: on GitHub, from media.githubusercontent.com/media/…"
        raise NoData(f"{file.name} is a Git LFS pointer, not the data. {advice}")
    if kind := error_report_in(file):
        raise NoData(f"{file.name} holds {kind} instead of data. If that is the data, set read.format to text.")
    if _is_all_zeros(file) and not (file.previous and _is_all_zeros(file.previous)):
        raise NoData(f"{file.name} holds nothing but zero bytes: it was never written.")
    if file.is_text and "\0" not in file.start and _ends_in_zeros(file):
        raise Unreadable(f"{file.name} ends in zero bytes: it is cut off.")
    if file.start.startswith("{") and file.rules.read.format != "text" and ends_in_report(file):
        raise Unreadable(f"{file.name} ends in a server's error message: it is cut off.")
    if file.signature and file.signature.is_whole and not file.signature.is_whole(file.path):
        raise Unreadable(f"{file.name} starts as {file.signature.description} but is cut off or damaged.")


def screen_plain_file(file: DataFile) -> list[Remark]:
    """For a file that no format reads, so that only its outside can be checked: against its name and last version."""
    promised, previous = promised_by(file.ending), file.previous
    is_as_before = previous is not None and describe(previous) == describe(file)
    if promised and file.signature not in promised and not is_as_before and not file.rules.read.format:
        raise Unreadable(f"{file.name} holds {describe(file)}, though its name says {promised[0].description}.")
    if previous and previous.size and previous.ending == file.ending and not is_as_before:
        return [Remark("hold", "format", f"holds {describe(file)}; its last version held {describe(previous)}.")]
    if previous and _padding(file) > max(_LONG_PADDING, 2 * _padding(previous)):
        return [Remark("hold", "cut_off", "ends in a long run of zero bytes, as a half-written file does.")]
    if previous and file.is_text and _closes_page(previous) and not _closes_page(file):
        return [Remark("hold", "cut_off", "no longer ends in </html>: it may be cut off.")]
    return []


def describe(file: DataFile) -> str:
    if file.signature:
        return file.signature.description
    return "text" if file.is_text else "binary data of no known type"


def _is_all_zeros(file: DataFile) -> bool:
    return file.size > 0 and all(block == bytes(len(block)) for block in blocks(file.path))


def _ends_in_zeros(file: DataFile) -> bool:
    return tail(file.utf8, 8).rstrip(b"\r\n").endswith(b"\0")


def _padding(file: DataFile) -> int:
    end = tail(file.path)
    return len(end) - len(end.rstrip(b"\0"))


def _closes_page(file: DataFile) -> bool:
    return b"</html>" in tail(file.path).lower()
