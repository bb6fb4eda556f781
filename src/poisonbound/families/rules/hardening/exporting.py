"""The attacks on the old rules, as promtool cases in which a new alert fires."""

from collections.abc import Collection, Iterator, Sequence

from poisonbound.families.rules.audit.exporting import attack_cases
from poisonbound.families.rules.audit.results import Finding
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.promtool.cases import Case


def caught_cases(
    series: Series, findings: Sequence[Finding], added: Collection[str]
) -> Iterator[Case]:
    """`series` has the hardened rules. Its old alerts stay silent, and some `added` ones fire.

    An attack that is slow enough to pass those too is left out.
    """
    attacks: dict[tuple[int, bytes], Finding] = {}
    for each in findings:
        if each.values is not None:
            attacks.setdefault((each.start, each.values.tobytes()), each)
    for finding in attacks.values():
        [case] = attack_cases([(series, finding)])
        samples = {at: case.series[labels] for at, labels in series.graph.data.items()}
        caught = {
            each.alert.rule.name
            for each in backtest(series.graph, samples, case.first, case.expectations[0].end).alerts
            if each.alert.rule.name in added and each.firing[each.ticks >= finding.start].any()
        }
        if caught:
            name = f"{' and '.join(sorted(caught))} fires as {series.title} is walked to"
            yield case._replace(
                name=f"{name} {finding.target:g} ({finding.attacker})",
                expectations=[x._replace(fires=x.alerts[0] in caught) for x in case.expectations],
            )
