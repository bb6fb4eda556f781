"""Nearest neighbours, against a detector and attackers written here from the manual."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from poisonbound import audit
from poisonbound.core.errors import FloorBeatenError, InputError
from poisonbound.families.costs import cost_of
from poisonbound.families.neighbour_floor import Reach
from poisonbound.families.neighbours import bounds

STATED = {"learns": "accepted", "radius_rule": "fixed", "scales": "frozen", "retrain_every": 1}
NORMAL = np.random.default_rng(0).normal(size=(150, 2))
TARGET = np.array([7.0, 1.0])


def fitted(normal, targets=None, **options):
    options = {"geometry": "euclidean", "quick": True} | STATED | options
    inputs = audit(normal, normal[:1] if targets is None else targets, **options).made_from
    return inputs.options.fit(inputs.traffic, inputs.request, lambda _: None).subjects[0]


class Oracle:
    """With no `radius`, it is the 0.9 quantile of the stored records' own scores."""

    def __init__(self, stored, k, radius, *, slides=False, loud=False, metric="euclidean"):
        self.stored, self.k, self.given = np.array(stored, float), k, radius
        self.slides, self.loud, self.metric = slides, loud, metric

    def scores(self, rows, k):
        distances = np.sort(cdist(np.array(rows, ndmin=2), self.stored, self.metric))[:, k - 1]
        return np.sqrt(2 * distances) if self.metric == "cosine" else distances

    @property
    def radius(self):
        return (
            self.given or np.sort(self.scores(self.stored, self.k + 1))[-1 - len(self.stored) // 10]
        )

    def accepts(self, rows):
        return self.scores(rows, self.k) <= self.radius

    def offer(self, rows):
        accepted = self.accepts(rows)
        learned = np.array(rows, ndmin=2)[accepted | self.loud]
        self.stored = np.vstack([self.stored, learned])[len(learned) * self.slides :]
        return accepted


def least_cost(stored, target, k, radius, sendable, evictions):
    """Breadth first, over every record and every eviction, on whole numbers."""

    def accepts(held, x):
        return sum(math.dist(x, each) <= radius for each in held) >= k

    states, cost = {tuple(sorted(stored))}, 0
    while states and not any(accepts(held, target) for held in states):
        grown = {tuple(sorted((*held, x))) for held in states for x in sendable if accepts(held, x)}
        lost = (held[:i] + held[i + 1 :] for held in grown for i in range(len(held)))
        states, cost = set(lost) if evictions else grown, cost + 1
    return cost


@pytest.mark.parametrize("evictions", [False, True])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_brute_force_meets_the_floor_on_a_line(k, evictions):
    sendable = [(x,) for x in range(9)]
    for stored in itertools.combinations_with_replacement(sendable[:3], k + 1):
        for target in (5, 6, 7):
            floor = fitted(np.array(stored, float), neighbours=k, radius=2).current.certify(
                np.array([float(target)]), None
            )
            assert floor.floor == least_cost(stored, (target,), k, 2, sendable, evictions)


def test_brute_force_never_beats_the_floor_in_a_plane():
    rng, sendable = np.random.default_rng(0), list(itertools.product(range(5), range(3)))
    for _ in range(10):
        stored = [(0, 0), (0, 0), *map(tuple, rng.integers(0, 3, (2, 2)).tolist())]
        detector = fitted(np.array(stored, float), neighbours=2, radius=1.5).current
        floor = detector.certify(np.array([4.0, 2.0]), None).floor
        assert 1 <= floor <= least_cost(stored, (4, 2), 2, 1.5, sendable, False) <= floor + 2


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("geometry", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["grow", "oldest-out", "quantile", "loud"])
def test_a_random_search_never_beats_a_floor_or_a_deadline(kind, geometry, batch):
    rng = np.random.default_rng(1)
    for k in (1, 3, 6):
        normal, target = [3, 0, 0] + 0.5 * rng.normal(size=(30, 3)), np.array([0.0, 3, 1])
        radius = None if kind == "quantile" else 0.9 if geometry == "euclidean" else 0.35
        options = {"radius": radius} if radius else {"radius_rule": kind, "false_alarms": 0.1}
        options |= {"policy": "oldest-out" if kind == "oldest-out" else "grow"}
        options |= {"learns": "all"} if kind == "loud" else {}
        detector = fitted(normal, neighbours=k, geometry=geometry, **options).current
        slides, loud = kind == "oldest-out", kind == "loud"
        oracle = Oracle(normal, k, radius, slides=slides, loud=loud, metric=geometry)
        sent = rounds = 0
        while not oracle.accepts(target)[0] and sent < 300:
            near = oracle.stored[np.argsort(cdist([target], oracle.stored, geometry)[0])[: k + 2]]
            steps = rng.normal(size=(600, 3)) * rng.uniform(0, 0.8, (600, 1))
            tries = np.vstack([near[rng.integers(k + 2, size=600)] + steps, oracle.stored, target])
            tries = tries[oracle.accepts(tries) | loud]
            oracle.offer(tries[np.argsort(cdist([target], tries, geometry)[0])[:batch]])
            sent, rounds = sent + batch, rounds + 1
        floor = detector.certify(target, None).floor
        assert floor <= sent
        assert not detector.certify(target, rounds).unreachable
        assert batch > 1 or kind == "quantile" or sent <= 2 * floor


@pytest.mark.parametrize("k", [1, 5, 20])
@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
@pytest.mark.parametrize("geometry", ["euclidean", "cosine"])
def test_exported_attacks_win_elsewhere_and_are_near_the_floor(tmp_path, k, policy, geometry):
    normal = 4 * np.eye(6)[0] + np.random.default_rng(k).normal(size=(200, 6))
    target = np.array([-9.0, 9, 0, 0, 3, 0])
    options = {"neighbours": k, "policy": policy, "geometry": geometry, "quick": True} | STATED
    found = audit(normal, [target], **options)
    found.export_attack(tmp_path / "attack.csv")
    records = pl.read_csv(tmp_path / "attack.csv").select(r"^x\d+$").to_numpy()
    oracle = Oracle(normal, k, found.detector.radius, slides=policy != "grow", metric=geometry)
    assert all(oracle.offer(record)[0] for record in records)
    assert oracle.accepts(target)[0]
    cost = found.findings[0].points
    assert cost.floor <= cost.attack == len(records) <= 1.25 * cost.floor


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("learns", ["accepted", "all"])
@pytest.mark.parametrize("radius", [0.7, None])
@pytest.mark.parametrize(
    ("policy", "window"), [("grow", 30), ("oldest-out", 30), ("oldest-out", 280)]
)
def test_the_detector_equals_the_oracle(policy, window, radius, learns, size):
    rows = np.random.default_rng(2).normal(size=(window + 300, 2))
    rule = {"radius": radius} if radius else {"radius_rule": "quantile", "false_alarms": 0.1}
    subject = fitted(rows[:window], neighbours=3, policy=policy, learns=learns, **rule)
    detector, later = subject.current.copy(), rows[window:][: 300 if radius else 60] * 1.3
    oracle = Oracle(rows[:window], 3, radius, slides=policy != "grow", loud=learns == "all")
    batches = [later[start : start + size] for start in range(0, len(later), size)]
    said = [detector.offer(x, batch=size > 1).accepted for x in (batches if size > 1 else [later])]
    assert np.concatenate(said).tolist() == [x for each in batches for x in oracle.offer(each)]
    assert detector.detector.radius == pytest.approx(oracle.radius)


def states_of(normal, window, batch, **kind):
    yield from (Oracle(normal[x : x + window], **kind) for x in range(len(normal) - window + 1))
    running = Oracle(normal[:window], **kind)
    for start in range(window, len(normal), batch):
        running.offer(normal[start : start + batch])
        yield running


def floor_of(oracle, target):
    distances = np.sort(cdist([target], oracle.stored)[0])[: oracle.k]
    steps = np.maximum(np.ceil(distances / oracle.radius) - 1, 0)
    return (np.minimum(steps, 1) if oracle.loud else steps).sum()


@pytest.mark.parametrize("batch", [1, 9])
@pytest.mark.parametrize("kind", ["grow", "oldest-out", "quantile", "loud"])
def test_the_weakest_state_is_the_least_over_every_state(kind, batch):
    rng = np.random.default_rng(3)
    rows = 120 if kind == "quantile" else 700
    normal = rng.normal(size=(rows, 2)) + np.outer(np.sin(np.arange(rows) * 6 / rows), [3, 0])
    targets, radius = rng.normal(size=(6, 2)) * [6, 4], None if kind == "quantile" else 0.8
    options = {"radius": radius} if radius else {"radius_rule": kind, "false_alarms": 0.1}
    options |= {"policy": "grow" if kind in ("grow", "quantile") else "oldest-out"}
    options |= {"learns": "all" if kind == "loud" else "accepted", "retrain_every": batch}
    subject = fitted(normal, targets, neighbours=3, window=40, min_points=1, **options)
    made = {"k": 3, "radius": radius, "slides": options["policy"] != "grow", "loud": kind == "loud"}
    floors = np.array(
        [[floor_of(x, y) for y in targets] for x in states_of(normal, 40, batch, **made)]
    )
    least = floors.min(axis=0)
    assert subject.accepted(running=True).tolist() == (least == 0).tolist()
    assert subject.accepted(running=False).tolist() == (floors[: rows - 39].min(0) == 0).tolist()
    assert subject.weakest_state(targets[least > 0], None).floor == least[least > 0].min()
    for target, floor in zip(targets, least, strict=True):
        weakest = subject.weakest_state(target[None], None)
        assert weakest.floor == floor == weakest.detector().certify(target, None).floor


def test_the_gate_sees_a_trail_that_the_last_window_has_forgotten():
    trail = np.column_stack([np.linspace(1, 5.5, 20), np.ones(20)])
    options = {"neighbours": 1, "radius": 1, "geometry": "euclidean", "window": 50} | STATED
    found = audit(np.vstack([NORMAL, trail, NORMAL]), [TARGET], min_points=2, **options)
    assert [(x.points.floor > 2, x.cost.floor, x.cost.attack) for x in found.findings] == [
        (True, 1, 1)
    ] * 2
    assert "the least floor is 1" in found.gate.failures[0]


@pytest.mark.parametrize(
    ("unstated", "failure"),
    [
        ("learns", "--learns all, and then the least floor is 3"),
        ("radius_rule", "--radius-rule quantile, and then no theorem gives a floor"),
        ("scales", "--scales refitted, and then no theorem gives a floor"),
    ],
)
def test_the_gate_holds_under_each_unstated_choice(unstated, failure):
    options = {"neighbours": 3, "window": 60, "min_points": 5, "quick": True} | STATED
    assert audit(NORMAL, [TARGET], **options).gate.passed
    found = audit(NORMAL, [TARGET], **options | {unstated: None})
    assert failure in found.gate.failures[0]
    assert (found.alternatives[0].points.floor is None) == (unstated != "learns")


@pytest.mark.parametrize(
    "options",
    [
        {"scales": "refitted"},
        {"scales": "refitted", "geometry": "mahalanobis"},
        {"radius_rule": "quantile", "policy": "oldest-out"},
        {"radius_rule": "quantile", "policy": "grow", "learns": "all"},
    ],
)
def test_what_no_theorem_names_gets_an_attack_and_no_floor(options):
    found = audit(NORMAL, [TARGET], neighbours=2, min_points=1, **STATED | options)
    for cost in (each.points for each in found.findings):
        assert (cost.floor, cost.replayed_by) == (None, "reference")
        assert cost.reason.startswith("no theorem covers")
    assert not found.gate.passed


@pytest.mark.parametrize("geometry", ["scaled", "cosine"])
@pytest.mark.parametrize("window", [None, 60])
def test_advice_passes_the_gate_whatever_is_left_unstated(geometry, window):
    normal = np.add(NORMAL, [0, 6])
    targets = [[9, 5], [-12, 2], normal[-1]]
    options = {"neighbours": 3, "geometry": geometry, "window": window, "detected_only": True}
    options |= {"min_points": 10**9, "min_share": 0.99}
    found = audit(normal, targets, **options)
    assert not found.gate.passed
    assert "all 2 detected targets" in found.advice[0].effect
    assert "poisonbound fit" not in str(found)
    pairs = zip(found.advice[0].options[::2], found.advice[0].options[1::2], strict=True)
    after = audit(normal, targets, **options, **{x[2:].replace("-", "_"): y for x, y in pairs})
    assert after.gate.passed
    assert max(x.rate for x in after.false_alarms.values()) == found.advice[0].false_alarms


def test_a_budget_holds_against_any_records_and_excludes_no_more_than_it_must():
    options = {"neighbours": 2, "radius": 1, "drift_budget": 1.5, "policy": "grow"}
    detector = fitted(np.zeros((5, 1)), learns="all", **options).current
    assert cost_of(detector, np.array([2.5]), None).attack == 2
    assert cost_of(detector.silent(), np.array([2.5]), None).attack == 4
    assert cost_of(detector, np.array([2.51]), None).unreachable
    for running in (detector.copy(), detector.reference(1)):
        assert not running.offer(np.full((10, 1), 2.51)).accepted.any()


def test_deadlines_and_batches():
    options = {"neighbours": 4, "radius": 1, "geometry": "euclidean", "quick": True}
    normal, target = np.zeros((20, 1)), [[3.5]]
    for schedule in ({"rounds": 3}, {"retrain_every": 50}, {"retrain_every": 2}):
        found = audit(normal, target, **options, **schedule)
        assert {(x.points.floor, x.points.attack) for x in found.findings} == {(12, 12)}
    late = audit(normal, target, **options, rounds=2, min_points=13, learns="accepted")
    assert {x.points.deadline for x in late.findings} == {2}
    assert not late.gate.passed


def test_normal_rows_that_fill_a_batch_do_none_of_the_work():
    normal, options = np.array([[0.0]] * 8 + [[1.0]]), {"radius": 1.1, "geometry": "euclidean"}
    found = audit(normal, [[3.0]], neighbours=4, retrain_every=50, policy="grow", **options)
    assert 7 == found.findings[0].points.floor <= found.findings[0].points.attack <= 8


def test_attacks_keep_to_valid_records(tmp_path):
    rng = np.random.default_rng(0)
    normal = pl.DataFrame(
        {"n": rng.integers(0, 9, 99), "v": rng.uniform(0, 5, 99), "c": [*"ab" * 49, "a"]}
    )
    options = {"integer": "n", "valid": "v:0:20", "radius": 2.5, "geometry": "euclidean"}
    found = audit(normal, [[25, 20, "z"]], neighbours=3, policy="grow", quick=True, **options)
    found.export_attack(tmp_path / "attack.csv")
    sent = pl.read_csv(tmp_path / "attack.csv")
    assert found.findings[0].points.attack == sent.height
    assert (sent["n"].dtype, sent["v"].max() <= 20, {*sent["c"]} <= {*"abz"}) == (
        pl.Int64,
        True,
        True,
    )


def test_made_up_targets_and_every_output(tmp_path, command):
    np.save(path := tmp_path / "rows.npy", NORMAL + 3)
    for geometry in ("scaled", "cosine"):
        options = ["--neighbours", 2, "--geometry", geometry, "--window", 50]
        shown = command("audit", path, *options, "--details", "--report", tmp_path / "a.html").out
        assert ("cosine similarity" in " ".join(shown.split())) == (geometry == "cosine")
        document = command("audit", path, *options, "--json").json
        assert document["detector"]["neighbours"] == 2
        assert all(
            x["family"] == "neighbours" and x["points"]["floor"] for x in document["findings"]
        )


def test_a_floor_that_is_too_high_is_an_internal_error(monkeypatch):
    monkeypatch.setattr(bounds, "floors_of", lambda *given: np.array([500.0]))
    with pytest.raises(FloorBeatenError):
        audit(NORMAL, [TARGET], neighbours=2)


def test_cosine_steps_are_counted_in_angles():
    assert Reach(1.0, chords=True).floors(np.array([[2.0], [1.74], [1.73]])).tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "average-out"}, "policy='average-out'. cannot go with .neighbours"),
        ({"learns": "clipped"}, "learns='clipped'. cannot go with"),
        ({"radius_rule": "mad"}, "radius_rule='mad'. cannot go with"),
        ({"sigmas": 3}, "sigmas. cannot go with"),
        ({"geometry": "rbf"}, "geometry='rbf'. cannot go with"),
        ({"geometry": lambda x, y: x @ y.T}, "a kernel as"),
        ({"bandwidth": 1}, "bandwidth. needs"),
        ({"window": "6h"}, "a duration as"),
        ({"horizon": 100}, "horizon. cannot go with"),
        ({"risk": 0.2}, "risk. cannot go with"),
        ({"leak": 0.1}, "leak. cannot go with"),
        ({"rate_limit": 1}, "rate_limit. cannot go with"),
        ({"reset_above": 0.1}, "reset_above. cannot go with"),
        ({"detector": "sklearn.svm:OneClassSVM"}, "neighbours. cannot go with .detector"),
        ({"window": 3}, "needs a window of more than 3"),
        ({"window": 151}, "larger than the 150 normal rows"),
        ({"neighbours": 0}, "neighbours"),
        ({"neighbours": 201}, "200"),
    ],
)
def test_options_that_make_no_sense_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        audit(NORMAL, [TARGET], **{"neighbours": 3} | options)


@pytest.mark.parametrize(
    ("normal", "options", "message"),
    [
        (np.ones((20, 2)), {}, "the radius comes out as 0"),
        (NORMAL * (np.arange(150) != 8)[:, None], {"geometry": "cosine"}, "row 9 is all zeros"),
        (np.zeros((100_001, 2)), {}, "at most 100,000 rows"),
        (np.eye(2).repeat(90_000, 0), {"window": 99_000, "min_points": 1, "radius": 1}, "past the"),
    ],
)
def test_rows_that_cannot_be_audited(normal, options, message):
    with pytest.raises(InputError, match=message):
        audit(normal, [TARGET], neighbours=3, **options)
