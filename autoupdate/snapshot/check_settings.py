"""The keys of an `autoupdate` block that say what to hold."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from autoupdate.snapshot.content_settings import ContentSettings
from autoupdate.snapshot.schema import Section
from autoupdate.tables.rules import HOLDS, Rules


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%"))
    except ValueError:
        raise ValueError("write a percentage, such as 10%") from None
    if not text.endswith("%") and share >= 1:
        raise ValueError(f"{text} is ambiguous. Write a percentage, such as {text}%")
    return share / 100 if text.endswith("%") else share


def _action(value: Any) -> Any:
    word = str(value).strip().lower()
    return {"false": "allow", "off": "allow", "no": "allow", "true": "hold", "on": "hold"}.get(word, word)


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_share, json_schema_input_type=str | float)]
_Actions = Literal["hold", "allow", "fail"]
Action = Annotated[_Actions, BeforeValidator(_action, json_schema_input_type=_Actions | bool)]


class Checks(Section):
    max_row_loss: Share = 0.1
    max_shrink: Share = 0.1
    allow_empty: bool = False
    schema_: Action = Field(default="hold", alias="schema")
    column_type: Action = "hold"
    emptied_column: Action = "hold"
    geometry: Action = "hold"
    row_loss: Action = "hold"
    duplicates: Action = "hold"
    repeated_header: Action = "hold"
    members: Action = "hold"
    shrink: Action = "hold"
    unchecked: Action = "hold"
    refused: Action = "hold"
    dropped_rows: Action = "hold"
    moved_base: Action = "hold"
    newer_version: Action = "hold"

    def action(self, hold: str) -> str:
        return str(getattr(self, "schema_" if hold == "schema" else hold))


class CheckSettings(ContentSettings):
    checks: Checks = Field(default_factory=Checks)
    """How strict the checks are."""

    @property
    def rules(self) -> Rules:
        return Rules(
            key=self.key,
            ignore_columns=self.ignore.columns,
            ignore_row_order=self.ignore.row_order,
            ignore_lines=self.ignore.lines,
            ignore_members=self.ignore.members,
            allowed=frozenset(hold for hold in HOLDS if self.checks.action(hold) == "allow"),
            fatal=frozenset(hold for hold in HOLDS if self.checks.action(hold) == "fail"),
            max_row_loss=self.checks.max_row_loss,
            max_shrink=self.checks.max_shrink,
            allow_empty=self.checks.allow_empty,
        )
