"""A seeded, stateful property test. `make soak` runs the same model for far longer."""

import pytest

from tests.support.nights import Nights
from tests.support.simulation import Simulation


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_promises_hold_through_publishing_reviewing_and_faults(tmp_path, gitea, minio, seed):
    with Simulation(tmp_path, gitea, minio, updates=4, seed=seed) as simulation:
        for _ in range(12):
            simulation.day(changes=2, chores=2, fault_rate=0.3)
    assert simulation.details == []
    assert {"merge", "automerge", "spoil_values", "close", "review", "outcome: proposed", "outcome: declined"} <= set(
        simulation.events
    )


@pytest.mark.slow
def test_clean_data_is_merged_by_morning_and_no_fault_is(tmp_path, gitea):
    """`python -m tests.support.nights` runs thirty nights of twenty sources."""
    with Nights(tmp_path, gitea, sources=2) as nights:
        for night in range(4):
            nights.night(faults=night % 2)
    assert nights.problems == [] and nights.counts["clean versions merged"] == 6
