"""Turns pydantic's findings into messages with a file, a line and a way out."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel, ValidationError

from autoupdate.snapshot.document import Place


def explain(error: ValidationError, model: type[BaseModel], where: Callable[[Place], str]) -> list[str]:
    messages: dict[Place, str] = {}
    for problem in error.errors(include_url=False):
        # pydantic adds the names of a union's members to the place.
        place = tuple(step for step in problem["loc"] if "[" not in str(step) and step != "constrained-str")
        name = ".".join(step for step in place if isinstance(step, str))
        if problem["type"] == "extra_forbidden":
            nearest = get_close_matches(str(place[-1]).lower(), _keys(model, place[:-1]), n=1, cutoff=0)
            text = f"unknown key `{name}`. Did you mean `{nearest[0]}`?"
        elif problem["type"] == "missing":
            text = f"`{name}` is missing. Add it."
        elif problem["type"] in ("model_type", "dict_type"):
            text = f"`{name}` must hold keys and values, indented below it."
        else:
            cause = problem["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
            text = f"`{name}`: {cause.replace('tuple', 'list')}." if name else f"{cause}."
        messages.setdefault(place, f"{where(place)}: {text}")
    return list(messages.values())


def _keys(model: type[BaseModel], place: Place) -> list[str]:
    for step in place:
        annotation = model.model_fields[str(step)].annotation
        options = (annotation, *get_args(annotation))
        model = next(option for option in options if isinstance(option, type) and issubclass(option, BaseModel))
    return [field.alias or name for name, field in model.model_fields.items()]
