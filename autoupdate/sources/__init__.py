"""Where data comes from. To add a kind of source, write a module with a `KIND`, and list it here.

Settings load with every command, so each of these modules leaves its heavy imports to its `fetch`.
"""

from typing import TYPE_CHECKING, Any

from autoupdate.sources import api, bucket, put, scripts, sql, url
from autoupdate.sources.kind import Block, SourceKind
from autoupdate.sources.scripts import default_script

__all__ = ["KINDS", "SOURCE_KEYS", "Block", "SourceKind", "SourceSettings", "default_script"]

KINDS: dict[str, SourceKind[Any]] = {
    kind.name: kind
    for kind in (
        put.KIND,
        sql.KIND,
        api.KIND,
        scripts.COMMAND,
        scripts.SCRIPT,  # Before the URLs, since a script beside a .dvc file beats the address in its `meta`.
        bucket.KIND,
        url.KIND,
    )
}
SOURCE_KEYS = tuple(dict.fromkeys(kind.key for kind in KINDS.values()))

if TYPE_CHECKING:

    class SourceSettings(scripts.ScriptSettings, sql.SqlSettings, url.UrlSettings):
        """The keys that code outside their own source reads."""

else:

    class SourceSettings(*dict.fromkeys(kind.settings for kind in KINDS.values())):
        """The keys of every kind."""
