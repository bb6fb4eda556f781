"""Attacks as a table, and as a test that promtool runs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from poisonbound.families.rules.attacks.scene import first_needed, samples_with
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.promtool.cases import Case, Expectation
from poisonbound.families.rules.promtool.writing import refuse_long_range
from poisonbound.families.rules.question import Question
from poisonbound.families.rules.timeline import Samples

COLUMNS = pl.Schema(
    {
        "signal": pl.String(),
        "attacker": pl.String(),
        "target": pl.Float64(),
        "time": pl.Datetime("ms", "UTC"),
        "value": pl.Float64(),
    }
)


def question_of(series: Series, finding: Finding) -> Question:
    """The question that a finding answers."""
    return Question(
        *(series.graph, series.history, series.node, finding.start, series.interval),
        *(finding.target, finding.hold, finding.low, finding.high, series.is_counter),
    )


def attack_table(attacks: Iterable[tuple[Series, Finding]]) -> pl.DataFrame:
    """One row for each sample of each attack, from its start to the end of its hold."""
    tables = [COLUMNS.to_frame()]
    for series, finding in attacks:
        if finding.values is not None:
            times = question_of(series, finding).sample_times(len(finding.values))
            cells = series.title, finding.attacker, finding.target, times, finding.values
            tables.append(pl.DataFrame(dict(zip(COLUMNS, cells, strict=True))).cast(COLUMNS))
    return pl.concat(tables)


def require_testable(series: Series) -> None:
    """Refuse a series whose ranges are too long for promtool, before any attack is looked for."""
    nodes, span = series.graph.nodes, series.end - int(series.samples.times[0])
    for source, length, offset in filter(None, (node.range for node in nodes)):
        if (clock := nodes[source].clock) or source == series.node:
            spacing = clock.interval if clock else series.interval
            refuse_long_range(min(length, span - offset) // spacing)


def attack_cases(attacks: Iterable[tuple[Series, Finding]]) -> Iterator[Case]:
    """Each attack with the history that it needs, and the claim that no alert on it fires."""
    for series, finding in attacks:
        if finding.values is None or finding.lead.attack is None:
            continue
        question = question_of(series, finding)
        first = first_needed(replace(question, start=question.start - series.needed.whole))
        samples = {
            series.graph.data[at]: Samples(times[times >= first], values[times >= first])
            for at, (times, values) in samples_with(question, finding.values).items()
        }
        span = finding.start, question.end(finding.lead.attack)
        claims = [Expectation([x.rule.name], *span, labels=x.labels) for x in series.graph.alerts]
        name = f"{series.title} reaches {finding.target:g} with no alert ({finding.attacker})"
        yield Case(name, samples, first, claims)
