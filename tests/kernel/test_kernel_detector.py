"""The exact kernel detector, against a naive one, reference values and bad kernels."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from poisonbound import Hypersphere
from poisonbound.families.sphere.choices import Policy
from tests.kernel.gram_oracle import GramOracle, cubic, rbf

WINDOW = 12
ROWS = np.random.default_rng(0).normal(size=(40, 2))
RULES = [{"radius": 0.9}, {"sigmas": 1.15}, {"radius_rule": "quantile", "false_alarms": 0.1}]
GUARDS = [{}, {"drift_budget": 0.1}, {"leak": 0.05}, {"rate_limit": 2}, {"reset_above": 0.4}]


def allowed():
    for policy, rule, learns, guard in product(
        Policy, RULES, ["accepted", "clipped", "all"], GUARDS
    ):
        options = {"policy": str(policy), "learns": learns, **rule, **guard}
        try:
            Hypersphere(geometry="rbf", **options)
        except ValueError:
            continue
        yield pytest.param(options, id=" ".join(map(str, options.items())))


@pytest.mark.parametrize("size", [1, 15])
@pytest.mark.parametrize("options", list(allowed()))
def test_every_detector_agrees_with_the_naive_one(options, size):
    random = np.random.default_rng(1)
    records = 0.6 * random.normal(size=(WINDOW + 45, 2))
    records[WINDOW:, 0] += np.linspace(0, 1, 45)
    detector = Hypersphere(geometry=rbf, **options).fit(records[:WINDOW])
    oracle = GramOracle(rbf, records, WINDOW, options)
    for indices in np.arange(WINDOW, len(records)).reshape(-1, size):
        distances = detector.distance(records[indices])
        assert distances == pytest.approx(oracle.round(indices), rel=1e-8)
        assert (detector.offer(records[indices], batch=True) == (distances <= 1)).all()
        assert detector.radius == pytest.approx(oracle.radius, rel=1e-8)


@pytest.mark.parametrize("width", [2, 60])
@pytest.mark.parametrize("policy", Policy)
def test_many_records_in_one_call_are_learned_as_they_are_one_by_one(policy, width):
    random = np.random.default_rng(3)
    normal = random.normal(size=(40, width))
    stream = 0.9 * random.normal(size=(150, width)).repeat(2, axis=0)
    together, apart = (Hypersphere(geometry="rbf", policy=policy).fit(normal) for _ in range(2))
    assert together.offer(stream).tolist() == [apart.offer([row])[0] for row in stream]
    assert together.distance(normal) == pytest.approx(apart.distance(normal), rel=1e-10)
    assert np.array_equal(together.fitted.sphere.memory.inputs, apart.fitted.sphere.memory.inputs)


@pytest.mark.parametrize("policy", Policy)
def test_a_linear_kernel_is_the_euclidean_detector_over_a_long_run(policy):
    stream = np.random.default_rng(2).normal(size=(400, 2)).repeat(2, axis=0)
    options = {"policy": policy, "window": 5, "radius": 2.0}
    kernel = Hypersphere(geometry=lambda left, right: left @ right.T, **options).fit(ROWS)
    plain = Hypersphere(geometry="euclidean", **options).fit(ROWS)
    assert (kernel.offer(stream) == plain.offer(stream)).all()
    assert kernel.distance(ROWS) == pytest.approx(plain.distance(ROWS), rel=1e-10)
    assert kernel.centroid is None
    if policy is not Policy.GROW:
        assert len(kernel.fitted.sphere.memory.inputs) < 45 * 5


def test_reference_mahalanobis_gap():
    detector = Hypersphere(geometry=[[4, 1], [1, 2]], radius=2).fit(np.zeros((3, 2)))
    assert detector.distance([[6, -3]])[0] - 1 == pytest.approx(1.267786838055363363, rel=1e-14)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_reference_rbf_gap(offset):
    points = np.array([[-1.0], [0.0], [1.0]]) + offset
    for geometry in ({"geometry": rbf}, {"geometry": "rbf", "bandwidth": 1.5**0.5}):
        detector = Hypersphere(radius="0.8", **geometry).fit(points)
        gap = detector.distance([[4.0 + offset]])[0] - 1
        assert gap == pytest.approx(0.5936126896409608838, rel=1e-13)


def test_the_bandwidth_is_the_median_distance_on_scaled_columns():
    detector = Hypersphere(geometry="rbf").fit(ROWS * [1, 1000])
    median = np.median(pdist(ROWS / ROWS.std(axis=0)))
    assert detector.fitted.sphere.kernel.bandwidth == pytest.approx(median)


def test_mostly_repeated_rows_still_give_a_bandwidth():
    rows = np.vstack([np.zeros((300, 2)), ROWS])
    assert Hypersphere(geometry="rbf").fit(rows).distance([[0, 0], [50, 50]]).round().tolist() == [
        0,
        1,
    ]


def test_the_radius_is_a_quantile_of_held_out_distances():
    held_out = [
        Hypersphere(geometry=cubic, radius=1).fit(np.delete(ROWS, row, 0)).distance(ROWS[[row]])[0]
        for row in range(len(ROWS))
    ]
    detector = Hypersphere(geometry=cubic, false_alarms=0.1).fit(ROWS)
    assert detector.radius == pytest.approx(sorted(held_out)[-5])


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (lambda left, right: (left @ right.T)[0], "shape"),
        (lambda left, right: rbf(left, right) * np.nan, "NaN"),
        (lambda left, right: rbf(left, right).astype(np.float32), "float64"),
        (lambda left, right: rbf(left, right + 1), "symmetric"),
        (lambda left, right: np.tanh(left @ right.T), "positive semi-definite"),
        (lambda left, right: 0 * rbf(left, right), "is 0"),
        (lambda left, right: rbf(left / left.std(), right / left.std()), "call to call"),
        (lambda left, right: 1e18 + left @ right.T, "radius of 0"),
    ],
)
def test_a_function_that_is_no_kernel_is_refused(kernel, cause):
    with pytest.raises(ValueError, match=cause):
        Hypersphere(geometry=kernel).fit(ROWS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"radius_rule": "mad", "policy": "grow"}, "mad"),
        ({"learns": "clipped", "policy": "oldest-out"}, "clipped"),
        ({"window": 5001, "policy": "oldest-out"}, "at most 5,000"),
        ({"window": 50_001}, "at most 50,000"),
    ],
)
def test_what_a_kernel_cannot_do_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        Hypersphere(geometry="rbf", **options)


@pytest.mark.parametrize("bad", [np.nan, 1e80])
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_refused_row_leaves_the_detector_as_it_was(bad):
    detector = Hypersphere(geometry=cubic).fit(ROWS)
    before = detector.distance(ROWS)
    with pytest.raises(ValueError, match="NaN"):
        detector.offer([[0.1, 0.1], [bad, 0.0]])
    assert (detector.distance(ROWS) == before).all()
