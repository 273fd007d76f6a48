"""Whether two versions are the same (`sameness`), and what changed between them (`comparison`).

Only the result's types are imported here, so that a command that compares nothing does not load the measuring code.
"""

from autoupdate.compare.differences import Comparison, Finding

__all__ = ["Comparison", "Finding"]
