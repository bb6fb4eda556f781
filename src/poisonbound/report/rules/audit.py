"""An audit of rules in the terminal, as JSON, as a table and as a page."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from poisonbound.families.rules.audit.faults import faults_of
from poisonbound.families.rules.audit.results import Finding
from poisonbound.report.layout import assumed, paragraph, table_lines
from poisonbound.report.rules import wording
from poisonbound.report.text import Style, Styled
from poisonbound.report.view import View
from poisonbound.rules.results import RulesAudit, SignalAudit

SHOWN = 10
"""The series, skipped alerts or failures that a terminal lists."""
_FRAME: dict[str, Any] = {
    **dict.fromkeys(["signal", "attacker"], pl.String),
    **dict.fromkeys(["target", "interval", "hold"], pl.Float64),
    "start": pl.Datetime("ms", "UTC"),
    **dict.fromkeys(["floor", "attack"], pl.Int64),
    "unreachable": pl.Boolean,
}


class AuditView(View[RulesAudit]):
    """The answer, what was assumed, the evidence, what was left out, and the gate."""

    def lines(self) -> Iterator[str]:
        audit, gate = self.result, self.result.gate
        weakest, count = audit.signals[0], len(audit.signals)
        style: Style = "good" if wording.is_good(audit) else "bad"
        yield from paragraph(wording.headline(weakest), style=style)
        if count > 1:
            yield from paragraph(
                f"That is {weakest.series.title}, the weakest of {count:,} series."
            )
        yield from section("What to do", _advice(audit))
        yield from ("", *assumed(wording.assumptions(audit, weakest)))
        yield from ("", *table_lines(wording.findings_table(weakest)))
        if count > 1:
            yield from ("", *table_lines(wording.ranking_table(audit.signals[:SHOWN], count)))
        yield from section("Skipped", wording.skips(audit))
        yield from section("Notes", [*(() if gate else audit.doubts), *audit.notes])
        if gate and gate.passed:
            yield from ("", *paragraph(wording.passed(audit), style="good"))
        elif gate:
            yield from section("Gate failed", gate.failures, "bad")

    def document(self) -> dict[str, Any]:
        audit, gate = self.result, self.result.gate
        return {
            "summary": wording.headline(audit.signals[0]),
            "prometheus_version": audit.version,
            "signals": [_signal(audit, signal) for signal in audit.signals],
            "skipped": [
                {"alert": each.alert, "reason": each.reason, "series": each.series}
                for each in audit.skipped
            ],
            "young": [series.title for series in audit.young],
            "notes": [*audit.doubts, *audit.notes],
            "gate": gate and gate._asdict(),
        }

    def frame(self) -> pl.DataFrame:
        rows = [
            (
                *(signal.series.title, each.attacker, each.target, seconds, each.hold * seconds),
                *(_time(each.start), each.lead.floor, each.lead.attack, each.lead.unreachable),
            )
            for signal in self.result.signals
            for seconds in [signal.series.interval / 1000]
            for each in signal.findings
        ]
        return pl.DataFrame(rows, schema=_FRAME, orient="row")

    def page(self) -> str:
        from poisonbound.report.page import templates
        from poisonbound.report.rules.charts import signal_charts

        audit = self.result
        weakest, count = audit.signals[0], len(audit.signals)
        among = f"That is {weakest.series.title}, the weakest of {count:,} series."
        gate = audit.gate
        verdict = [wording.passed(audit) if gate.passed else "Gate failed."] if gate else []
        sections = {
            "Why the gate failed": gate.failures if gate else (),
            "Skipped": wording.skips(audit),
            "Notes": [*(() if gate else audit.doubts), *audit.notes],
            "Assumed": wording.assumptions(audit, weakest),
        }
        return (
            templates()
            .get_template("rules.html")
            .render(
                source=", ".join(weakest.backtest),
                headline=wording.headline(weakest),
                is_good=wording.is_good(audit),
                details=[among] * (count > 1) + verdict + _advice(audit),
                charts=list(signal_charts(weakest)),
                findings=wording.findings_table(weakest),
                ranking=wording.ranking_table(audit.signals, count) if count > 1 else None,
                sections=sections,
                rules=list(dict.fromkeys(alert.rule for alert in weakest.series.graph.alerts)),
            )
        )


def _advice(audit: RulesAudit) -> list[str]:
    if wording.is_good(audit) or all(x.lead.attack is None for x in audit.signals[0].findings):
        return []
    return [
        "To slow this attack down, run `rules harden` on the same rules and data, with the time "
        "that you need to respond as ‹min_lead›."
    ]


def section(title: str, items: Sequence[str], style: Style = "heading") -> Iterator[str]:
    """The first few items under a title, or nothing if there are none."""
    if items:
        yield from ("", Styled(title, style))
    for item in items[:SHOWN]:
        yield from paragraph(item, "  ")
    if len(items) > SHOWN:
        yield f"  And {len(items) - SHOWN:,} more, in the JSON and the report."


def _signal(audit: RulesAudit, signal: SignalAudit) -> dict[str, Any]:
    series = signal.series
    return {
        "signal": signal.signal,
        "labels": signal.labels,
        "alerts": list(signal.backtest),
        "interval": _seconds(series.interval),
        "evaluation_intervals": [_seconds(each) for each in series.evaluation_intervals],
        "counter": series.is_counter,
        "starts": signal.starts,
        "every_start": audit.settings.starts is None,
        "faults": sorted(faults_of(series, audit.settings)) if audit.gate else [],
        "backtest": {name: each._asdict() for name, each in signal.backtest.items()},
        "findings": [_finding(finding, series.interval) for finding in signal.findings],
        "assumptions": wording.assumptions(audit, signal),
    }


def _finding(finding: Finding, interval: int) -> dict[str, Any]:
    lead = finding.lead
    return {
        "attacker": finding.attacker,
        "target": finding.target,
        "hold": _seconds(finding.hold * interval),
        "start": _time(finding.start).isoformat().replace("+00:00", "Z"),
        "values": [end if math.isfinite(end) else None for end in (finding.low, finding.high)],
        "lead": {
            "floor": lead.floor,
            "attack": lead.attack,
            "unreachable": lead.unreachable,
            "replayed": lead.attack is not None,
            "capped": lead.capped,
            "method": lead.method,
            "single": lead.single,
        },
        "shortcut": finding.shortcut and finding.shortcut._asdict(),
        "strategy": finding.strategy,
    }


def _seconds(milliseconds: int) -> float:
    return milliseconds / 1000 if milliseconds % 1000 else milliseconds // 1000


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
