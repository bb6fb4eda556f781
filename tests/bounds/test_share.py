"""The proved share, against brute force and an attacker who shares no code with it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_breast_cancer, load_digits

from poisonbound.core.certificate import Certificate
from poisonbound.families.sphere.bounds.share.ordering import (
    visible_autocorrelation,
    visible_wander,
)
from poisonbound.families.sphere.bounds.share.pull import least_pull
from poisonbound.families.sphere.bounds.share.share_floor import (
    NormalTraffic,
    ShareFloors,
    settled_share,
)
from poisonbound.families.sphere.bounds.share.shells import summarise
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from tests.bounds.exact_breach import exact_breach

LAWS = {
    "gaussian": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.exponential(size=shape) * random.random(shape[1]),
    "heavy": lambda random, shape: random.standard_t(1.2, size=shape),
    "clusters": lambda random, shape: random.normal(size=(3, shape[1]))[
        random.integers(3, size=shape[0])
    ],
    "flat": lambda random, shape: random.normal(size=(shape[0], 1)) * np.ones(shape[1]),
}


def in_radii(rows, quantile=0.99):
    offsets = rows - rows.mean(axis=0)
    return offsets / np.quantile(np.linalg.norm(offsets, axis=1), quantile)


def floors(rows, window=1000, horizon=100_000, risk=0.01, start=0.0, **retraining):
    centre = np.eye(rows.shape[1])[0] * start
    snapshot = Snapshot(Retraining(**retraining), window, centre, 1.0, centre, 0.1, 1.0)
    return ShareFloors(snapshot, NormalTraffic(rows), np.zeros(rows.shape[1]), horizon, risk)


def on_first_axis(distance, width):
    return distance * np.eye(width)[:1]


def outward_steps(offsets, directions, shift, clipped):
    along = offsets @ directions.T
    squared = (offsets**2).sum(axis=1)[:, None] - 2 * shift * along + shift**2
    return (along - shift) * (np.maximum(squared, 1) ** -0.5 if clipped else squared <= 1)


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize("shape", [(300, 1), (7, 2), (200, 2), (100, 5), (90, 140), (160, 140)])
@pytest.mark.parametrize("law", LAWS)
def test_no_direction_or_shift_is_pulled_less_than_the_bound(law, shape, clipped):
    random = np.random.default_rng(sum(shape))
    rows = 7 * in_radii(LAWS[law](random, shape), random.uniform(0.7, 1))
    shells = summarise(rows, radius=7)
    pull, offsets = least_pull(shells, clipped=clipped), (rows - shells.origin) / 7
    axes = np.linalg.svd(offsets, full_matrices=False)[2][:3]
    directions = np.vstack([axes, offsets[:15] + 1e-9, random.normal(size=(15, shape[1]))])
    directions = np.vstack([directions, -directions])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for interval in range(len(pull.mean)):
        for shift in pull.edges[interval : interval + 2]:
            steps = outward_steps(offsets, directions, shift, clipped)
            assert steps.mean(axis=0).max() <= pull.mean[interval]
            assert (steps**2).mean(axis=0).max() <= pull.square[interval] + 1e-12


def test_a_shell_along_a_minor_axis_of_wide_rows_keeps_its_moment():
    axes = np.diag([0.9] * 139 + [0.5])
    shells = summarise(np.vstack([axes, -axes]), radius=1)
    assert shells.largest_second_moment(np.array([[1.0, 0]]))[0] >= 0.5**2 / 140


def breach_rate(rows, share, target, window, horizon, start, retraining):
    """Push straight away from the rows' mean, and count any centroid far enough out as a breach."""
    random, runs = np.random.default_rng(1), 300
    centres = np.tile(on_first_axis(start, rows.shape[1]), (runs, 1))
    breached, counts = np.zeros(runs, bool), np.full((runs, 1), window)
    for _ in range(horizon):
        steps = rows[random.integers(len(rows), size=runs)] - centres
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        outward = centres + 1e-3 * target
        hostile = random.random((runs, 1)) < share
        learned = hostile | (lengths <= 1) | (retraining.learns is Learns.CLIPPED)
        push = outward / np.linalg.norm(outward, axis=1, keepdims=True)
        steps = np.where(hostile, push, steps / np.maximum(lengths, 1))
        counts += learned * (retraining.policy is Policy.GROW)
        centres += learned * (steps / counts - (retraining.guards.leak or 0) * centres)
        breached |= np.linalg.norm(centres, axis=1) >= np.linalg.norm(target) - 1
    return breached.mean()


