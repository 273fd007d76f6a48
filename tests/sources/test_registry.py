"""The registry of sources."""

import pkgutil
import subprocess
import sys
from importlib import import_module

from autoupdate import sources
from autoupdate.snapshot.settings import Settings
from autoupdate.sources import KINDS, SourceKind


def test_every_kind_is_listed_and_its_keys_are_settings():
    modules = [import_module(f"{sources.__name__}.{each.name}") for each in pkgutil.iter_modules(sources.__path__)]
    declared = {value.name for module in modules for value in vars(module).values() if isinstance(value, SourceKind)}
    assert declared == set(KINDS)
    assert all(
        kind.key in kind.settings.model_fields and issubclass(Settings, kind.settings) for kind in KINDS.values()
    )


def test_secrets_follow_from_the_keys_but_a_shells_variables_are_none():
    web = Settings(name="D", url="s3://${A}/x", headers={"K": "${B}"}, bucket={"profile": "${C}"}, notify_urls="${D}")
    assert web.variables == set("ABCD")
    assert Settings(name="D", command="echo ${HOME}", env="E").variables == {"E"}


def test_settings_load_without_any_sources_libraries():
    code = "import sys, autoupdate.snapshot.settings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"urllib3", "requests", "boto3", "sqlalchemy", "duckdb", "ftplib"} & set(loaded)
