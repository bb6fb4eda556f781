"""An exported attack is the one in the verdict, and its own columns say where it starts."""

import re

import numpy as np
import polars as pl
import pytest

from poisonbound import audit
from poisonbound.core.errors import InputError
from tests.auditing.test_neighbours import Oracle
from tests.naive import Naive
from tests.refitted.textbook import Textbook

STATED = {"learns": "accepted", "radius_rule": "fixed", "scales": "frozen", "quick": True}
SWELL = 5 * np.sin(np.linspace(0, np.pi, 300)) ** 2
ROWS = np.random.default_rng(0).normal(size=(300, 2)) + np.outer(SWELL, [1, 0])
ROWS[120:180:4, 0] += 2.5
TARGET = np.array([14.0, 0])
TABLE = pl.DataFrame(ROWS, ["a", "b"], orient="row").with_columns(label=pl.lit("normal"))
LABELLED = pl.concat([pl.DataFrame({"a": [14.0], "b": [0.0], "label": ["bad"]}), TABLE])
PULLED = LABELLED.with_columns(a=pl.col("a") - pl.Series([0] * 43 + [0, 0, 30] * 86))
"""Alarming rows on the far side pull each fresh fit away, but not the running detector."""


def exported(found, tmp_path, **options):
    found.export_attack(tmp_path / "attack.csv", **options)
    return pl.read_csv(tmp_path / "attack.csv")


def started(attack, table, fit, offer):
    """The detector in the state that the file names, following the manual."""
    start = attack.row(0, named=True)
    rows = table.with_row_index("row", 1).filter(label="normal")
    rows = rows.sort("time") if "time" in rows.columns else rows
    place, values = rows["row"].index_of, rows["a", "b"].to_numpy()
    stop = place(start["fit_to_row"]) + 1
    detector = fit(values[place(start["fit_from_row"]) : stop], start["run_seed"] or 0)
    later = values[stop : place(start["run_to_row"]) + 1] if start["run_to_row"] else ()
    for first in range(0, len(later), start["run_batch"] or 1):
        offer(detector, later[first : first + start["run_batch"]])
    return detector


def replays(attack, table, fit, offer=lambda detector, rows: detector.round(rows), target=TARGET):
    """Whether every record is accepted, and the target just after the last."""
    detector = started(attack, table, fit, offer)
    for batch in attack.partition_by("round"):
        assert not np.all(detector.accepts(target))
        assert offer(detector, batch["a", "b"].to_numpy()).all()
    return np.all(detector.accepts(target))


class Refitting:
    def __init__(self, rows, policy, radius):
        self.plain = Textbook.on(rows, policy, False, "fixed", radius)

    def accepts(self, records):
        return self.plain.scores(np.array(records, ndmin=2)) <= self.plain.radius

    def round(self, records):
        accepted = self.accepts(records)
        self.plain = self.plain.after(records[accepted])
        return accepted


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("schedule", [{"retrain_every": 1}, {"retrain_every": 7}, {"rounds": 99}])
def test_each_attack_wins_from_the_state_that_it_names(tmp_path, schedule, running):
    """In steady traffic, some seed of ``random-out`` strays farther than any fresh fit."""
    steady = pl.Series([14, *np.random.default_rng(4).normal(size=300)], dtype=pl.Float64)
    table = LABELLED.with_columns(a=steady) if running else LABELLED
    options = STATED | schedule | {"geometry": "euclidean", "radius": 3, "window": 40}
    found = audit(table, label="label", **options)
    attacks, document = exported(found, tmp_path), found.to_dict()
    assert attacks.filter(policy="random-out")["run_seed"].has_nulls() != running
    for (policy, index), attack in attacks.group_by("policy", "finding"):

        def fit(rows, seed, policy=policy):
            return Naive(rows, policy, radius=3, seed=seed)

        cost = document["findings"][index]["cost"]
        assert attack.height == cost["attack"] == found.findings[index].history.attack
        assert attack.select(*cost["start"], "target_row").unique().to_dicts() == [
            cost["start"] | {"target_row": 1}
        ]
        detector = started(attack, table, fit, Naive.round)
        assert detector.replay(attack["a", "b"].to_numpy(), attack["round"].to_numpy())
        assert detector.accepts(TARGET)


