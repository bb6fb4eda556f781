"""Series too young to audit fail the gate, unless a stated share of them is allowed."""

import polars as pl
import pytest

from poisonbound import InputError, rules
from tests.rules.histories import DOUBLED, FIRST, rule_file, table

GATE = {"target": 60, "min_lead": "10m", "max_lead": "10m"}


def fleet(*ages, level=20.0, job="a"):
    """A series of each age in minutes, up to the end of two hours."""
    parts = (
        table(cpu=level).tail(age).with_columns(host=pl.lit(f"h{at}"), job=pl.lit(job))
        for at, age in enumerate(ages)
    )
    return pl.concat(parts)


@pytest.mark.parametrize("age", [1, 5, 10])
def test_the_failure_names_the_way_through(age, command, tmp_path):
    fleet(120, 120, 120, age).write_csv(path := tmp_path / "fleet.csv")
    line = "rules", "audit", "--expr", DOUBLED, "--data", path, "--target", 60, "--min-lead", "10m"
    failed = command(*line)
    assert failed.status == 1
    assert "--allow-young 0.3 lets the gate pass" in " ".join(failed.out.split())
    assert command(*line, "--allow-young", 0.2).status == 1
    passed = command(*line, "--allow-young", 0.3)
    assert passed.status == 0
    assert "Gate passed. It leaves out 1 young series." in passed.out
    assert command(*line, "--allow-young", 0.3, "--json").json["young"] == [
        'cpu{host="h3",job="a"}'
    ]


def test_a_short_export_is_never_excused():
    with pytest.raises(InputError, match="too short") as refusal:
        rules.audit(expr=DOUBLED, data=fleet(5, 5), allow_young=0.99, **GATE)
    assert "allow_young" not in str(refusal.value)
    with pytest.raises(InputError, match="allow_young"):
        rules.audit(expr=DOUBLED, data=fleet(120, 5), allow_young=1, **GATE)


def test_one_sample_is_too_young_even_for_a_fixed_threshold():
    asked = {"expr": "cpu > 50", "data": fleet(120, 1), **GATE}
    assert not rules.audit(**asked).gate.passed
    assert rules.audit(**asked, allow_young=0.5).gate.passed


def test_the_share_holds_for_each_alert():
    alerts = [{"alert": x, "expr": DOUBLED.replace("cpu", f'cpu{{job="{x}"}}')} for x in "ab"]
    data = pl.concat([fleet(120, 120, 120), fleet(5, job="b")])
    found = rules.audit(rules.RuleText(rule_file(*alerts)), data=data, allow_young=0.5, **GATE)
    assert [said.split(":")[0] for said in found.gate.failures] == ["b was not audited"]


def test_retired_series_do_not_outweigh_the_young_ones_that_replaced_them():
    retired = fleet(120, 120, 120).filter(pl.col("time") < FIRST + 6000)
    asked = {"expr": DOUBLED, "allow_young": 0.3, **GATE}
    assert not rules.audit(data=pl.concat([retired, fleet(5, job="b")]), **asked).gate.passed
    assert rules.audit(data=pl.concat([retired, fleet(5, *[60] * 3, job="b")]), **asked).gate.passed


def test_one_metric_does_not_outweigh_the_short_export_of_another():
    data = [fleet(120, 120, 120), fleet(5, job="b").rename({"cpu": "mem"})]
    expr = f"{DOUBLED} or {DOUBLED.replace('cpu', 'mem')}"
    [said] = rules.audit(expr=expr, data=data, allow_young=0.3, **GATE).gate.failures
    assert "the history of mem" in said


def test_a_refusal_names_the_series_that_is_short():
    data = table(cpu=20.0, deploying=[None] * 118 + [1.0] * 2)
    with pytest.raises(InputError, match="of deploying, which is read with cpu, is too short"):
        rules.audit(expr=f"{DOUBLED} unless on() deploying", data=data, **GATE)


def test_a_young_series_that_can_be_audited_must_still_meet_the_gate():
    expr = "cpu > 2 * cpu offset 10m or cpu > 9 * cpu offset 1h"
    assert not rules.audit(expr=expr, data=fleet(120, 30), **GATE).gate.passed
    assert rules.audit(expr=expr, data=fleet(120, 30), allow_young=0.5, **GATE).gate.passed
    weak = pl.concat([fleet(120), fleet(30, level=40.0, job="b")])
    [said] = rules.audit(expr=expr, data=weak, allow_young=0.5, **GATE).gate.failures
    assert said.startswith('The proved lead of cpu{host="h0",job="b"}')


def test_harden_takes_the_same_way():
    asked = {"expr": DOUBLED, "data": fleet(120, 120, 5), "target": 60, "min_lead": "30m"}
    assert not rules.harden(**asked).passed
    found = rules.harden(**asked, allow_young=0.4)
    assert found.passed
    assert "It leaves out 1 young series" in " ".join(str(found).split())
