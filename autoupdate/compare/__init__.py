"""Whether two versions are the same, what changed between them, and whether that looks safe."""

from autoupdate.compare.comparison import compare
from autoupdate.compare.differences import Comparison, Finding
from autoupdate.compare.sameness import same

__all__ = ["Comparison", "Finding", "compare", "same"]
