"""The slower floors of a history's lowest windows, against a fresh fit on each window."""

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify

WINDOW = 30
RULES = [{"radius": 2.5}, {"radius_rule": "sd", "sigmas": 2}, {"radius_rule": "quantile"}]


@pytest.mark.parametrize("rule", RULES, ids=["fixed", "sd", "quantile"])
@pytest.mark.parametrize("policy", ["random-out", "oldest-out"])
def test_the_gate_passes_just_up_to_the_least_floor_of_any_window_and_target(policy, rule):
    rows, targets = np.random.default_rng(0).standard_t(5, size=(40, 2)), [[0, -16.0], [15.0, 0]]
    options = {"policy": policy, "geometry": "euclidean", **rule}
    least = min(
        certify(Hypersphere(**options).fit(rows[start : start + WINDOW]), Threat(target)).floor
        for start in range(len(rows) - WINDOW + 1)
        for target in targets
    )
    normal = pl.DataFrame(rows, ["x", "y"]).with_row_index("when")
    attacks = pl.DataFrame(targets, ["x", "y"], orient="row")
    options |= {"time": "when", "window": WINDOW, "quick": True}
    gates = [audit(normal, attacks, min_points=n, **options).gate for n in (least, least + 1)]
    assert [bool(gate.failures) for gate in gates] == [False, True]
