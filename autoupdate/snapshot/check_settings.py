"""The keys of an `autoupdate` block that say what to hold."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, create_model

from autoupdate.base.records import replace
from autoupdate.checks.check import Policy
from autoupdate.checks.registry import CHECKS, SWITCHES
from autoupdate.snapshot.chart_settings import Chart
from autoupdate.snapshot.content_settings import ContentSettings
from autoupdate.snapshot.expect_settings import Expect
from autoupdate.snapshot.section import FLAGS, Section
from autoupdate.tables.rules import Rules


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
    if word not in FLAGS:
        return word
    return "hold" if FLAGS[word] else "allow"


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_share, json_schema_input_type=str | float)]
_Actions = Literal["hold", "allow", "fail"]
Action = Annotated[_Actions, BeforeValidator(_action, json_schema_input_type=_Actions | bool)]


class _Checks(Section):
    allow_empty: bool = False

    @property
    def policy(self) -> Policy:
        given = self.model_dump(by_alias=True, exclude_none=True)
        actions = {name: given[name] for name in SWITCHES if name in given}
        return Policy(actions, {name: given[name] for name in _LIMITS if name in given})

    def action(self, hold: str) -> str:
        return self.policy.actions.get(hold, "hold")


_LIMITS = [limit for check in CHECKS.values() for limit in check.limits]
# A field is not named after its check, since pydantic keeps `schema` for itself.
_FIELDS: dict[str, Any] = {
    f"{name}_": (Action | None, Field(None, alias=name, description=summary)) for name, summary in SWITCHES.items()
}
_FIELDS |= dict.fromkeys(_LIMITS, (Share | None, None))
if TYPE_CHECKING:
    Checks = _Checks
else:
    Checks = create_model("Checks", __base__=_Checks, **_FIELDS)


class CheckSettings(ContentSettings):
    checks: Checks = Field(default_factory=Checks)
    """How strict the checks are."""
    expect: Expect = Field(default_factory=Expect)
    """Your own rules for the data."""
    chart: Chart = Field(default_factory=Chart)
    """What the charts in reports show, where the default choice is not the one you want."""

    @property
    def rules(self) -> Rules:
        return replace(
            self.reading_rules,
            allow_empty=self.checks.allow_empty,
            allow_unreadable=self.checks.action("unchecked") == "allow",
            allow_incomplete=self.checks.action("incomplete") == "allow",
        )
