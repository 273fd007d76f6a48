"""What a kind of source declares about itself."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from autoupdate.base import variables
from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.section import Section
from autoupdate.sources.job import Fetched, Job


class Block[S: Section](Struct, frozen=True):
    """One `autoupdate` block, as a kind sees it when it is asked whether the source is its own."""

    settings: S
    names_a_source: bool
    url: str  # From the `url` key. Where no key names a source, from elsewhere in the .dvc file.
    file: str
    where: Callable[[str], str]  # The file and line of a key, for messages.
    tree: Tree


class Match(Struct, frozen=True):
    """A kind's answer, when the source is its own."""

    target: str | tuple[str, ...]  # The URL, script path or command, with `${}` unexpanded.
    private: bool = True  # Whether its values are hidden by default. They always are if it reads a secret.
    shared_as: str | None = None  # Blocks that give the same text here are filled by one fetch.


class SourceKind[S: Section](Struct, frozen=True):
    name: str
    key: str  # The setting that names a source of this kind. A block may have only one such.
    settings: type[S]  # Its keys in an `autoupdate` block.
    recognise: Callable[[Block[S]], Match | None]
    fetch: Callable[[Job], Sequence[Fetched | UpdateError]]  # One result per snapshot. Raising fails them all.
    runs_code: bool = False  # It may fill several outputs, and it gets its secrets through `env`, not `${}`.

    def secret_names(self, settings: Section) -> list[str]:
        """The environment variables that it reads. Their values are masked."""
        if self.runs_code:
            return list(getattr(settings, "env", ()))
        return variables.names(settings.model_dump_json(include=set(self.settings.model_fields)))
