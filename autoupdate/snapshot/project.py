"""`autoupdate.toml`: settings for a whole run, and defaults for the blocks."""

import re
import tomllib
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from autoupdate.base.errors import SetupError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Place
from autoupdate.snapshot.group_settings import TIMING_KEYS
from autoupdate.snapshot.problems import explain
from autoupdate.snapshot.section import ANY_CASE, Section, Text, Texts
from autoupdate.snapshot.settings import SOURCE_KEYS, Settings

FILE = "autoupdate.toml"
_MERGED_KEYS = ("checks", "ignore", "headers", "read", "expect")  # A later layer adds to these, key by key.


class StoreSettings(Section):
    url: Text | None = None
    """s3://bucket/prefix, r2://bucket/prefix or a folder. The default is DVC's remote."""
    endpoint: Text | None = None
    """The S3 endpoint. The default is R2_ENDPOINT, if that is set."""
    private_url: Text | None = None
    """Where snapshots with `is_public: false` go."""
    layout: Annotated[Literal["dvc", "flat"], ANY_CASE] | None = None
    """How objects are named."""


class ProjectSettings(Section):
    """The contents of autoupdate.toml."""

    defaults: dict[str, Any] = Field(default_factory=dict)
    """Settings for every snapshot."""
    updates: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings by update name."""
    store: StoreSettings = Field(default_factory=StoreSettings)
    exclude: Texts = ()
    """Globs, as in .gitignore, for .dvc files to leave alone."""
    python: Text | None = None
    """The interpreter for Python scripts."""
    runner: Text | None = None
    """A command that runs `{script}`."""
    data_dir: Text | None = None
    """Where scripts leave data; `{dir}` is the .dvc file's folder."""
    dashboard: bool = True
    """Keep an issue that shows every update's state."""
    notify_urls: Texts = ()
    """Apprise URLs that hear of every update."""
    heartbeat: Text | None = None
    """A URL to request after each scheduled run."""


def layered(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win. Naming a source or a timing drops the earlier one, whichever key it used."""
    merged: dict[str, Any] = {}
    for layer in layers:
        layer = {key: value for key, value in layer.items() if value is not None or key not in Settings.model_fields}
        for alternatives in (SOURCE_KEYS, TIMING_KEYS):
            if any(key in layer for key in alternatives):
                merged = {key: value for key, value in merged.items() if key not in alternatives}
        for key, value in layer.items():
            both = key in _MERGED_KEYS and isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both else value
    return merged


class Project:
    def __init__(self, tree: Tree) -> None:
        try:
            self._text = tree.read([FILE]).get(FILE, b"").decode("utf-8-sig")
            self.settings = ProjectSettings.model_validate(tomllib.loads(self._text))
        except UnicodeDecodeError:
            raise SetupError(f"{FILE}: not UTF-8. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SetupError(f"{FILE}: not valid TOML: {error}. Text values need quotes.") from None
        except ValidationError as error:
            raise SetupError("\n".join(explain(error, ProjectSettings, self.where))) from None
        if "name" in self.settings.defaults:
            raise SetupError(f"{self.where(('defaults', 'name'))}: `name` belongs in each .dvc file. Move it there.")
        try:
            # A block may supply the key that `mode: append` needs.
            Settings.model_validate({"name": "any", "key": "any"} | self.settings.defaults)
        except ValidationError as error:
            problems = explain(error, Settings, lambda place: self.where(("defaults", *place)))
            raise SetupError("\n".join(problems)) from None

    def shared(self, name: str) -> dict[str, Any]:
        """What an update's blocks inherit."""
        return layered(self.settings.defaults, self.settings.updates.get(name, {}))

    def where(self, place: Place) -> str:
        """tomllib keeps no positions, so this looks for each key in turn."""
        position = 0
        for key in place:
            pattern = re.compile(rf"""(?m)^[^#\n]*?(?<![\w-])({re.escape(str(key))})["']?\s*[\].=]""")
            if found := pattern.search(self._text, self._text.rfind("\n", 0, position) + 1):
                position = found.start(1)
        return f"{FILE}:{self._text.count(chr(10), 0, position) + 1}"
