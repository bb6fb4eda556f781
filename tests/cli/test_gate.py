"""The gate, the advice and the history, through the command."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from poisonbound import Hypersphere, Threat, certify

TIMED = ["--time", "time", "--window", "4h", "--sigmas", 3, "--target", 60, "--learns", "accepted"]


@pytest.fixture
def values():
    """A metric that steps from 14 to 28 and stays there."""
    return np.random.default_rng(0).normal(0, 0.5, 900) + np.where(np.arange(900) < 300, 14, 28)


@pytest.fixture
def metric(tmp_path, values):
    times = [datetime(2026, 1, 1) + timedelta(minutes=5 * row) for row in range(len(values))]
    table = pl.DataFrame({"time": times, "cpu": values}).sample(fraction=1, shuffle=True, seed=0)
    table.write_csv(tmp_path / "metric.csv")
    return tmp_path / "metric.csv"


@pytest.mark.parametrize("policy", ["grow", "average-out", "oldest-out", "random-out"])
def test_the_history_covers_a_fresh_fit_on_every_window(command, metric, values, policy):
    document = command("audit", metric, *TIMED, "--policy", policy, "--json", "--quick").json
    floors = [
        certify(Hypersphere(policy=policy, sigmas=3).fit(window[:, None]), Threat([60])).floor
        for window in np.lib.stride_tricks.sliding_window_view(values, 48)[np.r_[240:310, -1]]
    ]
    (finding,) = document["findings"]
    assert document["detector"]["window"] == 48
    assert finding["points"]["floor"] == floors[-1] > 3 * min(floors)
    assert min(floors) - (policy == "random-out") <= finding["history"]["weakest"] <= min(floors)
    assert finding["history"]["weakest"] <= finding["history"]["weakest_attack"]
    assert finding["seconds"]["floor"] == 300 * floors[-1]


@pytest.mark.parametrize("policy", ["average-out", "oldest-out", "random-out"])
def test_the_gate_judges_from_the_weakest_window(command, metric, policy):
    options = ["audit", metric, *TIMED, "--policy", policy, "--quick", "--retrain-every", 1]
    weakest = command(*options, "--json").json["findings"][0]["history"]["weakest"]
    assert command(*options, "--min-points", weakest).status == 0
    assert command(*options, "--min-points", weakest + 1).status == 1


def test_the_advised_budget_passes_the_gate_with_a_margin(command, metric):
    options = ["audit", metric, *TIMED, "--min-points", 10_000, "--drift-budget", 50, "--json"]
    failed = command(*options)
    advice = failed.json["advice"][0]
    passed = command(*options, *advice["options"])
    assert (failed.status, passed.status) == (1, 0)
    assert all(each["points"]["unreachable"] for each in passed.json["findings"])
    assert max(passed.json["false_alarms"].values()) == advice["false_alarms"]
    budget = float(advice["options"][1])
    assert command(*options, "--drift-budget", budget * 1.2).status == 0
    assert command(*options, "--drift-budget", budget * 2.2).status == 1


def test_a_lock_out_is_shown_and_clipping_cures_it(command, metric):
    options = ["audit", metric, *TIMED, "--policy", "average-out", "--max-false-alarms", 0.1]
    locked = command(*options, "--json")
    assert locked.status == 1
    assert locked.json["lock_out"]["average-out"]["alarms_in_a_row"] == 600
    advice = locked.json["advice"][-1]
    cured = command(*options, *advice["options"], "--json")
    assert (advice["options"], cured.status) == (["--learns", "clipped"], 0)
    assert cured.json["false_alarms"]["average-out"] == advice["false_alarms"]


def labelled(tmp_path, *targets):
    normal = np.random.default_rng(0).normal(size=200).tolist()
    table = pl.DataFrame({"x": [*normal, *targets], "label": [0] * 200 + [1] * len(targets)})
    table.write_csv(tmp_path / "labelled.csv")
    return ["audit", tmp_path / "labelled.csv", "--label", "label"]


def test_the_gate_checks_targets_that_no_finding_shows(command, tmp_path):
    options = [*labelled(tmp_path, 3.0, 8.0, 9.0), "--policy", "average-out", "--min-points", 100]
    outcome = command(*options, "--json")
    assert outcome.json["findings"][0]["points"]["floor"] > 100
    assert outcome.status == 1


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (0.0, ["--drift-budget", 0], "No guard helps"),
        (None, ["--drift-budget", 0], "skipped"),
        (9.0, ["--radius-rule", "mad", "--drift-budget", 50], "no theorem"),
    ],
)
def test_the_gate_never_passes_for_lack_of_evidence(command, tmp_path, target, options, cause):
    outcome = command(*labelled(tmp_path, 8.0, target), *options, "--min-points", 1, "--json")
    assert outcome.status == 1
    assert cause in " ".join(outcome.json["gate"]["failures"])


def test_advice_passes_the_gate_on_the_rds_metric(command, public_data):
    path = public_data / "nab_rds_cpu_utilization_e47b3b.csv"
    options = ["audit", path, "--time", "timestamp", "--label", "anomaly", "--window", "6h"]
    options += ["--sigmas", 3, "--target", 60, "--min-points", 100, "--json"]
    failed = command(*options)
    assert failed.status == 1
    assert failed.json["false_alarms"]["average-out"] == pytest.approx(0.78, abs=0.01)
    assert command(*options, *failed.json["advice"][0]["options"]).status == 0