def test_rows_are_named_in_the_order_of_their_times(tmp_path):
    table = TABLE.with_columns(time=1.7e9 + 60 * np.arange(300)).sample(300, shuffle=True, seed=0)
    options = STATED | {"geometry": "euclidean", "radius": 3, "policy": "oldest-out"}
    found = audit(table, [TARGET], label="label", time="time", window="40m", **options)
    attack = exported(found, tmp_path)
    assert attack.height == found.headline.cost.attack < found.headline.points.attack
    assert replays(attack, table, lambda rows, _: Naive(rows, "oldest-out", radius=3))


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize(("policy", "running"), [("average-out", True), ("grow", False)])
def test_so_it_is_for_refitted_scales(tmp_path, policy, running, batch):
    """A running average remembers more of a rise, so its scale is wider than any window's."""
    table = TABLE.with_columns(a=pl.col("b") + np.minimum(np.arange(300), 200) / 10, b=pl.col("a"))
    target = np.array([300.0, 0])
    options = STATED | {"label": "label", "policy": policy, "window": 40, "retrain_every": batch}
    found = audit(table, [target], radius=3, **options | {"scales": "refitted"})
    assert len(attack := exported(found, tmp_path)) == found.headline.cost.attack
    assert attack["run_batch"][0] == (batch if running else None)
    assert replays(attack, table, lambda rows, _: Refitting(rows, policy, 3), target=target)


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize("policy", ["grow", "oldest-out"])
def test_so_it_is_for_neighbours(tmp_path, policy, batch):
    def fit(rows, _):
        return Oracle(rows, 12, 2.5, slides=policy != "grow")

    options = STATED | {"label": "label", "policy": policy, "window": 15, "retrain_every": batch}
    found = audit(PULLED, radius=2.5, neighbours=12, geometry="euclidean", **options)
    attack = exported(found, tmp_path)
    assert attack["run_batch"][0] == batch
    assert len(attack.filter(policy=policy)) == found.headline.cost.attack
    detector = started(attack, PULLED, fit, Oracle.offer)
    for records in attack.partition_by("round"):
        assert not detector.accepts(TARGET).any()
        detector.offer(records["a", "b"].to_numpy())
    assert detector.accepts(TARGET).all()


@pytest.mark.parametrize("gate", ["min_attack", "min_points"])
def test_the_gates_own_attack_is_exported_for_a_target_with_no_finding(tmp_path, gate):
    bad = pl.DataFrame({"a": [40.0, 14.0, 30.0], "b": [0.0] * 3, "label": ["bad"] * 3})
    table = pl.concat([bad, TABLE])
    options = STATED | {"geometry": "euclidean", "radius": 3, "window": 40, "retrain_every": 1}
    found = audit(table, label="label", policy="average-out", **options | {gate: 200})
    (failure,), attacks = found.gate.failures, exported(found, tmp_path)
    attack = attacks.filter(pl.col("finding").is_null())
    assert attacks["target_row"].unique(maintain_order=True).to_list() == [3, 2]
    assert attack.height == int(re.search(r"(?:length|is) (\d+)", failure)[1])
    assert replays(attack, table, lambda rows, _: Naive(rows, "average-out", radius=3))
    listed = [x["cost"]["attack"] for x in found.to_dict()["gate"].get("attacks", [])]
    assert listed == [attack.height] * (gate == "min_attack")


@pytest.mark.parametrize("gate", ["min_attack", "min_points"])
def test_and_for_a_choice_that_was_left_unstated(tmp_path, gate):
    options = STATED | {"radius": 3, "window": 40, "retrain_every": 1, "scales": None, gate: 100}
    found = audit(LABELLED, [target := [60.0, 0]], label="label", policy="grow", **options)
    assert found.gate.failures[0].endswith("state --scales frozen")
    attack = exported(found, tmp_path).filter(policy="grow --scales refitted")
    assert 0 < attack.height < 100
    assert replays(attack, LABELLED, lambda rows, _: Refitting(rows, "grow", 3), target=target)


def test_a_gate_adds_nothing_where_a_finding_shows_its_attack(tmp_path):
    options = STATED | {"policy": "grow", "window": 40, "retrain_every": 1, "label": "label"}
    found = audit(LABELLED, min_attack=10**4, min_points=10**4, **options)
    assert len(found.gate.failures) == 2
    assert exported(found, tmp_path).equals(exported(audit(LABELLED, **options), tmp_path))


def test_a_fleet_exports_what_each_group_would(tmp_path):
    options = {"policy": "grow", "window": 40, "label": "label", "min_attack": 10**4, "quick": True}
    fleet = audit(LABELLED.with_columns(host=pl.lit("web")), by="host", **options)
    alone = exported(audit(LABELLED, **options), tmp_path)
    assert alone["finding"].has_nulls()
    assert exported(fleet, tmp_path).drop("host").equals(alone)


def test_an_unknown_or_unused_start_is_refused(command, tmp_path):
    found = audit(ROWS, [TARGET], policy="grow", **STATED)
    with pytest.raises(InputError, match="choose from weakest, last-window"):
        exported(found, tmp_path, export_from="first")
    outcome = command("audit", "--demo", "--export-from", "last-window")
    assert (outcome.status, "needs --export-attack" in outcome.err) == (2, True)
