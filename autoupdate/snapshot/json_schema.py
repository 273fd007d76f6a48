"""JSON Schemas for editors, made from the same models that check the settings."""

from typing import Any

from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.settings import Settings

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def dvc_file_schema() -> dict[str, Any]:
    block = Settings.model_json_schema()
    definitions = block.pop("$defs") | {"Block": block}
    place = {"autoupdate": {"$ref": "#/$defs/Block"}}
    return _DIALECT | {"type": "object", "properties": place | {"meta": {"properties": place}}, "$defs": definitions}


def toml_schema() -> dict[str, Any]:
    project, definitions = ProjectSettings.model_json_schema(), dvc_file_schema()["$defs"]
    del definitions["Block"]["required"], definitions["Block"]["properties"]["name"]
    project["properties"]["defaults"] = project["properties"]["updates"]["additionalProperties"] = {
        "$ref": "#/$defs/Block"
    }
    return _DIALECT | project | {"$defs": project["$defs"] | definitions}
