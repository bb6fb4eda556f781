"""Work that an audit shares, skips or takes in pieces gives the answers of the plain way."""

from fractions import Fraction

import numpy as np
import pytest

from poisonbound import audit
from poisonbound.core.threat import ANY_ROUNDS
from poisonbound.families import band_floors
from poisonbound.families.sphere.audit.kept import Kept
from poisonbound.families.sphere.bounds import make_cases
from poisonbound.families.sphere.bounds.points import state_floors
from poisonbound.families.sphere.bounds.share.ordering import visible_wander
from poisonbound.families.sphere.bounds.share.shells import summarise
from poisonbound.families.sphere.bounds.states import States
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.engine.tracking import nearest_spheres
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining

KEPT_CELLS = "poisonbound.families.sphere.audit.kept.KEPT_CELLS"


@pytest.mark.parametrize("within", [1.0, np.inf])
@pytest.mark.parametrize("width", [1, 3, 20])
def test_no_sphere_or_target_that_matters_is_ruled_out(width, within):
    random = np.random.default_rng(width)
    centres = np.cumsum(random.normal(size=(700, width)), axis=0) / (20 * width**0.5)
    radii = 0.1 + np.abs(np.sin(np.arange(700) / 50)) / 4
    offsets = random.normal(size=(40, width)) * np.geomspace(0.01, 30, 40)[:, None] / width**0.5
    targets = centres[random.integers(300, size=40)] + offsets
    plain = np.linalg.norm(targets[:, None] - centres, axis=2) / radii
    least, found = plain.min(axis=1), nearest_spheres(centres, radii, targets, within)
    assert 0 < (least <= 1).sum() < len(targets)
    assert ((found.distances <= 1) == (least <= 1)).all()
    assert (found.accepting == (plain <= 1).any(axis=0)).all()
    expected = np.minimum(least, within)[least > 1]
    assert found.distances[least > 1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("origin", [0.0, 1e12])
def test_wide_windows_that_are_read_in_place_keep_no_less_than_exact_arithmetic(origin):
    random, count, width = np.random.default_rng(0), 12, 40
    rows = origin + random.normal(size=(count + 7, width))
    centres = np.array([rows[start : start + count].mean(axis=0) for start in range(8)])
    states = States.fitted(Retraining(Policy.OLDEST_OUT), rows, count, centres, np.ones(8))
    cases = make_cases.state_cases(states, centres + 9 * random.normal(size=(8, width)), None)
    exactly = np.vectorize(Fraction)
    for start, kept in enumerate(np.vstack(list(cases.kept())).T):
        offsets = exactly(rows[start : start + count]) - exactly(centres[start])
        excess = kept + np.cumsum(offsets @ exactly(cases.heading[start])).astype(float)
        assert -1e-12 < excess.min() <= excess.max() < 1e-11 * (1 + origin)


@pytest.mark.parametrize("window", [10, 200, 3000])
def test_the_wander_does_not_depend_on_the_pieces_that_the_rows_come_in(window, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    rows[1000:1400] += 1.5
    shells = summarise(rows, 3.0)
    whole = visible_wander(rows, shells, 3.0, window)
    monkeypatch.setattr("poisonbound.core.arrays._BLOCK_CELLS", 100)
    assert visible_wander(rows, shells, 3.0, window) == pytest.approx(whole, rel=1e-9)
    assert whole > 0.05


def test_each_centre_finds_its_nearest_targets():
    random = np.random.default_rng(0)
    centres = np.cumsum(random.normal(size=(900, 3)), axis=0) / 30
    targets = 4 * random.normal(size=(500, 3))
    plain = np.argsort(np.linalg.norm(centres[:, None] - targets, axis=2), axis=1)
    assert (np.vstack(list(make_cases.nearest(centres, targets, 3))) == plain[:, :3]).all()


@pytest.mark.parametrize("policy", [Policy.OLDEST_OUT, Policy.AVERAGE_OUT])
@pytest.mark.parametrize("budget", [None, 1.0])
def test_no_target_that_is_passed_over_has_a_lower_floor(policy, budget):
    """The rows drift, so a sliding window's nearest target is often not its cheapest."""
    random, count = np.random.default_rng(1), 30
    rows = np.cumsum(random.normal(size=(count + 40, 3)), axis=0) / 4
    centres = np.array([rows[start : start + count].mean(axis=0) for start in range(41)])
    targets = random.normal(size=(100, 3))
    targets *= (random.uniform(6, 7, 100) / np.linalg.norm(targets, axis=1))[:, None]
    targets += centres[20]
    retraining = Retraining(policy, guards=Guards(drift_budget=budget))
    states = States.fitted(retraining, rows, count, centres, np.full(41, 3.5))
    each = np.array([state_floors(states, target[None], ANY_ROUNDS) for target in targets])
    assert (state_floors(states, targets, ANY_ROUNDS) == each.min(axis=0)).all()
    nearest = np.linalg.norm(targets[:, None] - centres, axis=2).argmin(axis=0)
    is_cheapest = each[nearest, np.arange(41)] == each.min(axis=0)
    assert is_cheapest.all() == (policy is Policy.AVERAGE_OUT)


def test_a_growing_band_has_one_floor_however_many_records_are_followed():
    gaps = np.geomspace(0.01, 1e4, 30)
    alone = [band_floors.growing(400, 1.7, gaps[[at]], False)[0] for at in range(len(gaps))]
    assert alone == band_floors.growing(400, 1.7, gaps, False).tolist()
    assert alone[0] < 100 < band_floors.FOLLOWED_RECORDS < alone[-1]


def test_what_was_used_longest_ago_makes_room(monkeypatch):
    monkeypatch.setattr(KEPT_CELLS, 10)
    kept, made = Kept(), []
    for key, cells in zip("abacabdd", [4, 4, 4, 4, 4, 4, 6, 6], strict=True):
        assert kept.items(key, cells, lambda key=key: made.append(key) or [key]) == [key]
    assert "".join(made) == "abcbdd"


@pytest.mark.parametrize("options", [{}, {"rounds": 5}, {"drift_budget": 3, "learns": "clipped"}])
def test_detectors_that_share_their_states_answer_as_if_nothing_were_kept(options, monkeypatch):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 2)) + np.sin(np.arange(400) / 30)[:, None]
    targets = [[7.0, 0.0], [3.6, 2.0]]
    options = {"window": 40, "min_points": 2, "detected_only": True, "quick": True, **options}
    shared = audit(rows, targets, **options).to_dict()
    monkeypatch.setattr(Kept, "items", lambda _, key, cells, make: make())
    assert audit(rows, targets, **options).to_dict() == shared
