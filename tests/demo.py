"""`make demo`: the real pipeline on a scratch repository, with a loopback publisher and a folder as the store."""

import random
import tempfile
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from tests.support.repo import Repo
from tests.support.web import Publisher, Reply

REGIONS = ("Coast", "Delta", "Highlands", "Islands", "Plains", "Valley")


def wildfires(last_year, revised=False):
    """Made-up figures."""
    lines = ["region,year,fires,hectares"]
    for region in REGIONS:
        for year in range(2010, last_year + 1):
            dice = random.Random(f"{region}{year}")
            fires = dice.randint(40, 90) + 4 * (year - 2010)
            factor = dice.uniform(1.05, 1.9) if revised and year in (2022, 2023) else 1
            lines.append(f"{region},{year},{fires},{round(fires * 31.4 * factor)}")
    return "\n".join(lines) + "\n"


def main():
    console = Console()
    with tempfile.TemporaryDirectory() as folder, Publisher() as publisher:
        repo, stations = Repo(Path(folder)), "id,name\n1,North\n2,South\n"
        sources = {
            "Wildfires": (wildfires(2024), wildfires(2025, revised=True)),
            "Stations": (stations, stations.replace("\n", "\r\n")),
            "Rainfall": ("year,mm\n2024,810\n", Reply("<html><body>Please log in</body></html>")),
        }
        for name, (stored, served) in sources.items():
            file = f"{name.lower()}.csv"
            repo.snapshot(f"snapshots/{file}", stored, name=name, url=publisher.publish(file, served))
        console.print("Wildfires has new data. Stations changed only its line ends. Rainfall now serves a login page.")
        console.rule("autoupdate run --push")
        summary = repo.folder / "summary.md"
        print(repo.cli("run", "--push", status=1, env={"GITHUB_STEP_SUMMARY": str(summary)}).stdout)
        console.rule("The branch auto-wildfires")
        repo.fetch()
        print(repo.git("show", "--format=%B", "origin/auto-wildfires"))
        console.rule("The pull request's text")
        console.print(Markdown(summary.read_text().partition("## `Wildfires`")[2]))


if __name__ == "__main__":
    main()
