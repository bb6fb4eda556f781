"""The tighter floors of a history's lowest states, against each state on its own."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify

WINDOW = 30
RULES = [{"radius": 2.5}, {"radius_rule": "sd", "sigmas": 2}, {"radius_rule": "quantile"}]


@pytest.mark.parametrize("rule", RULES, ids=["fixed", "sd", "quantile"])
@pytest.mark.parametrize("policy", ["random-out", "oldest-out"])
def test_the_gate_passes_just_up_to_the_least_floor_of_any_state_and_target(policy, rule):
    rows, targets = np.random.default_rng(0).standard_t(5, size=(40, 2)), [[0, -16.0], [15.0, 0]]
    options = {"policy": policy, "geometry": "euclidean", "learns": "accepted", **rule}
    running, floors = Hypersphere(**options).fit(rows[:WINDOW]), []
    for end in range(WINDOW, len(rows) + 1):
        fitted = Hypersphere(**options).fit(rows[end - WINDOW : end])
        floors += [certify(x, Threat(y)).floor for x in (fitted, running) for y in targets]
        running.offer(rows[end : end + 1])
    least = min(floors)
    normal = pl.DataFrame(rows, ["x", "y"]).with_row_index("when")
    attacks = pl.DataFrame(targets, ["x", "y"], orient="row")
    options |= {"time": "when", "window": WINDOW, "retrain_every": 1, "quick": True}
    gates = [audit(normal, attacks, min_points=n, **options).gate for n in (least, least + 1)]
    assert [bool(gate.failures) for gate in gates] == [False, True]
