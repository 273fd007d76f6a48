"""SQL that reads a file of lines in place."""

from autoupdate.tables.engine import file_literal, literal
from autoupdate.tables.table import Lines

_LONGEST_LINE = 2_000_000


def spool_scan(source: Lines) -> str:
    return (
        f"read_json({file_literal(source.path)}, format = 'newline_delimited', records = false, "
        "hive_partitioning = false, "
        f"columns = {{cells: 'varchar[]'}}, maximum_object_size = {source.longest + (1 << 20)})"
    )


def csv_scan(source: Lines, width: int) -> str:
    columns = ", ".join(f"c{position}: 'varchar'" for position in range(width))
    dialect = f"delim = {literal(source.delimiter or '')}, quote = '\"', escape = '\"'"
    return _text_scan(source, f"{dialect}, columns = {{{columns}}}")


def line_scan(source: Lines) -> str:
    """Each line as the column `text`, which is null for an empty one."""
    return _text_scan(source, "delim = chr(10), quote = '', escape = '', columns = {text: 'varchar'}")


def _text_scan(source: Lines, options: str) -> str:
    longest = min(source.path.stat().st_size + 1000, _LONGEST_LINE)  # Buffers take time to set up.
    return (
        f"read_csv({file_literal(source.path)}, auto_detect = false, header = false, skip = {source.skipped}, "
        f"{options}, compression = 'none', hive_partitioning = false, "
        f"buffer_size = {2 * longest}, max_line_size = {longest})"
    )
