import sys

import numpy as np
import polars as pl
import pytest
from pyod.models.knn import KNN

from poisonbound.core.errors import InputError
from poisonbound.families.external.loading import load_detector, read_argument
from poisonbound.files.model_columns import EXPORT_COLUMNS
from tests.probing.detectors import NORMAL, TARGET

BALL = "tests.probing.detectors:Ball"
SCALED = ("--geometry", "scaled")


@pytest.fixture
def probe(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    pl.DataFrame(NORMAL, schema=["load", "size"]).write_csv("traffic.csv")
    return lambda *options: command(
        "audit", "traffic.csv", "--target", "16,500", *SCALED * ("--detector" in options), *options
    )


@pytest.mark.parametrize(
    "options",
    [
        ("sklearn.ensemble:IsolationForest", "--detector-arg", "n_estimators=10", "--quick"),
        ("pyod.models.knn:KNN",),
    ],
)
def test_the_demo_reports_a_replayed_attack_before_the_hardened_detector(command, options):
    document = command("audit", "--demo", "--json", "--detector", *options).json
    probed, hardened = document["findings"]
    assert probed["policy"] == document["probed"]["name"] == options[0].partition(":")[2]
    assert probed["points"]["floor"] is None
    assert "no theorem" in probed["points"]["reason"]
    assert probed["points"]["replayed"]
    assert probed["points"]["attack"] > 0
    assert probed["probed"]["control"]["arrivals"] >= probed["probed"]["arrivals"]
    assert hardened["target"] == probed["target"]
    assert hardened["points"]["unreachable"]


def test_an_exported_attack_beats_the_library_in_a_loop_of_its_own(probe):
    options = ("--detector", "pyod.models.knn:KNN", "--export-attack", "attack.csv", "--json")
    finding = probe(*options).json["findings"][0]
    attack = pl.read_csv("attack.csv").filter(finding=0)
    assert attack.columns == [*EXPORT_COLUMNS, "load", "size"]
    assert attack.filter(policy="KNN").height == finding["points"]["attack"]
    assert attack.height == finding["probed"]["arrivals"] > finding["points"]["attack"]

    def scaled(rows):
        return (np.asarray(rows) - NORMAL.mean(axis=0)) / NORMAL.std(axis=0)

    window = scaled(NORMAL[-300:])
    model = KNN(contamination=0.01).fit(window)
    for batch in attack.partition_by("round"):
        assert model.predict(scaled([TARGET])) == 1
        rows = scaled(batch["load", "size"])
        window = np.vstack([window, rows[model.predict(rows) == 0]])[-300:]
        model.fit(window)
    assert model.predict(scaled([TARGET])) == 0


def test_the_text_describes_the_loop_and_sets_the_hardened_floor_beside_the_attack(probe):
    text = " ".join(probe("--detector", BALL, "--retrain-every", "10").out.split())
    assert "No floor is proved for this detector" in text
    assert "Probed detector: Ball. It keeps its own threshold" in text
    assert "after every 10 arrivals it is refitted on the last 300" in text
    assert "average-out (hardened) unreachable" in text


def test_a_seed_gives_one_document_even_if_the_detector_prints(probe):
    first, again = (probe("--detector", "tests.probing.detectors:Chatty", "--json") for _ in "12")
    assert first.json == again.json
    assert "epoch 1" in first.err


def test_generic_targets_are_probed_when_there_are_no_others(probe, command):
    findings = command("audit", "traffic.csv", "--detector", BALL, *SCALED, "--json").json[
        "findings"
    ]
    assert [finding["policy"] for finding in findings] == ["Ball"] * 3 + ["average-out"] * 3


def test_an_object_is_found_in_the_current_folder(probe, tmp_path):
    (tmp_path / "my_probed_model.py").write_text("from tests.probing.detectors import ready")
    assert probe("--detector", "my_probed_model:ready", "--json").json["probed"]["name"] == "Ball"


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        (("--min-points", "1"), 1),
        (("--min-share", "0.001"), 1),
        (("--max-false-alarms", "0.001"), 1),
        (("--max-false-alarms", "0.3"), 0),
    ],
)
def test_the_gate_fails_on_a_null_floor_even_if_no_attack_is_found(probe, gate, status):
    frozen = ("--detector", "tests.probing.detectors:Frozen", "--detector-arg", "radius=2")
    assert probe(*frozen, "--probe-arrivals", "100", *gate).status == status


@pytest.mark.parametrize(
    "option",
    [
        "--policy oldest-out",
        "--learns all",
        "--radius 3",
        "--sigmas 3",
        "--radius-rule quantile",
        "--geometry mahalanobis",
        "--rounds 5",
        "--horizon 1000",
        "--risk 0.1",
        "--drift-budget 0",
        "--leak 0.1",
        "--rate-limit 3",
        "--reset-above 0.2",
        "--retrain-every 0",
        "--probe-arrivals 3",
        "--probe-arrivals 1e9",
    ],
)
def test_an_option_that_makes_no_sense_is_refused_by_name(probe, command, option):
    outcome = command("audit", "traffic.csv", "--detector", BALL, *option.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert option.split()[0] in outcome.err


@pytest.mark.parametrize("option", ["--detector-arg a=1", "--probe-arrivals 9", "--guarded"])
def test_probing_options_need_a_detector(probe, option):
    outcome = probe(*option.split())
    assert outcome.status == 2
    assert outcome.err.endswith(" --detector\n")


@pytest.mark.parametrize(
    ("location", "arguments", "reason"),
    [
        ("IsolationForest", [], "must be MODULE:CLASS"),
        (".ensemble:Forest", [], "must be MODULE:CLASS"),
        ("no_such_module:Forest", [], "No module named 'no_such_module'"),
        ("json:Forest", [], "has no attribute 'Forest'"),
        ("json:__name__", [], "is no detector"),
        ("collections:Counter", [], "is no detector"),
        (BALL, ["depth=3"], "unexpected keyword argument 'depth'"),
        (BALL, ["radius"], "NAME=VALUE"),
        (BALL, ["radius=float(3)"], "must be a literal"),
        (BALL, ["radius=" + "(" * 5000], "must be a literal"),
        ("tests.probing.detectors:ready", ["radius=3"], "an object already"),
    ],
)
def test_what_cannot_be_loaded_is_refused_with_the_reason(location, arguments, reason):
    with pytest.raises(InputError, match=reason):
        load_detector(location, arguments)


@pytest.mark.parametrize(
    ("text", "value"),
    [("-3", -3), ("1e-2", 0.01), ("auto", "auto"), ("'5'", "5"), ("None", None), ("TRUE", True)],
)
def test_arguments_are_literals_or_words(text, value):
    assert read_argument(f"name={text}") == ("name", value)


def test_a_given_contamination_is_kept():
    assert load_detector("pyod.models.knn:KNN").contamination == 0.01
    assert load_detector("pyod.models.knn:KNN", ["contamination=0.1"]).contamination == 0.1


def test_the_page_judges_the_probed_detector_and_not_the_hardened_one(probe, tmp_path):
    frozen = ("--detector", "tests.probing.detectors:Frozen", "--probe-arrivals", "50")
    assert probe(*frozen, "--report", "page.html").status == 0
    page = (tmp_path / "page.html").read_text()
    assert "<h1>No attack was found that gets" in page
    assert "which does not mean safe.</h1>" in page
    assert page.index("Probed detector:") < page.index("Hardened detector:") < page.index("<table")
