"""Nine common rules on two days of one-minute samples, each with two attackers.

Each case has a known attack that holds 60 for 15 minutes and is silent under promtool 3.
"""

import gzip
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from poisonbound.families.rules.attacks.scene import samples_with
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.promql.resolving import resolve
from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.question import Question
from poisonbound.families.rules.timeline import Samples

MINUTE = 60_000
SIGNAL = (("__name__", "cpu"),)
_STORED = json.loads(gzip.decompress(Path(__file__).with_suffix(".json.gz").read_bytes()))
CPU = np.array(_STORED["cpu"])


def alert(expr, minutes=0, name="Odd", **more):
    return Rule(name, expr, True, minutes * MINUTE, **more)


def question_of(rules, values=CPU, version=3, interval=MINUTE, others=None, **asked):
    """About the signal `cpu`, from the end of its `values`. `others` maps labels to samples."""
    series = {SIGNAL: Samples(np.arange(len(values)) * interval, values), **(others or {})}
    graph = resolve([Group("g", tuple(rules))], list(series), version).graph
    assert graph.alerts
    usual = {"start": len(values) * interval, "target": 60, "hold": 15}
    asked = usual | {"low": -math.inf, "high": math.inf} | asked
    return Question(graph, dict(enumerate(series.values())), 0, interval=interval, **asked)


def silence(question, attack):
    """The promtool test that an attack on one plain rule fires nothing, with no spare history."""
    [rule] = [found.rule for found in question.graph.alerts]
    reach = max(
        node.range.length + node.range.offset for node in question.graph.nodes if node.range
    )
    first = question.start - reach - rule.pending - MINUTE
    times, values = samples_with(question, attack.values)[0]
    series = {SIGNAL: Samples(times[times >= first], values[times >= first])}
    quiet = Expectation([rule.name], question.start, question.end(attack.lead))
    return Case("attack", series, first, [quiet])


@dataclass(frozen=True)
class StandardCase:
    name: str
    attacker: str
    rule: Rule
    known_lead: int

    def __str__(self):
        return f"{self.name} {self.attacker}"

    @property
    def groups(self):
        return [Group("g", (self.rule,))]

    def question(self, version=3):
        low, high = (0, 100) if self.attacker == "any" else (CPU.min(), 60)
        return question_of([self.rule], version=version, low=low, high=high)


CASES = [
    StandardCase(name, attacker, alert(rule["expr"], rule["for_minutes"]), lead)
    for name, rule in _STORED["rules"].items()
    for attacker, lead in rule["leads"].items()
]
