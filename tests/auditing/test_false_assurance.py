"""Gates that must fail, and advice that must do what it promises."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, audit, certify
from tests.naive import Naive

EXPORTS = Path(__file__).parent / "exports"
STATED = ["--learns", "accepted", "--radius-rule", "fixed", "--scales", "frozen"]
QUICK = ["--quick", "--policy", "average-out"]
DAILY = ["audit", EXPORTS / "daily.csv.gz", "--sigmas", 3, "--policy", "average-out"]


@pytest.fixture
def metric(tmp_path):
    values = np.random.default_rng(0).normal(20, 1, 600)
    pl.DataFrame({"cpu": values}).write_csv(tmp_path / "cpu.csv")
    return ["audit", tmp_path / "cpu.csv", "--window", 200]


@pytest.mark.parametrize("window", [["--time", "time", "--window", "6h"], ["--window", 360]])
def test_a_target_that_the_running_detector_accepts_by_itself_costs_nothing(command, window):
    outcome = command(*DAILY, *window, "--target", 54, "--min-points", 30, "--json")
    history = outcome.json["findings"][0]["history"]
    assert outcome.status == 1
    assert (history["weakest"], history["weakest_attack"]) == (0, 0)
    assert history["weakest_state"] == "running"
    assert outcome.json["already_accepted"]["count"] == 1
    advised = command(*DAILY, *window, "--target", 54, "--min-points", 30, *_advice(outcome))
    assert advised.status == 0


def _advice(outcome):
    return [option for advice in outcome.json["advice"] for option in advice["options"]]


def test_a_duration_on_irregular_traffic_holds_fewer_rows_than_its_median_spacing_gives(command):
    options = ["--time", "time", "--window", "6h", "--target", 70, "--min-points", 1200]
    outcome = command("audit", EXPORTS / "irregular.csv.gz", *options, *QUICK, *STATED, "--json")
    assert outcome.status == 1
    assert 330 < outcome.json["detector"]["window"] <= 356
    assert 850 < outcome.json["findings"][0]["history"]["weakest"] < 1015


def test_a_window_that_a_gap_empties_is_named_with_the_option_that_settles_it(command, tmp_path):
    times = 1_700_000_000 + 60 * np.arange(600) + 7200 * (np.arange(600) > 300)
    table = pl.DataFrame({"time": times, "cpu": np.random.default_rng(0).normal(20, 1, 600)})
    table.write_csv(file := tmp_path / "gap.csv")
    options = ["audit", file, "--time", "time", "--target", 40, "--min-points", 100, *STATED]
    (failure,) = command(*options, *QUICK, "--window", "1h", "--json").json["gate"]["failures"]
    assert failure.endswith("give --window 60")
    assert command(*options, *QUICK, "--window", 60).status == 0


def test_each_unstated_choice_is_shown_and_gated_until_it_is_stated(command, metric):
    options = [*metric, "--target", 40, "--min-points", 500, *QUICK, "--json"]
    unstated = command(*options).json
    assert unstated["findings"][0]["history"]["weakest"] > 500
    shown = {tuple(each["options"]): each["points"] for each in unstated["alternatives"]}
    assert list(shown) == [("--learns", "all"), ("--radius-rule", "sd"), ("--scales", "refitted")]
    last = command(*options, "--scales", "refitted").json["findings"][0]["points"]
    assert shown.pop(("--scales", "refitted")) == last
    for alternative, points in shown.items():
        history = command(*options, *alternative).json["findings"][0]["history"]
        assert (points["floor"], points["attack"]) == (
            history["weakest"],
            history["weakest_attack"],
        )
    first, second, third = unstated["gate"]["failures"]
    assert first.endswith("state --learns accepted")
    assert second.endswith("state --radius-rule fixed")
    assert third.endswith("state --scales frozen")
    stated = command(*options, *STATED)
    assert (stated.status, stated.json["alternatives"]) == (0, [])


def test_the_gate_covers_two_unstated_choices_that_are_weak_only_together(command, metric):
    options = [*metric, "--target", 40, "--min-points", 20, "--reset-above", 0.1, *QUICK, "--json"]
    (failure,) = command(*options, "--scales", "frozen").json["gate"]["failures"]
    assert "--learns all --radius-rule sd" in failure


@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out", "random-out"])
@pytest.mark.parametrize("more", [[], ["--rate-limit", 3], ["--window", 600]])
def test_a_deadline_is_no_defence(command, metric, policy, more):
    options = [*metric, "--target", 33, "--rounds", 2, "--policy", policy, *STATED, *more]
    outcome = command(*options, "--min-points", 1_000_000, "--json")
    (finding,) = outcome.json["findings"]
    assert outcome.status == 1
    assert (finding["points"]["unreachable"], finding["points"]["deadline"]) == (True, 2)
    assert finding["share"]["floor"] is None
    assert "unreachable in 2 rounds" in command(*options).out
    assert command(*options, "--min-share", 0.01).status == 1


def test_a_certificate_gives_no_share_for_a_deadline():
    detector = Hypersphere(radius=3).fit(np.random.default_rng(0).normal(size=(100, 1)))
    certificate = certify(detector, Threat([30.0], rounds=2, horizon=10**6))
    assert (certificate.deadline, certificate.share.value) == (2, None)


def test_a_guard_needs_no_deadline(command, metric):
    options = [*metric, "--target", 40, "--rounds", 2, "--drift-budget", 1, "--min-points", 10**6]
    outcome = command(*options, *QUICK, "--json")
    assert (outcome.status, outcome.json["findings"][0]["points"]["deadline"]) == (0, None)


def test_repeated_targets_add_up(command, metric, tmp_path):
    for value in (24, 90):
        pl.DataFrame({"cpu": [value]}).write_csv(tmp_path / f"{value}.csv")
    files = ["--targets", tmp_path / "24.csv", "--targets", tmp_path / "90.csv"]
    for targets in (["--target", 24, "--target", 90], files):
        outcome = command(*metric, *targets, "--min-points", 1000, *QUICK, *STATED, "--json")
        assert (outcome.status, len(outcome.json["findings"])) == (1, 2)


def test_the_advised_budget_also_stops_a_smaller_attack(command, metric):
    advised = _advice(command(*metric, "--target", 60, "--json"))
    assert command(*metric, "--target", 50, "--min-points", 10**9, *advised).status == 0


@pytest.mark.parametrize("learns", ["accepted", "all"])
def test_advice_states_the_false_alarms_of_all_its_options_together(command, public_data, learns):
    options = ["audit", public_data / "nab_rds_cpu_utilization_e47b3b.csv", "--time", "timestamp"]
    options += ["--ignore", "anomaly", "--window", "1d", "--sigmas", 3, "--policy", "oldest-out"]
    options += ["--target", 90, "--learns", learns, "--json"]
    outcome = command(*options)
    advice = outcome.json["advice"][0]
    advised = command(*options, *_advice(outcome), "--min-points", 10**6)
    assert advised.status == 0
    assert advised.json["false_alarms"]["oldest-out"] == advice["false_alarms"]
    assert list(advised.json["lock_out"]) == advice["locked_out"]


def test_the_silent_attack_is_exported_and_shown_for_the_weakest_state(command, metric, tmp_path):
    options = [*metric, "--target", 30, "--sigmas", 3, "--policy", "oldest-out", "--learns", "all"]
    (finding,) = command(*options, "--export-attack", tmp_path / "a.csv", "--json").json["findings"]
    weakest = finding["history"]["weakest_silent"]
    assert 1 < weakest["floor"] <= min(weakest["attack"], finding["points_silent"]["floor"])
    silent = pl.read_csv(tmp_path / "a.csv").filter(policy="oldest-out silent")
    start = weakest["start"]
    window = pl.read_csv(metric[1]).to_numpy()[: start["run_to_row"] or start["fit_to_row"]][-200:]
    detector = Naive(window, "oldest-out", radius_rule="sd", learns="all")
    assert len(silent) == weakest["attack"]
    assert detector.replay(silent[["cpu"]].to_numpy(), silent["round"])
    assert detector.accepts([30])


def test_a_kernel_gate_covers_the_running_detector():
    level = np.concatenate([np.zeros(40), np.linspace(0, 4, 100), np.linspace(4, 0, 100), [0] * 40])
    rows = (level + np.random.default_rng(0).normal(0, 0.3, len(level)))[:, None]
    options = {"geometry": "rbf", "bandwidth": 2, "radius": 0.5, "policy": "oldest-out"}
    options |= {"window": 20, "learns": "accepted", "quick": True}
    assert audit(rows, [[4.0]], **options).findings[0].points.floor > 5
    assert not audit(rows, [[4.0]], min_points=1, **options).gate.passed


def test_rows_that_a_slow_detector_was_not_run_over_count_against_it(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(600, 1))
    options = {"policy": "average-out", "window": 100, "radius": 3, "learns": "accepted"}
    options |= {"scales": "frozen"}
    assert audit(rows, [[9.0]], min_points=100, **options).gate.passed
    monkeypatch.setattr("poisonbound.families.sphere.audit.subject.PASS_WORK", 1000)
    assert not audit(rows, [[9.0]], min_points=100, **options).gate.passed
