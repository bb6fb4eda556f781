"""NaN, gaps and counter resets: a gate passes only if none of them is a shortcut."""

import json
from dataclasses import replace

import numpy as np
import pytest

from poisonbound import InputError, rules
from poisonbound.families.rules.bounds.intervals.ranks import Ranks
from poisonbound.families.rules.bounds.intervals.series import Budget, Series, Trail
from poisonbound.families.rules.bounds.intervals.subsets import Subsets
from poisonbound.families.rules.bounds.intervals.values import MAY_BE_ABSENT, MAY_BE_NAN
from poisonbound.families.rules.bounds.lead_floor import lead_floor
from poisonbound.families.rules.question import Fault
from tests.rules.floor_questions import holds, is_silent, phased, wins
from tests.rules.histories import reply, rule_file, table
from tests.rules.test_floors_unbeaten import random_question

MEAN = "{0} > 1.5 * avg_over_time({0}[1h{1}])"
RATIO = "(sum(bad) / sum(all))"
LAGGED = "cpu > 1.2 * avg_over_time(cpu[5m] offset 10m)"
GATE = {"target": 60, "valid": "0:100", "min_lead": "30m", "max_lead": "30m"}


def failures(*texts, data=None, **options):
    data = table() if data is None else data
    return rules.audit(rules.RuleText(rule_file(*texts)), data=data, **GATE | options).gate.failures


def fires(promtool, text, inputs, minutes, *, among=".+"):
    """Whether promtool sees an alert fire in the first `minutes`."""
    (promtool.folder / "r.yml").write_text(text)
    query = f'count_over_time(ALERTS{{alertstate="firing", alertname=~"{among}"}}[1d])'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": x} for name, x in inputs.items()],
        "promql_expr_test": [{"expr": query, "eval_time": f"{minutes}m", "exp_samples": []}],
    }
    (test := promtool.folder / "t.yml").write_text(
        json.dumps({"rule_files": ["r.yml"], "tests": [case]})
    )
    said = promtool.run(test)
    assert not said or "got: {" in said, said
    return bool(said)


def test_one_idle_minute_silences_a_mean_of_a_ratio(promtool):
    expr = MEAN.format(RATIO, ":1m")
    walk = {"bad": "20x119 0 60x14", "all": "1x119 0 1x14"}
    assert not fires(promtool, rule_file(expr), walk, 135)
    assert fires(promtool, rule_file(expr), walk | {"all": "1x135"}, 135)
    [said] = failures(expr, data=table(value=20.0))
    assert said.startswith("With NaN, the proved lead of sum(bad) / sum(all) to 60 is 1 min")
    assert all(x in said for x in ("0/0", "rules harden", "‹rule_out=nan›"))
    assert not failures(expr, data=table(value=20.0), rule_out="nan")


@pytest.mark.parametrize("gap", ["_x15", "stale _x14"])
def test_a_gap_empties_a_lagged_baseline(promtool, gap):
    assert not fires(promtool, rule_file(LAGGED), {"cpu": f"20x119 {gap} 60x4"}, 139)
    [said] = failures(LAGGED, hold="5m")
    assert said.startswith("With gaps, the proved lead of cpu to 60 is 1")
    assert not failures(LAGGED, hold="5m", rule_out="gaps")


def test_a_restart_silences_an_alert_that_waits_for_enough_traffic(promtool):
    expr = "rate(c[3m]) > 1.2 * rate(c[3m] offset 10m) and c > 50000"
    assert fires(promtool, rule_file(expr), {"c": "0+1200x120 147600+3600x4"}, 125)
    assert not fires(promtool, rule_file(expr), {"c": "0+1200x119 0+3600x5"}, 125)
    asked = {"data": table(c=1200.0 * np.arange(120)), "hold": "5m", "starts": 1, "min_lead": "9m"}
    [said] = failures(expr, **asked, rule_out="gaps")
    assert said.startswith("With counter resets, the proved lead of c to 60 is 1 min")
    assert not failures(expr, **asked, rule_out=["gaps", "resets"])


def test_a_scrape_that_failed_in_the_history_restarts_for_an_offset_later(promtool):
    rule = {"alert": "Odd", "expr": "cpu > 2 * cpu offset 1h", "for": "10m"}
    assert fires(promtool, rule_file(rule), {"cpu": "20x99 _ 20x51 60x14"}, 167)
    assert not fires(promtool, rule_file(rule), {"cpu": "20x99 stale 20x51 60x14"}, 167)
    assert not failures(rule, data=table(200))
    holey = table(200).filter(np.arange(200) != 100)
    [said] = failures(rule, data=holey)
    assert said.startswith("With gaps, the proved lead of cpu to 60 is 0")
    assert "the gaps that the history already has" in said
    assert not failures(rule["expr"], data=holey)