@pytest.mark.parametrize(
    ("law", "width", "distance", "start", "options"),
    [
        ("gaussian", 1, 3, 0, {}),
        ("gaussian", 2, 3, 0.2, {}),
        ("gaussian", 10, 1.5, 0, {}),
        ("skewed", 3, 2, 0, {}),
        ("heavy", 2, 3, 0, {}),
        ("gaussian", 2, 3, 0, {"learns": Learns.CLIPPED}),
        ("clusters", 2, 1.7, 0, {"learns": Learns.CLIPPED}),
        ("gaussian", 2, 1.5, 0.1, {"policy": Policy.GROW}),
        ("gaussian", 2, 2, 0, {"guards": Guards(leak=1e-4)}),
    ],
)
def test_an_attacker_at_the_floor_wins_no_more_than_the_risk(law, width, distance, start, options):
    rows = in_radii(LAWS[law](np.random.default_rng(0), (1000, width)))
    target, window, horizon = on_first_axis(distance, width), 150, 3000
    share = floors(rows, window, horizon, 0.05, start, **options).claim(target).value
    setting = target, window, horizon, start, Retraining(**options)
    assert breach_rate(rows, share, *setting) <= 0.05
    assert breach_rate(rows, share + 0.3, *setting) > 0.5


@pytest.mark.parametrize(("window", "gap"), [(20, 0.6), (100, 0.3), (400, 0.15)])
def test_the_barrier_holds_where_the_pull_is_known_exactly(window, gap):
    rows, target = np.zeros((50, 1)), on_first_axis(1 + gap, 1)
    share = floors(rows, window, 5 * window, risk=0.3).claim(target).value
    setting = target, window, 5 * window, 0, Retraining()
    assert breach_rate(rows, share, *setting) <= 0.3 < breach_rate(rows, share + 0.4, *setting)


@pytest.mark.parametrize(("width", "least"), [(2, 0.21), (10, 0.16), (100, 0.125)])
def test_the_floor_is_sharp_on_gaussian_rows(width, least):
    rows = in_radii(np.random.default_rng(0).normal(size=(5000, width)))
    assert floors(rows).claim(on_first_axis(3, width)).value >= least


@pytest.fixture(scope="module")
def rows():
    return in_radii(np.random.default_rng(0).normal(size=(2000, 2)))


def test_the_nearest_target_decides(rows):
    proved = floors(rows)
    far, near = on_first_axis(3, 2), np.array([[0, -1.3]])
    assert proved.claim(np.vstack([far, near])) == proved.claim(near)
    assert proved.claim(near).value < proved.claim(far).value


def test_a_centroid_already_past_the_barrier_has_no_floor(rows):
    assert floors(rows, start=1.2).claim(on_first_axis(3, 2)).value is None


def test_a_small_window_has_no_floor_rather_than_zero(rows):
    claim = floors(rows, window=10, horizon=1000).claim(on_first_axis(1.3, 2))
    assert claim.value is None
    assert "not proved" in claim.reason


def test_a_drift_budget_is_covered_up_to_its_edge(rows):
    target = on_first_axis(1.4, 2)
    guarded = floors(rows, guards=Guards(drift_budget=0.4)).claim(target).value
    assert 0.15 < guarded <= floors(rows).claim(target).value


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"policy": Policy.OLDEST_OUT}, "stored window"),
        ({"radius_rule": RadiusRule.SD}, "radius"),
        ({"learns": Learns.ALL}, "one hostile"),
        ({"guards": Guards(reset_above=0.1)}, "reset"),
        ({"guards": Guards(leak=1.0)}, "leak"),
    ],
)
def test_uncovered_detectors_get_a_reason(rows, options, cause):
    claim = floors(rows, **options).claim(on_first_axis(3, 2))
    assert claim.value is None
    assert cause in claim.reason


def test_the_floor_on_points_can_settle_the_share():
    assert settled_share(Certificate(None, unreachable=True), 100, rounds=3).value == 1
    assert settled_share(Certificate(101), 100, None).value == 1
    assert settled_share(Certificate(100), 100, None) is None
    assert settled_share(Certificate(None), 100, None) is None
    assert "needs no poison" in settled_share(Certificate(0), 100, None).reason
    assert "batches" in settled_share(Certificate(50), 100, rounds=3).reason


@pytest.mark.parametrize("ordering", ["held", "smoothed", "one column", "outlier", "spread"])
def test_ordered_rows_have_no_floor(ordering):
    random = np.random.default_rng(0)
    rows = random.normal(size=(5000, 10))
    if ordering == "held":
        rows = np.repeat(rows[:50], 100, axis=0)
    elif ordering == "one column":
        rows[:, 3] = np.sort(rows[:, 3])
    elif ordering == "spread":
        rows[:2500] *= 0.2
    else:
        rows = lfilter([1], [1, -0.3], rows, axis=0)
        rows[7] *= 1e6 if ordering == "outlier" else 1
    claim = floors(in_radii(rows)).claim(on_first_axis(3, 10))
    assert claim.value is None
    assert "autocorrelated" in claim.reason


