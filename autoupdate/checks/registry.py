"""Every hold, gravest first. The settings, the `--allow` flag and the manual's table follow from this list."""

from autoupdate.checks import (
    column_type,
    duplicates,
    emptied_column,
    geometry,
    repeated_header,
    row_loss,
    schema,
    shrink,
    unchecked,
)
from autoupdate.checks.check import Check

_CHECKS = (
    schema.CHECK,
    column_type.CHECK,
    emptied_column.CHECK,
    geometry.CHECK,
    row_loss.CHECK,
    duplicates.CHECK,
    repeated_header.CHECK,
    Check("text", "Text looks garbled."),
    Check("cut_off", "The last line may be a cut-off row or an error message, though it could be a footnote."),
    Check("format", "The content is of another format than the name says, or than the last version had."),
    Check("incomplete", "The answer points to a next page, or counts more records than it holds."),
    Check("members", "Members, sheets or layers are gone or renamed."),
    shrink.CHECK,
    unchecked.CHECK,
    Check("key", "The `key` setting names a column that is not there."),
    Check("refused", "The update has new data, and one of its snapshots has content that people refused."),
    Check("newer_version", "The snapshot is overwritten in a dated folder, and a later folder has the same file."),
    Check("dropped_rows", "When appending, rows of the last, closed pull request are missing."),
    Check("moved_base", "When appending, the base got another version while the pull request was open."),
)
CHECKS = {check.name: check for check in _CHECKS}
