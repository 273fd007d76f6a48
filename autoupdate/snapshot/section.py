"""Building blocks for settings, forgiving about the ways people write them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints


class Section(BaseModel):
    # A docstring under a setting is its description in `autoupdate schema`.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def compiles(text: str, advice: str = "") -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression ({error}){advice}") from None
    return text


FLAGS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
Regex = Annotated[str, AfterValidator(compiles)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
ONE_OR_MANY = BeforeValidator(_as_list, json_schema_input_type=str | list[str])
Texts = Annotated[tuple[Text, ...], ONE_OR_MANY]
ANY_CASE = BeforeValidator(_lowered)