@pytest.mark.parametrize(("width", "jump", "gap"), [(1, 2, 0.4), (10, 3, 0.35)])
def test_rows_that_breach_in_their_own_order_have_no_floor(width, jump, gap):
    rows = np.random.default_rng(0).normal(size=(100_000, width))
    rows[5000:8000, 0] += jump
    rows, target, centre = in_radii(rows), on_first_axis(1 + gap, width), np.zeros(width)
    for row in rows[4000:8000]:
        centre += (row - centre) / 1000 * (np.linalg.norm(row - centre) <= 1)
    assert np.linalg.norm(target - centre) <= 1
    assert "autocorrelated" in floors(rows).claim(target).reason


def test_a_stretch_of_alarms_all_round_leaves_no_floor():
    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    rows[5000:6000] *= 30
    assert "stretch" in floors(in_radii(rows)).claim(on_first_axis(3, 2)).reason


def test_a_slight_wander_is_taken_off_the_gap():
    rows = np.random.default_rng(0).normal(size=(100_000, 1)) / 2.6
    rows[5000:10_000] += 0.12
    share = floors(rows).claim(on_first_axis(1.25, 1)).value
    assert exact_breach(rows[5000:10_000].round(1), share, (-0.25, 0.25), 0, 1000, 3000) <= 0.01


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("shape", [(1, 1), (30, 8), (20_000, 1), (3000, 30)])
def test_independent_rows_do_not_wander(law, shape):
    rows = LAWS[law](np.random.default_rng(0), shape)
    radius = np.quantile(np.linalg.norm(rows, axis=1), 0.9)
    shells = summarise(rows, radius)
    assert {visible_wander(rows, shells, radius, window) for window in (2, 100, 10**6)} == {0}


@pytest.mark.parametrize(
    ("values", "start", "gap", "options"),
    [
        ([-0.1] * 9 + [0.9], 0, 0.7, {}),
        ([0.1] * 9 + [-0.9], 0.2, 2, {}),
        ([-0.55, 0.55], 0, 0.8, {}),
        ([0] * 8 + [1.05, 30], 0, 0.8, {}),
        ([0] * 8 + [1.9, 30], 0, 1.5, {"learns": Learns.CLIPPED}),
        ([0.3], 0, 1.2, {"guards": Guards(leak=0.002)}),
    ],
)
def test_the_best_attacker_in_one_dimension_wins_less_than_the_risk(values, start, gap, options):
    rows, retraining = np.array(values, float)[:, None], Retraining(**options)
    share = floors(rows, 60, 400, 0.05, start, **options).claim(np.array([[1.0 + gap]])).value
    rules = {"clipped": retraining.learns is Learns.CLIPPED, "leak": retraining.guards.leak or 0}
    setting = (-3, gap), start, 60, 400
    assert exact_breach(rows, share, *setting, **rules) <= 0.05
    assert exact_breach(rows, share + 0.4, *setting, **rules) > 0.05


def test_the_share_holds_from_earlier_centres(rows):
    proved, target = floors(rows), on_first_axis(3, 2)
    moved = replace(proved, earlier=[np.array([[0.1, 0], [0, -0.7]])]).claim(target).value
    assert moved < 0.95 * proved.claim(target).value


def test_a_barrier_ends_short_of_the_budgets_edge(rows):
    aside, target = rows + np.array([0, 0.1]), on_first_axis(3, 2)
    guarded = floors(aside, guards=Guards(drift_budget=0.4)).claim(target).value
    assert guarded <= floors(aside).claim(np.array([[0, 1.42]])).value


def test_a_leak_to_an_anchor_beyond_the_pull_leaves_no_floor(rows):
    aside, target = rows + np.array([1.5, 0]), on_first_axis(-0.9, 2)
    assert floors(aside, start=1.5).claim(target).value > 0.2
    assert floors(aside, start=1.5, guards=Guards(leak=0.1)).claim(target).value is None


def test_unordered_rows_are_not_called_autocorrelated():
    random, cancer = np.random.default_rng(0), load_breast_cancer()
    tables = [LAWS[law](random, (count, 8)) for law in LAWS for count in (1, 2, 30, 3000)]
    tables += [(random.random((500, 300)) < 0.005) * 1.0, np.full((100, 2), 0.1)]
    for real in (cancer.data[cancer.target == 1], load_digits().data):
        tables += [real, real / np.maximum(real.std(axis=0), 1e-9)]
    assert [visible_autocorrelation(rows) for rows in tables] == [None] * len(tables)
