"""``poisonbound audit``, used as a user would."""

import json

import numpy as np
import polars as pl
import pytest

from poisonbound.families.sphere.choices import Policy
from tests.naive import Naive

FEATURES = ["load", "delay"]


def write_traffic(path, origin=0.0):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(size=(300, 2)), [[6, 1], [5, -4], [9, 2], [0.5, 0], [0, 0.2]]])
    labels = ["normal"] * 300 + ["flood"] * 4 + ["quiet"]
    pl.DataFrame(rows + origin, FEATURES).with_columns(label=pl.Series(labels)).write_csv(path)
    return path


@pytest.fixture
def traffic(tmp_path):
    return write_traffic(tmp_path / "traffic.csv")


def test_the_demo_replays_every_attack_and_fits_a_screen(command):
    document = command("audit", "--demo", "--json").json
    assert (document["input"]["rows"], document["input"]["target_rows"]) == (49_097, 3_511)
    assert document["already_accepted"]["count"] == 125
    assert {finding["policy"] for finding in document["findings"]} == set(Policy)
    for finding in document["findings"]:
        assert finding["points"]["replayed"]
        assert finding["points"]["attack"] >= finding["points"]["floor"] > 0
    lines = command("audit", "--demo").out.splitlines()
    assert lines[0].startswith("An attacker can make the oldest-out detector")
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_each_label_gets_its_median_detected_record(command, traffic):
    document = command("audit", traffic, "--label", "label", "--policy", "grow", "--json").json
    quiet, flood = document["findings"]
    assert (quiet["points"]["floor"], quiet["points"]["attack"]) == (0, 0)
    assert flood["target"] == {"label": "flood", "row": 302}
    assert document["already_accepted"] == {
        "count": 2,
        "of": 5,
        "by_label": {"flood": {"count": 1, "of": 4}, "quiet": {"count": 1, "of": 1}},
    }


def test_without_targets_generic_ones_are_used_and_said(command, traffic):
    options = ["audit", traffic, "--ignore", "label", "--policy", "average-out"]
    gaps = [finding["gap"] for finding in command(*options, "--json").json["findings"]]
    assert gaps == pytest.approx([0.5, 1, 2])
    assert "these are made up" in command(*options).out


@pytest.mark.parametrize(("given", "findings"), [(100, 100), (101, 1)])
def test_up_to_a_hundred_given_targets_get_a_finding_each(command, traffic, given, findings):
    targets = traffic.with_name("targets.csv")
    pl.DataFrame({"delay": np.linspace(5, 6, given), "load": 0.0}).write_csv(targets)
    options = ["--label", "label", "--targets", targets, "--policy", "average-out", "--quick"]
    assert len(command("audit", traffic, *options, "--json").json["findings"]) == findings


def test_the_same_input_and_seed_give_the_same_document(command, traffic):
    options = ["audit", traffic, "--label", "label", "--target", "-5,2", "--json"]
    first = command(*options).out
    assert first == command(*options).out != command(*options, "--seed", 1).out
    json.loads(first, parse_constant=pytest.fail)


@pytest.mark.parametrize("origin", [0, 1e6])
@pytest.mark.parametrize("rounds", [[], ["--rounds", 6]])
def test_an_exported_attack_works_on_a_naive_detector(command, tmp_path, origin, rounds):
    traffic, export = write_traffic(tmp_path / "traffic.csv", origin), tmp_path / "attack.csv"
    options = ["--label", "label", "--window", 60, "--export-attack", export, "--json", "--quick"]
    document = command("audit", traffic, *options, *rounds, "--export-from", "last-window").json
    rows, attacks = pl.read_csv(traffic)[FEATURES].to_numpy(), pl.read_csv(export)
    assert attacks.columns == ["policy", "finding", "round", *FEATURES]
    assert set(attacks["policy"]) == set(Policy)
    for (policy, index), attack in attacks.group_by("policy", "finding"):
        finding, radius = document["findings"][index], document["detector"]["radius"]
        oracle = Naive(rows[240:300], policy, radius=radius, scale=rows[:300].std(axis=0))
        assert oracle.replay(attack[FEATURES].to_numpy(), attack["round"].to_numpy())
        assert oracle.accepts(rows[finding["target"]["row"] - 1])
        assert attack.height == finding["points"]["attack"]