def test_a_huge_total_before_a_restart_swallows_the_increments_after_it(promtool):
    rule = {"alert": "Odd", "expr": "rate(c[5m]) > 10", "for": "12m"}
    assert fires(promtool, rule_file(rule), {"c": "1e6+60x125 0+3600x15"}, 141)
    assert not fires(promtool, rule_file(rule), {"c": "1e6+60x119 1e30+0x5 0+3600x15"}, 141)
    asked = {"data": table(c=1e6 + 60.0 * np.arange(120)), "rule_out": ["gaps", "nan"]}
    [said] = failures(rule, **asked, valid="0:")
    assert said.startswith("With counter resets")
    assert not failures(rule, **asked, valid="0:100")
    # With no `for`, the jump itself fires.
    assert not failures("rate(c[30m]) > 20", **asked, valid="0:")


@pytest.mark.parametrize("value", ["+Inf", "-Inf"])
def test_an_infinite_sample_in_the_history_contradicts_valid(value, tmp_path):
    (path := tmp_path / "reply.json").write_text(json.dumps(with_nan(value)))
    [said] = failures("cpu > 50", data=path)
    assert "inf, which ‹valid› says cannot be sent" in said
    assert not failures("cpu > 50", data=path, valid=None)


@pytest.mark.parametrize("fault", ["stale", "NaN"])
def test_a_pass_says_that_a_fault_in_the_hold_restarts_for(promtool, fault):
    waiting = {"alert": "High", "expr": "cpu > 50", "for": "5m"}
    ranged = "min_over_time(cpu[5m]) > 50"
    broken = {"cpu": "20x9" + f" 60x4 {fault}" * 9}
    assert not fires(promtool, rule_file(waiting), broken, 63)
    assert fires(promtool, rule_file(ranged), broken, 63)

    def said(*texts):
        found = rules.audit(rules.RuleText(rule_file(*texts)), data=table(), **GATE)
        return " ".join(str(found).split())

    assert "Gate passed. It does not cover scrapes that fail during the hold" in said(waiting)
    assert "restarts the `for` of High" in said(waiting, "cpu > 90")
    assert said(ranged).endswith("Gate passed.")
    assert "`for`" not in said(ranged)


def test_a_gate_that_fails_for_want_of_a_range_says_so():
    [said] = failures(MEAN.format("cpu", ""), valid=None, rule_out="gaps")
    assert "Give both ends of ‹valid›" in said
    assert not failures(MEAN.format("cpu", ""), rule_out="gaps")


def with_nan(value="NaN"):
    document = json.loads(reply(({"__name__": "cpu"}, 20), count=200))
    document["data"]["result"][0]["values"][0][1] = value
    return document


@pytest.mark.parametrize(
    ("signal", "records", "data", "valid", "cause"),
    [
        ("cpu", [], table(), "0:100", None),
        ("cpu", [], table(), "0:", "does not give both ends"),
        ("cpu", [], with_nan(), "0:100", "its history holds one"),
        ("cpu", [], table(**{'cpu{quantile="0.9"}': 20.0}), "0:100", "a summary's quantile"),
        ("job:cpu", [], table(value=20.0), "0:100", "rule that was not given"),
        ("job:cpu", ["sum(rate(c[5m])) / 60"], table(value=20.0), "0:100", None),
        ("job:cpu", ["sum(a) / sum(b)"], table(value=20.0), "0:100", "it is a ratio"),
        ("job:cpu", ["histogram_quantile(0.9, b)"], table(value=20.0), "0:100", "histogram_q"),
    ],
)
def test_who_can_send_nan(signal, records, data, valid, cause, tmp_path):
    if isinstance(data, dict):
        (path := tmp_path / "reply.json").write_text(json.dumps(data))
        data = path
    texts = [{"record": signal, "expr": each} for each in records]
    texts.append(f"{signal} > 1.1 * quantile_over_time(0.1, {signal}[1h])")
    found = failures(*texts, data=data, valid=valid, starts=1)
    assert [cause in said for said in found] == [True] * bool(cause), found


@pytest.mark.parametrize(
    ("expr", "rule_out", "guard", "too_weak"),
    [
        (MEAN.format("job:x", ""), "gaps", "job:x != job:x", {"for": "1m"}),
        (
            LAGGED.replace("cpu", "job:x"),
            "nan",
            "count_over_time(job:x[5m]) < 5",
            # Without a staleness marker, the last sample stands in for five minutes.
            {"expr": "absent(job:x)"},
        ),
    ],
)
def test_an_alert_on_each_fault_closes_its_shortcut(expr, rule_out, guard, too_weak):
    guard, asked = {"alert": "Guard", "expr": guard}, {"data": table(v=20.0), "rule_out": rule_out}
    assert failures(expr, **asked)
    assert not failures(expr, guard, **asked)
    assert failures(expr, guard | too_weak, **asked)


def test_the_verdict_says_what_it_leaves_out(command, tmp_path):
    table().write_csv(path := tmp_path / "cpu.csv")
    line = "rules", "audit", "--expr", LAGGED, "--data", path, "--target", 60, "--valid", "0:100"
    failed = command(*line, "--min-lead", "30m", "--json")
    assert (failed.status, failed.json["signals"][0]["faults"]) == (1, ["gaps"])
    assert failed.json["summary"].startswith("Alert may not withstand gaps in cpu")
    assert failed.json["signals"][0]["findings"][0]["shortcut"]["faults"] == ["gaps"]
    assert "With gaps, the floor for 60 is only 1" in command(*line, "--min-lead", "30m").out
    passed = command(*line, "--min-lead", "30m", "--rule-out", "gaps")
    assert passed.out.endswith("Gate passed. It leaves out gaps.\n")
    with pytest.raises(InputError, match="choose from nan, gaps, resets"):
        failures(LAGGED, rule_out="luck")


