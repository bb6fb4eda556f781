import itertools
import math
import secrets
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from poisonbound import blind
from poisonbound.core.errors import InputError


def hockey_stick(first, second, epsilon):
    return sum(
        max(0, chance - math.exp(epsilon) * second.get(seen, 0)) for seen, chance in first.items()
    )


def released(records, decoys, chances):
    """The law of the sorted release, by listing every sequence of decoys."""
    law = Counter()
    for drawn in itertools.product(range(len(chances)), repeat=decoys):
        law[tuple(sorted(records + drawn))] += math.prod(chances[cell] for cell in drawn)
    return law


@pytest.mark.parametrize(
    "chances", [(0.5, 0.5), (0.1, 0.9), (0.2, 0.3, 0.5), (0.25,) * 4, (0, 0.4, 0.6)]
)
@pytest.mark.parametrize("decoys", [0, 1, 5])
@pytest.mark.parametrize("epsilon", [0, math.log(2), 3])
def test_adding_by_enumeration(chances, decoys, epsilon):
    laws = [released((0, 1, cell), decoys, chances) for cell in range(len(chances))]
    worst = max(hockey_stick(*pair, epsilon) for pair in itertools.permutations(laws, 2))
    assert blind.add_delta(decoys, chances, epsilon) == pytest.approx(worst, abs=1e-12)


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.1, 0.3, 0.6)])
@pytest.mark.parametrize("keep", [0.05, 0.75])
def test_replacing_by_enumeration(chances, keep):
    channel = keep * np.eye(len(chances)) + (1 - keep) * np.array(chances)
    assert blind.replace_epsilon(keep, min(chances)) == pytest.approx(
        np.log(channel[:, None] / channel).max()
    )
    laws = [dict(enumerate(row)) for row in channel]
    worst = max(hockey_stick(*pair, 0.1) for pair in itertools.permutations(laws, 2))
    assert blind.replace_delta(keep, min(chances), 0.1) == pytest.approx(worst)


@pytest.mark.parametrize(
    ("cells", "counts"), [(2, (268, 80, 31)), (10, (1357, 422, 176)), (100, (13605, 4261, 1803))]
)
def test_fewest_decoys(cells, counts):
    assert tuple(blind.decoys_to_add(cells, epsilon, 1e-6) for epsilon in (0.5, 1, 2)) == counts


@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 1, 30])
def test_the_chance_of_keeping_never_overspends(epsilon):
    assert (
        epsilon * (1 - 1e-3)
        < blind.replace_epsilon(blind.keep_chance(4, epsilon), 0.25)
        <= epsilon * (1 + 1e-15)
    )


@pytest.mark.parametrize(("decoys", "known"), [(200, 0.00218), (2000, 0.0111), (20_000, 0.0670)])
def test_hiding_floors(decoys, known):
    assert blind.hiding_floor(2, 200, decoys) == pytest.approx(known, rel=0.01)


@pytest.mark.parametrize(
    ("cells", "records", "decoys"), [(2, 1000, 1000), (10, 10**6, 10**9), (10**6, 10**9, 5)]
)
def test_the_debiased_share_nearly_meets_the_hiding_floor(cells, records, decoys):
    risk = (records / 4 + decoys * (cells - 1) / cells**2) / records**2
    assert 0.85 * risk < blind.hiding_floor(cells, records, decoys) <= risk


def test_replaced_is_not_flipped():
    plan = blind.plan_release(2, math.log(7), "replace")
    assert plan.keep == pytest.approx(0.75)
    assert blind.mix(np.ones(100_000, int), plan).cells.mean() == pytest.approx(0.875, abs=0.007)


def test_added_decoys_are_uniform_and_the_order_is_gone():
    plan = blind.plan_release(5, 0.1, "add", 1e-9)
    cells = blind.mix(np.repeat([0, 1], 20_000), plan).cells
    assert stats.chisquare(np.bincount(cells) - [20_000, 20_000, 0, 0, 0]).pvalue > 1e-9
    quarters = [np.bincount(part) for part in np.array_split(cells, 4)]
    assert stats.chi2_contingency(quarters).pvalue > 1e-9


def test_all_randomness_is_the_operating_systems(monkeypatch):
    values, plan = np.arange(300) % 3, blind.plan_release(3, 1, "replace")
    assert (blind.mix(values, plan).cells != blind.mix(values, plan).cells).any()
    releases = []
    for _ in range(2):
        monkeypatch.setattr(secrets, "token_bytes", np.random.default_rng(0).bytes)
        releases.append(blind.mix(values, plan).cells)
    assert (releases[0] == releases[1]).all()


@pytest.mark.parametrize(
    ("values", "message"), [([0.5, 1.0], "bin continuous"), ([0, 2], "2 is not one")]
)
def test_mix_takes_only_cells(values, message):
    with pytest.raises(InputError, match=message):
        blind.mix(np.array(values), blind.plan_release(2, 1, "replace"))
