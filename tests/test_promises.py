"""A seeded, stateful property test. `make soak` runs the same model for far longer."""

import pytest

from tests.support.simulation import Simulation


@pytest.mark.parametrize("seed", [1, 2])
def test_the_promises_hold_through_publishing_reviewing_and_faults(tmp_path, gitea, minio, seed):
    with Simulation(tmp_path, gitea, minio, updates=4, seed=seed) as simulation:
        for _ in range(12):
            simulation.day(changes=2, chores=2, fault_rate=0.3)
    assert simulation.details == []
    assert {"merge", "close", "review", "outcome: proposed", "outcome: declined"} <= set(simulation.events)
