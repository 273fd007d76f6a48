"""Reads and writes table formats, for sources and comparisons alike."""

from autoupdate.tables.model import Row, Table, Unreadable
from autoupdate.tables.read import read_table

__all__ = ["Row", "Table", "Unreadable", "read_table"]
