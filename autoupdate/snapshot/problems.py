"""Turns pydantic's findings into messages with a file, a line and a way out."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from autoupdate.snapshot.document import Place

_ANY_NAME = "NAME"  # Stands for the keys that users choose, such as the names of columns.
_TYPO = 0.66  # How alike two keys must be: one wrong letter in three.
_TYPO_ELSEWHERE = 0.85


def explain(error: ValidationError, model: type[BaseModel], where: Callable[[Place], str]) -> list[str]:
    messages: dict[Place, str] = {}
    for problem in error.errors(include_url=False):
        # pydantic adds the names of a union's members to the place.
        place = tuple(step for step in problem["loc"] if "[" not in str(step) and step != "constrained-str")
        steps = tuple(step for step in place if isinstance(step, str))
        name = ".".join(steps)
        if problem["type"] == "extra_forbidden":
            text = f"unknown key `{name}`. {_guess(model, steps)}"
        elif problem["type"] == "missing":
            text = f"`{name}` is missing. Add it."
        elif problem["type"] in ("model_type", "dict_type"):
            text = f"`{name}` must hold keys and values, indented below it."
        else:
            cause = problem["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
            text = f"`{name}`: {cause.replace('tuple', 'list')}." if name else f"{cause}."
        messages.setdefault(place, f"{where(place)}: {text}")
    return list(messages.values())


def _guess(model: type[BaseModel], steps: tuple[str, ...]) -> str:
    """The same key in another section, else a near one beside it, else a very near one anywhere."""
    key, known = steps[-1].lower().replace("-", "_"), sorted(set(_places(model)), key=lambda place: (len(place), place))
    beside = [place[-1] for place in known if _is_beside(place, steps)]
    if key not in beside and (moved := [place for place in known if place[-1] == key]):
        return f"Did you mean {' or '.join(map(_written, moved[:3]))}?"
    if near := get_close_matches(key, beside, n=1, cutoff=_TYPO):
        return f"Did you mean `{near[0]}`?"
    if near := get_close_matches(key, [place[-1] for place in known], n=1, cutoff=_TYPO_ELSEWHERE):
        return f"Did you mean {_written(next(place for place in known if place[-1] == near[0]))}?"
    return "Remove it; `autoupdate schema` lists the keys."


def _written(place: tuple[str, ...]) -> str:
    return f"`{'.'.join(place)}`" if len(place) > 1 else f"`{place[0]}`, less indented"


def _is_beside(place: tuple[str, ...], steps: tuple[str, ...]) -> bool:
    return len(place) == len(steps) and all(a in (b, _ANY_NAME) for a, b in zip(place[:-1], steps, strict=False))


def _places(annotation: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if get_origin(annotation) is dict:
        yield from _places(get_args(annotation)[1], (*above, _ANY_NAME))
    elif get_origin(annotation):
        for option in get_args(annotation):
            yield from _places(option, above)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel) and len(above) < 6:  # It may hold itself.
        for name, field in annotation.model_fields.items():
            place = (*above, field.alias or name)
            yield place
            yield from _places(field.annotation, place)