def test_a_deadline_can_put_a_target_out_of_reach(command, traffic):
    options = ["--label", "label", "--target", "30,0", "--policy", "average-out", "--rounds", 3]
    points = command("audit", traffic, *options, "--json").json["findings"][0]["points"]
    assert (points["floor"], points["attack"], points["unreachable"]) == (None, None, True)


def test_the_default_policies_are_those_that_the_options_allow(command, traffic):
    options = ["audit", traffic, "--label", "label", "--window", 40, "--json", "--quick"]
    assert list(command(*options, "--leak", 0.1).json["false_alarms"]) == ["average-out"]
    document = command(*options, "--radius-rule", "quantile").json
    assert "average-out" not in document["false_alarms"]
    assert all(each["points"]["floor"] is not None for each in document["findings"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", "lable"], "no column 'lable'"),
        (["--policy", "newest-out"], "unknown --policy"),
        (["--window", "1.6"], "whole number"),
        (["--window", "301"], "larger than the 300"),
        (["--window", "6h"], "needs --time"),
        (["--radius", "-1"], "above 0"),
        (["--radius", "nan"], "finite"),
        (["--radius", "1", "--sigmas", "3"], "contradicts"),
        (["--policy", "average-out", "--radius-rule", "mad"], "stores no points"),
        (["--rounds", "1e15"], "past the limit"),
        (["--horizon", "1e15"], "past the limit"),
        (["--min-share", "1"], "(0, 1)"),
        (["--risk", "0"], "(0, 1)"),
        (["--target", "1,2,3"], "target"),
        (["--target", "1,nan"], "target"),
        (["--demo"], "not both"),
        (["--no-such-option"], "no-such-option"),
    ],
)
def test_bad_options_exit_2_with_one_message(command, traffic, options, cause):
    outcome = command("audit", traffic, "--label", "label", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert outcome.err.count("\n") == 1


def test_bad_files_exit_2(command, traffic):
    empty, other = traffic.with_name("empty.csv"), traffic.with_name("other.csv")
    empty.touch()
    other.write_text("load,size\n1,2\n")
    for arguments, cause in [
        ([traffic.with_name("absent.csv")], "absent.csv"),
        ([empty], "empty"),
        ([traffic, "--label", "label", "--targets", other], "'size'"),
        ([traffic, "--ignore", "label", "--min-points", 5], "real targets"),
        ([], "FILE"),
    ]:
        outcome = command("audit", *arguments)
        assert outcome.status == 2
        assert cause in outcome.err


@pytest.mark.parametrize("option", ["--export-attack", "--report"])
def test_no_output_overwrites_an_input(command, traffic, option):
    before, link = traffic.read_bytes(), traffic.with_name("link")
    link.symlink_to(traffic)
    assert command("audit", traffic, "--label", "label", option, link).status == 2
    assert traffic.read_bytes() == before


def test_every_class_of_nsl_kdd_gets_a_floor_and_valid_attacks(command, public_data, tmp_path):
    path, export = public_data / "nsl_kdd_train20.csv.gz", tmp_path / "attack.csv"
    options = ["--label", "label", "--window", 100, "--policy", "oldest-out", "--quick"]
    document = command("audit", path, *options, "--json", "--export-attack", export).json
    assert document["input"]["rows"] == 25_192
    assert len({each["target"]["label"] for each in document["findings"]}) == 21
    assert all(each["points"]["attack"] >= each["points"]["floor"] for each in document["findings"])
    table, attacks = pl.read_csv(path), pl.read_csv(export)
    for column in ("protocol_type", "service", "flag"):
        assert set(attacks[column]) <= set(table[column])
