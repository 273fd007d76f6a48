"""Reads and writes tables in every format, for sources and comparisons alike."""
