"""Installs the real programs that the tests run against, from conda-forge into `.tools/`."""

import asyncio
from pathlib import Path

from filelock import FileLock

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


def tool(name, folder=TOOLS):
    """The program's path. Its package's other programs stand beside it."""
    prefix = folder / name
    folder.mkdir(exist_ok=True)
    with FileLock(folder / f"{name}.lock"):
        if not (prefix / "installed").exists():
            asyncio.run(_install(PACKAGES[name], prefix))
            (prefix / "installed").touch()
    return prefix / "bin" / name


async def _install(package, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
