"""The install step of the GitHub Action, as action.yml has it, with empty caches as on a new runner."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.measure import Row, measure
from tests.support.installing import ROOT, installing_environment, sh


def targets(folder: Path) -> Iterator[Row]:
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    environment = installing_environment() | {
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(folder),
        "UV_CACHE_DIR": str(folder / "uv-cache"),
        "PIP_CACHE_DIR": str(folder / "pip-cache"),
        "INPUT_PYTHON": action["inputs"]["python"]["default"],
        "INPUT_EXTRAS": action["inputs"]["extras"]["default"],
        "INPUT_PACKAGES": "",
    }
    ours = measure(["bash", "-eo", "pipefail", "-c", action["runs"]["steps"][0]["run"]], env=environment)
    sh(folder / "autoupdate/bin/autoupdate", "--version")
    yield Row("The Action's install step", ours)
