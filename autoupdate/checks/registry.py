"""Every hold, gravest first. The settings, the `--allow` flag and the manual's table follow from this list."""

from autoupdate.checks import (
    column_type,
    coverage,
    drift,
    duplicates,
    emptied_column,
    expect,
    geometry,
    outliers,
    repeated_header,
    revisions,
    rollback,
    row_loss,
    schema,
    shrink,
    text,
    unchecked,
)
from autoupdate.checks.check import Check

_CHECKS = (
    schema.CHECK,
    expect.CHECK,
    rollback.CHECK,
    text.CHECK,
    column_type.CHECK,
    emptied_column.CHECK,
    geometry.CHECK,
    revisions.CHECK,
    outliers.CHECK,
    coverage.CHECK,
    row_loss.CHECK,
    drift.CHECK,
    duplicates.CHECK,
    repeated_header.CHECK,
    Check("cut_off", "The last line may be a cut-off row or an error message, though it could be a footnote."),
    Check("format", "The content is of another format than the name says, or than the last version had."),
    Check("incomplete", "The answer points to a next page, or counts more records than it holds."),
    Check("members", "Members, sheets or layers are gone or renamed."),
    shrink.CHECK,
    unchecked.CHECK,
    Check("key", "The `key` setting names a column that is not there."),
    Check("refused", "A snapshot of the update has content that people refused, or a person reverted its last merge."),
    Check("hand_edit", "A person edited or deleted data that was kept in git, so a new version may undo that."),
    Check("newer_version", "The snapshot is overwritten in a dated folder, and a later folder has the same file."),
    Check("dropped_rows", "When appending, rows of the last, closed pull request are missing."),
    Check("moved_base", "When appending, the base got another version while the pull request was open."),
)
CHECKS = {check.name: check for check in _CHECKS}
# What `checks` and `--allow` can switch, with a sentence on each.
SWITCHES = {name: text for check in _CHECKS for name, text in {check.name: check.summary, **check.parts}.items()}
