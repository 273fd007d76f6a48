"""What one call of `run` or `put` asks for."""

from pathlib import Path

from msgspec import Struct


class Upload(Struct, frozen=True):
    snapshot: str
    file: Path
    append: bool = False
    any_columns: bool = False


class Options(Struct, frozen=True):
    names: tuple[str, ...] = ()
    filter: str | None = None
    shard: tuple[int, int] = (1, 1)
    due: bool = False
    dry_run: bool = False
    push: bool = False
    create_pr: bool = False
    base: str | None = None
    no_cache: bool = False
    repropose: bool = False
    full: bool = False
    jobs: int | None = None
    upload: Upload | None = None
    html: Path | None = None  # A dry run also writes its comparisons to this page.
    has_job_summary: bool = False
    keep_in: Path | None = None  # A dry run leaves new versions in this folder, for `add --fetch`.

    @property
    def is_filtered(self) -> bool:
        return bool(self.names or self.filter or self.upload)

    @property
    def downloads_at_once(self) -> int:
        return self.jobs or 16

    @property
    def scripts_at_once(self) -> int:
        return self.jobs or 4

    @property
    def shows_charts(self) -> bool:
        return self.create_pr or self.has_job_summary

    @property
    def publishes(self) -> bool:
        return self.push and not self.dry_run
