"""The manual keeps up with the product."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from autoupdate.base.limits import Limit
from autoupdate.checks.registry import CHECKS, SWITCHES
from autoupdate.cli import main
from autoupdate.model.trailers import parse
from autoupdate.snapshot.json_schema import dvc_file_schema, toml_schema

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]}
MANUAL = "\n".join(PAGES.values())


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[ROOT / page])


@pytest.mark.parametrize("name", main.commands)
def test_every_command_is_documented_and_has_an_example(name):
    assert f"`{name}`" in PAGES[ROOT / "docs/commands.md"]
    assert f"autoupdate {name}" in main.commands[name].help.partition("Example:")[2]


def test_every_setting_limit_and_input_is_documented():
    sections = [toml_schema(), *toml_schema()["$defs"].values(), *dvc_file_schema()["$defs"].values()]
    names = {name for section in sections for name in section.get("properties", ())}
    names |= {f"AUTOUPDATE_{limit.name}" for limit in Limit} | set(
        yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    )
    assert len(names) > 80 and not {name for name in names if f"`{name}`" not in MANUAL}


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], anchor


def test_the_settings_examples_are_valid(repo):
    repo.write("fires.csv.dvc", *examples("docs/settings.md", "yaml"))
    for page in ("settings", "schedules", "owid"):
        repo.write("autoupdate.toml", *examples(f"docs/{page}.md", "toml"))
        assert repo.cli("validate").stdout == "1 update, no errors.\n"


def test_the_documented_record_is_read_and_written_alike():
    [trailers] = examples("docs/architecture.md", "text")
    assert parse(f"Subject\n\n{trailers}").trailers() == trailers


def test_the_table_of_holds_follows_the_registry():
    rows = "".join(f"| `{name}` | {summary} |\n" for name, summary in SWITCHES.items())
    assert rows in PAGES[ROOT / "docs/checks.md"], f"docs/checks.md should have these rows:\n{rows}"


def test_every_module_with_a_check_is_registered():
    modules = [
        import_module(f"autoupdate.checks.{path.stem}") for path in (ROOT / "autoupdate/checks").glob("[a-z]*.py")
    ]
    defined = [module.CHECK for module in modules if hasattr(module, "CHECK")]
    assert len(defined) > 10 and all(CHECKS.get(check.name) is check for check in defined)
