"""Reads and writes table formats, for sources and comparisons alike."""

from autoupdate.tables.read import read_table
from autoupdate.tables.table import Row, Table, Unreadable

__all__ = ["Row", "Table", "Unreadable", "read_table"]
