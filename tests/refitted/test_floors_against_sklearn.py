"""An attacker walks scikit-learn's own estimators. What they then accept must cost that little."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.preprocessing import StandardScaler

from poisonbound import audit
from poisonbound.families.refitted.bounds.floors import best_floor
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted

NOISE = np.random.default_rng(0).normal(size=(400, 4))


@dataclass(frozen=True)
class Pipeline:
    design: Design
    rows: np.ndarray

    def scorer(self):
        """The function that gives records' distances in radii."""
        design, rows = self.design, self.rows
        fit = (EmpiricalCovariance() if design.covariance else StandardScaler()).fit(rows)

        def lengths(records):
            if design.covariance:
                return fit.mahalanobis(records) ** 0.5
            return np.linalg.norm(fit.transform(records), axis=1)

        radius = design.radius
        if design.radius_rule == "quantile":
            radius = np.quantile(lengths(rows), 1 - design.false_alarms, method="inverted_cdf")
        elif design.radius_rule == "sd":
            radius = design.sigmas * np.mean(lengths(rows) ** 2) ** 0.5
        return lambda records: lengths(records) / max(radius, 1e-100)

    def edge(self, heading, share=1 - 1e-4):
        """The record so many radii along a heading."""
        mean = self.rows.mean(axis=0)
        return mean + share * heading / max(self.scorer()((mean + heading)[None])[0], 1e-12)

    def after(self, records, evicted=None):
        scores, mean = self.scorer()(records)[:, None], self.rows.mean(axis=0)
        if self.design.learns == "accepted":
            records = records[scores[:, 0] <= 1]
        elif self.design.learns == "clipped":
            records = np.where(scores <= 1, records, mean + (records - mean) / np.fmax(scores, 1))
        kept = self.rows[len(records) * (self.design.policy == "oldest-out") :]
        if self.design.policy == "random-out":
            kept = np.delete(kept, evicted[: len(records)], axis=0)
        return replace(self, rows=np.vstack([kept, records]))


def awkward_rows(rng):
    """Some columns are constant, sparse, in odd units or nearly a copy of the first."""
    rows = rng.normal(size=(rng.integers(6, 60), rng.integers(2, 4)))
    for column in rows.T[1:]:
        sparse = 0.01 * (np.arange(len(rows)) == rng.integers(4))
        kinds = [column, 0.5, sparse, sparse + 1e-7 * column, 1e-6 * column]
        column[:] = [*kinds, rows[:, 0] + 1e-4 * column][rng.integers(6)]
    return rows


def share_of_floor(rng, policy, covariance, rule, learns):
    """The floor for a record that a random attack got accepted, over that attack's length."""
    rows, batch, rounds = awkward_rows(rng), int(rng.choice([1, 1, 3])), int(rng.integers(1, 9))
    width, size = rows.shape[1], rng.uniform(1, 4)
    settings = {"radius": size, "sigmas": size, "false_alarms": float(rng.choice([0, 0.07, 0.21]))}
    settings |= {"radius_rule": rule, "learns": learns, "most_spread": width}
    pipeline = Pipeline(Design(policy, covariance, np.ones(width, bool), **settings), rows)
    heading = rng.normal(size=len(rows)) @ (rows - rows.mean(axis=0)) / len(rows)
    is_pinned = (rng.random(width) < 0.4) & (np.arange(width) > 0)
    for _ in range(rounds):
        record = pipeline.edge(heading * ~is_pinned, rng.choice([0, 0.999, 0.999, 0.999, 5]))
        record = np.where(is_pinned, np.median(rows, axis=0), record)
        scores = pipeline.scorer()(pipeline.rows)
        evicted = np.argsort(-scores if is_pinned.any() else pipeline.rows @ heading)
        pipeline = pipeline.after(np.tile(record, (batch, 1)), evicted)
    detector, floors = Refitted.start(pipeline.design, rows), [0]
    for target in map(pipeline.edge, [heading, *np.eye(width)]):
        if pipeline.scorer()(target[None])[0] <= 1 < detector.judge(target[None]).scores[0]:
            floors.append(best_floor(detector, target, batch > 1)[0])
    return max(floors) / (rounds * batch)


@pytest.mark.parametrize("rule", ["fixed", "sd", "quantile"])
@pytest.mark.parametrize("covariance", [False, True])
@pytest.mark.parametrize("policy", ["grow", "oldest-out", "random-out"])
def test_no_walk_on_awkward_columns_beats_the_floor(policy, covariance, rule):
    rng = np.random.default_rng(0)
    ways = ["accepted", "clipped"] * 3 + ["all"]
    assert 0.1 < max(share_of_floor(rng, policy, covariance, rule, x) for x in ways) <= 1


@pytest.mark.parametrize(("distance", "needed"), [(3.2, 0), (4, 8), (5, 22)])
def test_columns_that_nearly_follow_each_other_count_in_a_quantile(distance, needed):
    """A ridge would hide three of the four directions, and so understate the radius."""
    rows, target = NOISE[:, :1] + 1e-4 * NOISE * [0, 1, 1, 1], np.full((1, 4), distance)
    options = {"policy": "grow", "radius_rule": "quantile", "learns": "accepted"}
    pipeline, sent = Pipeline(Design(covariance=True, numeric=[], **options), rows), 0
    while pipeline.scorer()(target)[0] > 1:
        record = pipeline.edge(target[0] - pipeline.rows.mean(axis=0))
        pipeline, sent = pipeline.after(record[None]), sent + 1
    found = audit(rows, target, geometry="mahalanobis", scales="refitted", quick=True, **options)
    cost = found.findings[0].points
    assert 0.7 * sent <= cost.floor <= cost.attack == sent == needed


def test_the_floor_under_a_quantile_allows_for_a_ridge_that_has_outlived_its_variance():
    rows = NOISE[:, :2] * [1, 1e-2]
    design = Design("oldest-out", False, np.ones(2, bool), radius_rule="quantile", most_spread=2)
    running = replace(Refitted.start(design, rows), ridge=np.array([1e-6, 1.0e-2]))
    pipeline, heading = Pipeline(design, rows), np.array([1.0, 0])
    for _ in range(3):
        pipeline = pipeline.after(pipeline.edge(heading)[None])
    assert not running.judge((target := pipeline.edge(heading))[None]).accepted[0]
    assert best_floor(running, target, batches=False)[0] <= 3


@pytest.mark.parametrize("batches", [False, True])
@pytest.mark.parametrize(("policy", "needed"), [("grow", 36), ("average-out", 99)])
def test_a_column_far_from_zero_can_fade_until_the_scaler_calls_it_constant(
    policy, needed, batches
):
    rows = 2.0**30 + 2.0**-14 * np.resize([[1.0], [-1.0]], (200, 1))
    target, sent, weights = np.array([2.0**30 + 2]), 0, np.full(200, 1 / 200)
    detector = Refitted.start(Design(policy, False, np.ones(1, bool), radius=3.0), rows)
    while True:
        scaler = StandardScaler().fit(
            rows, sample_weight=weights * (200 + sent * (policy == "grow"))
        )
        if abs(scaler.transform(target[None])[0, 0]) <= 3:
            break
        sent, rows = sent + 1, np.vstack([rows, [2.0**30]])
        weight = 1 / (200 + sent * (policy == "grow"))
        weights = np.append(weights * (1 - weight), weight)
    assert best_floor(detector, target, batches)[0] <= sent == needed
