"""How many planted faults the checks stop, and how many ordinary updates, on real histories of public datasets."""

import json
import os
import subprocess
import sys
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from autoupdate.checks.check import Judging
from autoupdate.commands.backtest import PastVersion, Replay
from benchmarks import faults

BIN = Path(sys.executable).parent
SEED = os.environ.get("SEED", "1")
TRIES = 3  # Of each kind of fault, in each history.
SETTLING = 10


@dataclass
class Trial:
    history: str
    kind: str  # A fault's, or "ordinary" or "bad".
    old: Path
    new: Path
    step: int
    stopped: bool  # Held, failed or not checked: automerge would not have taken it.
    by_peer: bool | None = None


def run(folder: Path) -> None:
    if "AUTOUPDATE_TEST_DATA" not in os.environ:
        sys.exit("Set AUTOUPDATE_TEST_DATA to a folder that has histories/. See CONTRIBUTING.md.")
    source = Path(os.environ["AUTOUPDATE_TEST_DATA"], "histories")
    trials: list[Trial] = []
    for name, about in json.loads((source / "index.json").read_text()).items():
        with tarfile.open(source / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        versions = sorted((folder / name).iterdir())
        real = list(_real_updates(name, versions, about))
        trials += [*real, *_planted(name, versions, [trial.step for trial in real if trial.kind == "ordinary"], folder)]
    if os.environ.get("PEER") != "no":
        _ask_evidently([trial for trial in trials if trial.new.suffix in (".csv", ".tsv")], folder)
    _report(trials)


def _real_updates(name: str, versions: list[Path], about: dict) -> Iterator[Trial]:
    output = subprocess.run([BIN / "autoupdate", "backtest", "--json", *versions], check=True, capture_output=True)
    for number, step in enumerate(json.loads(output.stdout)["steps"], start=1):
        if step["version"] not in about["not_scored"]:
            kind = "bad" if step["version"] in about["bad"] else "ordinary"
            stopped = step["verdict"] != "pass" or bool(step["not_checked"])
            yield Trial(name, kind, versions[number - 1], versions[number], number, stopped)


def _planted(name: str, versions: list[Path], ordinary: list[int], folder: Path) -> Iterator[Trial]:
    """Each fault meets the history that `backtest` has at that step. One counts only where the true version passes."""
    dice, plan = Random(f"{SEED} {name}"), defaultdict(list)
    for kind in faults.FAULTS:
        for step in dice.sample(ordinary, TRIES):
            plan[step].append(kind)
    replay = Replay(Judging())
    for step, path in enumerate(versions):
        trials = []
        for kind in plan[step]:
            if content := faults.plant(kind, replay.base.path, path, dice):
                (spoilt := folder / f"{name}-{step}-{kind}{path.suffix}").write_bytes(content)
                outcome = replay.judge(PastVersion(kind, spoilt, path.name))[0].outcome
                trials.append(Trial(name, kind, replay.base.path, spoilt, step, outcome not in ("pass", "same")))
        if step > 2 and step in plan:
            older = versions[dice.randrange(step - 2)]
            if dice.random() < 0.15 and older.read_bytes() != replay.base.path.read_bytes():
                outcome = replay.judge(PastVersion("older", older, path.name))[0].outcome
                if outcome != "same":
                    trials.append(Trial(name, "an older version", replay.base.path, older, step, outcome != "pass"))
        if replay.step(PastVersion(path.name, path, path.name)).outcome in ("pass", "same"):
            yield from trials
    yield from _drift(name, versions[-1], folder)


def _drift(name: str, last: Path, folder: Path) -> Iterator[Trial]:
    """Twelve updates that each lose a twelfth of the rows. It counts as stopped if any is."""
    if not (grid := faults.read(last)) or len(grid.rows) < 100:
        return
    replay, stopped = Replay(Judging()), False
    replay.step(PastVersion("start", last, last.name))
    for step in range(12):
        grid.rows = [row for place, row in enumerate(grid.rows) if place % 12 != 5]
        (path := folder / f"{name}-drift-{step}{last.suffix}").write_bytes(grid.write(grid))
        if stopped := replay.step(PastVersion(str(step), path, last.name)).outcome != "pass":
            break
    yield Trial(name, "slow drift", replay.base.path, path.with_suffix(".steps"), 0, stopped)


def _ask_evidently(trials: list[Trial], folder: Path) -> None:
    """In an environment of its own, since it needs an older pandas."""
    python = folder / "peer/bin/python"
    subprocess.run([BIN / "uv", "venv", "--quiet", "--python", sys.executable, folder / "peer"], check=True)
    subprocess.run([BIN / "uv", "pip", "install", "--quiet", "--python", python, "evidently", "pandas<3"], check=True)
    sample = Random(SEED).sample(trials, min(len(trials), int(os.environ.get("PEER_TRIALS", len(trials)))))
    answers = subprocess.run(
        [python, Path(__file__).with_name("evidently_peer.py")],
        input=json.dumps([[str(trial.old), str(trial.new)] for trial in sample]),
        env=os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"},
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    for trial, answer in zip(sample, json.loads(answers.stdout.splitlines()[-1]), strict=True):
        trial.by_peer = answer


def _rate(verdicts: list[bool]) -> str:
    return f"{sum(verdicts)}/{len(verdicts)} ({sum(verdicts) / len(verdicts):.1%})" if verdicts else ""


def _rates(trials: list[Trial]) -> str:
    by_peer = [trial.by_peer for trial in trials if trial.by_peer is not None]
    return f"{_rate([trial.stopped for trial in trials]):>20}{_rate(by_peer):>20}"


def _report(trials: list[Trial]) -> None:
    ordinary = [trial for trial in trials if trial.kind == "ordinary"]
    planted = [trial for trial in trials if trial.kind not in ("ordinary", "bad")]
    print(f"{'Stopped, by kind':<24}{'autoupdate':>20}{'Evidently':>20}")
    for kind in Counter(trial.kind for trial in planted):
        print(f"{kind:<24}{_rates([trial for trial in planted if trial.kind == kind])}")
    headings = ("Faults", "Evidently", "Ordinary", "Evidently", "After ten")
    print(f"\n{'By history':<24}" + "".join(f"{heading:>20}" for heading in headings))
    for name in Counter(trial.history for trial in trials):
        own = [trial for trial in ordinary if trial.history == name]
        later = _rate([trial.stopped for trial in own if trial.step > SETTLING])
        print(f"{name:<24}{_rates([trial for trial in planted if trial.history == name])}{_rates(own)}{later:>20}")
    print(f"\n{'Planted faults':<24}{_rates(planted)}\n{'Ordinary updates':<24}{_rates(ordinary)}")
    print(f"{'Taken back as bad':<24}{_rates([trial for trial in trials if trial.kind == 'bad'])}")
    print("\nMissed:", ", ".join(trial.new.name for trial in planted if not trial.stopped) or "none")
