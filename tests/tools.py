"""Installs the real programs that the tests run against, from conda-forge or PyPI into `.tools/`."""

import asyncio
import sys
from pathlib import Path

from filelock import FileLock

from tests.support.installing import installing_environment, sh

TOOLS = Path(__file__).parent.parent / ".tools"
PACKAGES = {
    "minio": "minio-server",
    "gitea": "gitea 1.25.*",
    "act": "act",
    "actionlint": "actionlint",
    "zizmor": "zizmor",
    "qsv": "qsv",
    "postgres": "postgresql",
    "mysqld": "mysql-server",
}
# fakesnow's server imports a module that version 5 of the driver dropped, so it can't share our environment.
PYTHON_PACKAGES = {"fakesnow": ["fakesnow[server]==0.12.1", "snowflake-connector-python<5"]}


def tool(name, folder=TOOLS):
    """The program's path. Its package's other programs stand beside it."""
    prefix = folder / name
    folder.mkdir(exist_ok=True)
    with FileLock(folder / f"{name}.lock"):
        if not (prefix / "installed").exists():
            if name in PYTHON_PACKAGES:
                _install_python_packages(PYTHON_PACKAGES[name], prefix)
            else:
                asyncio.run(_install(PACKAGES[name], prefix))
            (prefix / "installed").touch()
    return prefix / "bin" / name


def _install_python_packages(packages, prefix):
    uv = [sys.executable, "-m", "uv"]
    sh(*uv, "venv", "--clear", "--python", sys.executable, prefix, env=installing_environment())
    sh(*uv, "pip", "install", "--python", prefix, *packages, env=installing_environment())


async def _install(package, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
