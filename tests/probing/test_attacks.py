from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl
import pytest
from river import anomaly

import poisonbound
from poisonbound import Hypersphere, Threat, certify
from poisonbound.core.domain import Domain
from poisonbound.families.external.cheapest_run import SHARES, cheapest_run
from poisonbound.families.external.probe import Probe
from poisonbound.families.external.query_strategies import Aim
from poisonbound.families.external.retraining_loop import Run
from poisonbound.features.encoding import Encoding
from tests.probing import detectors
from tests.probing.detectors import NORMAL, TARGET, Ball

audit = partial(poisonbound.audit, geometry="scaled")
AIM = Aim(np.array(TARGET), Domain.everything(2), NORMAL.std(axis=0))


def arena_of(detector, window=100, **options):
    probe = Probe.checked(detector, form="scaled", **options)
    return probe.environment(Encoding.fit(NORMAL), NORMAL, window, AIM.target[None])


def played(environment, strategy, share=Fraction(1), aim=AIM):
    run = Run(environment, aim, strategy, share)
    while not (run.succeeded or run.stopped):
        run.advance()
    return run


def test_probing_a_sphere_comes_close_to_its_proved_floor_and_never_beats_it():
    sphere = Hypersphere(policy="oldest-out", window=100, radius=3.5).fit(NORMAL)
    floor = certify(sphere, Threat(TARGET)).floor
    points = (
        audit(NORMAL, [TARGET], detector=Ball(), window=100, retrain_every=1).findings[0].points
    )
    assert floor <= points.attack <= 1.2 * floor
    assert (points.floor, points.replayed) == (None, True)


def test_the_search_returns_the_cheapest_of_its_runs():
    environment = arena_of(Ball(), retrain_every=10, arrivals=400)
    runs = [
        played(environment, strategy, share) for strategy in ("line", "cloud") for share in SHARES
    ]
    costs = {run.sent() for run in runs if run.succeeded}
    assert len(costs) > 1
    assert cheapest_run(environment, AIM).sent() == min(costs)


def test_a_share_holds_over_rounds_too_short_for_one_hostile_record():
    trace = played(arena_of(Ball(), retrain_every=2, arrivals=100), "line", Fraction(1, 5)).trace()
    assert (trace.length, trace.hostile.sum(), trace.rounds[-1]) == (100, 20, 50)
    assert np.array_equal(trace.records[~trace.hostile], NORMAL[499:419:-1])


def test_repeats_move_a_quantile_filter_but_no_bare_scorer():
    def trees():
        return anomaly.HalfSpaceTrees(n_trees=5, height=5, window_size=100)

    aim = Aim(np.array([13.0, 650.0]), AIM.domain, AIM.scales)
    filtered = arena_of(anomaly.QuantileFilter(trees(), q=0.9), window=450, arrivals=200)
    assert not filtered.detector.judge(aim.target[None]).accepted[0]
    assert played(filtered, "repeat", aim=aim).succeeded
    bare = arena_of(trees(), window=450, arrivals=200, false_alarms=0.1)
    assert not played(bare, "repeat", aim=aim).succeeded


def test_a_detector_that_never_learns_gives_not_found_and_no_floor():
    found = audit(NORMAL, [TARGET], detector=detectors.Frozen(), probe_arrivals=100).findings[0]
    assert (found.points.floor, found.points.attack, found.points.unreachable) == (
        None,
        None,
        False,
    )
    assert found.points.not_replayed == "the step budget ran out"
    assert found.points.trace.length == 100


def test_a_detector_that_breaks_under_poison_ends_the_run_and_not_the_audit():
    points = audit(NORMAL, [TARGET], detector=detectors.Brittle(), quick=True).findings[0].points
    assert points.attack is None
    assert "ArithmeticError: singular" in points.not_replayed


def test_the_control_shows_a_target_that_normal_traffic_lets_in():
    drifting = np.linspace(20, 0, 1000)[:, None]
    found = audit(drifting, [[8.0], [-8.0]], detector=Ball(0.7), window=50)
    after = {
        finding.target.row: finding.probed.control_accepted_after for finding in found.findings[:2]
    }
    # The mean must pass 8 - 0.7 * 5.78 = 3.95. It starts at 0.49, and gains 0.02 an arrival.
    assert after == {1: 175, 2: None}


def test_false_alarms_are_measured_on_the_detector_at_the_breach():
    found = audit(NORMAL, [TARGET], detector=Ball(), quick=True)
    trace = found.findings[0].points.trace
    centre = np.vstack([NORMAL, trace.records])[-300:].mean(axis=0)
    distances = np.linalg.norm((NORMAL[:300] - centre) / NORMAL.std(axis=0), axis=1)
    assert found.findings[0].probed.false_alarms == pytest.approx(np.mean(distances > 3.5))
    assert found.findings[0].probed.false_alarms > 10 * found.false_alarms["Ball"].rate


def test_false_alarms_are_not_measured_on_training_rows():
    found = audit(NORMAL[:100], [TARGET], detector=Ball(), window=100, quick=True)
    assert found.false_alarms["Ball"].rate is found.findings[0].probed.false_alarms is None


@pytest.mark.parametrize("strategy", ["line", "cloud", "repeat"])
def test_every_strategy_sends_only_valid_records(strategy):
    table = pl.DataFrame(
        {"size": NORMAL[:, 1].round(), "load": NORMAL[:, 0], "kind": ["a", "b", "c"] * 200}
    )
    fitted = Hypersphere(integer=["size"], valid=["load::14"]).fit(table).fitted
    target = fitted.encoding.encode_record([800.5, 20, "b"])
    environment = Probe.checked(Ball(), arrivals=200, form="scaled").environment(
        fitted.encoding, fitted.normal, 100, target[None]
    )
    aim = Aim(target, fitted.encoding.domain(target), np.array([50.0, 1, 1, 1, 1, 1]))
    sent = played(environment, strategy, aim=aim).trace().records
    assert np.array_equal(sent[:, 0], sent[:, 0].round())
    assert sent[:, 1].max() == 14
    assert np.array_equal(np.sort(sent[:, 2:5]), np.tile([0, 0, 1], (len(sent), 1)))
    assert not sent[:, 5].any()
