"""JSON Schemas for editors, made from the same models that check the settings."""

import ast
import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.section import Section
from autoupdate.snapshot.settings import Settings

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class _Described(GenerateJsonSchema):
    """Adds each setting's docstring. pydantic could, but only by parsing our source at the start of every command."""

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result, model = super().model_schema(schema), schema["cls"]
        for name, text in _docstrings(model):
            result["properties"][model.model_fields[name].alias or name]["description"] = text
        return result


def _docstrings(model: type) -> Iterator[tuple[str, str]]:
    for section in reversed(model.__mro__):
        if issubclass(section, Section):
            for statements in pairwise(_body(section)):
                match statements:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        yield name, inspect.cleandoc(text)


def _body(section: type) -> list[ast.stmt]:
    """Empty for a class that was made by a call."""
    module = ast.parse(inspect.getsource(sys.modules[section.__module__]))
    classes = {each.name: each.body for each in module.body if isinstance(each, ast.ClassDef)}
    return classes.get(section.__name__, [])


def dvc_file_schema() -> dict[str, Any]:
    block = Settings.model_json_schema(schema_generator=_Described)
    definitions = block.pop("$defs") | {"Block": block}
    place = {"autoupdate": {"$ref": "#/$defs/Block"}}
    return _DIALECT | {"type": "object", "properties": place | {"meta": {"properties": place}}, "$defs": definitions}


def toml_schema() -> dict[str, Any]:
    project, definitions = ProjectSettings.model_json_schema(schema_generator=_Described), dvc_file_schema()["$defs"]
    del definitions["Block"]["required"], definitions["Block"]["properties"]["name"]
    project["properties"]["defaults"] = project["properties"]["updates"]["additionalProperties"] = {
        "$ref": "#/$defs/Block"
    }
    return _DIALECT | project | {"$defs": project["$defs"] | definitions}