SHAPES = {
    "ratio": (MEAN.format(RATIO, ":1m"), table(300), "bad", 1),
    "gauge": (MEAN.format("cpu", ""), table(300), "cpu", 1),
    "counter": ("rate(c[5m]) > 1.5 * rate(c[1h])", table(300, c=1200.0 * np.arange(300)), "c", 60),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_fault_silences_the_alerts_that_harden_adds(promtool, shape):
    expr, data, name, seconds = SHAPES[shape]
    asked = {"target": [60, 2], "min_lead": "1h", "prometheus_version": promtool.version}
    found = rules.harden(expr=expr, data=data, **asked, starts=2)
    assert found.passed
    assert [x.chosen.remedy.kind for x in found.choices] == ["rising ceiling", "sinking floor"]
    assert "It holds despite NaN" in found.added[0].guarantee
    for target, guard in ((60, "AlertCeiling"), (2, "AlertFloor")):
        levels = np.repeat([20.0, target], [305, 15]) * seconds
        values = (levels.cumsum() if shape == "counter" else levels).astype(str).astype(object)
        values[[300, 312]], values[301:304], values[308] = "NaN", "_", "stale"
        inputs = {name: " ".join(values), "all": "1x320"}
        assert not fires(promtool, found.text, inputs, 299, among=guard)
        assert fires(promtool, found.text, inputs, 319, among=guard)


def test_harden_repairs_rules_whose_only_weakness_is_a_fault():
    found = rules.harden(expr=MEAN.format(RATIO, ":1m"), data=table(), **GATE, margin=0)
    assert found.before.signals[0].weakest.lead.floor == 30
    assert (found.before.gate.passed, found.passed, len(found.added)) == (False, True, 1)


def faulty_lead(rng, question, longest):
    """The least lead of any attack that a beam of silent openings finds."""
    far = question.high if question.target > 20 else question.low
    values = [far, question.target, 20, *(20 + (question.target - 20) * rng.random(2))]
    moves = [(x, None) for x in values] + [(far, fault) for fault in sorted(question.faults)]
    openings = [((), ())]
    for lead in range(longest):
        if any(wins(question, *opening) for opening in openings):
            return lead
        longer = [((*a, x), (*b, y)) for a, b in openings for x, y in moves]
        longer = [longer[at] for at in rng.permutation(len(longer))[:14]]
        openings = [each for each in longer if is_silent(question, *each)][:8]
    return None


def leads_with_faults(seed):
    """The floors without and with faults, and the lead of an attack that beats the first."""
    rng = np.random.default_rng(seed)
    question = random_question(rng)
    usable = list(Fault)[: 2 + question.is_counter]
    faulty = replace(question, faults=frozenset([usable[rng.integers(len(usable))]]))
    plain, floor = (lead_floor(each, longest=8).floor for each in (question, faulty))
    with phased(rng.choice([0, 0, 1, 30_000, 59_999], 2).tolist()):
        return plain, floor, faulty_lead(rng, faulty, 8 if plain is None else plain)


def test_faults_beat_plain_floors_and_never_their_own():
    beaten = 0
    for seed in range(40):
        _, floor, lead = leads_with_faults(seed)
        assert lead is None or (floor is not None and floor <= lead), seed
        beaten += lead is not None
    assert beaten >= 3


def test_no_subset_has_a_greater_mean():
    rng = np.random.default_rng(0)
    subsets = (np.arange(256)[:, None] >> np.arange(8)) & 1
    for _ in range(200):
        values, total = rng.normal(rng.normal(0, 2), rng.choice([0, 1, 5]), 8), rng.normal(0, 9)
        series = Series(Trail(Budget(10**6)), 1, 0)
        series.update({at: (x, x, MAY_BE_ABSENT) for at, x in enumerate(values)})
        bound = Subsets(series, lambda value: value[1]).greatest_mean((0, 0, 8, 8), 3, total)
        best = ((total + subsets @ values) / (3 + subsets.sum(axis=1))).max()
        assert best <= bound <= max(total / 3, (total + 8 * values.max()) / 11) + 1e-9


@pytest.mark.parametrize("level", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("nans", [1, 5, 20])
def test_nan_sorts_first_and_so_lowers_a_quantile(level, nans):
    values = [(x, x, MAY_BE_NAN * (x > 40 - nans)) for x in map(float, range(41))]
    low, high, flags = Ranks(values).quantile(level)
    for count in range(nans + 1):
        result = [*[np.nan] * count, *range(41 - count)][round(level * 40)]
        assert holds((low, high, flags), result)
    assert high <= level * 40 + 1.001
