from tests.compare.conftest import any_size, diff, save

__all__ = ["any_size", "diff", "save"]
