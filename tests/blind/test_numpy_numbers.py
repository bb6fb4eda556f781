"""A number taken from an array gives the answer that a plain one gives."""

import numpy as np
import pytest

from poisonbound import blind


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (blind.BernoulliShare, {}),
        (blind.CategoryShares, {}),
        (blind.BoundedMean, {"attacker": "mimic"}),
        (blind.GaussianLocation, {"attacker": "mimic"}),
        (blind.LinearRegression, {"attacker": "mimic"}),
    ],
)
def test_limits_of_a_share_from_an_array(problem, options):
    found = blind.limits(problem(injected=np.float64(0.6), **options), np.int64(50))
    assert found == blind.limits(problem(injected=0.6, **options), 50)
