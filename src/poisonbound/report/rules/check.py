"""The problems in a set of rules, and the queries that export their signals."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from poisonbound.families.rules.checks.problems import Problem
from poisonbound.report.formatting import plural
from poisonbound.report.layout import paragraph
from poisonbound.report.text import Styled
from poisonbound.report.view import View
from poisonbound.rules.checking import RulesCheck

if TYPE_CHECKING:
    import polars as pl

SIGNALS_SHOWN = 20


class CheckView(View[RulesCheck]):
    """A count, each problem under its file and line, and then what to export."""

    def lines(self) -> Iterator[str]:
        found = self.result
        count = plural(len(found.problems), "problem") if found.problems else "No problems"
        yield from paragraph(
            f"{count} found. Alerts that compare a metric with its own past: "
            f"{found.learning:,} of {found.alerts:,}.",
            style="bad" if found.problems else "good",
        )
        for problem in found.problems:
            place = f"{problem.file}:{problem.line}" if problem.line else problem.file
            yield from ("", Styled(f"{place}: {problem.alert} ({problem.check})", "heading"))
            yield from paragraph(problem.message, "  ")
        if found.signals:
            yield from ("", *self._exports())

    def document(self) -> dict[str, Any]:
        return {
            "problems": [asdict(problem) for problem in self.result.problems],
            "signals": [
                {"signal": each.subject, "alerts": each.alerts, "queries": each.queries()}
                for each in self.result.signals
            ],
        }

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        schema = {field.name: field.type for field in fields(Problem)}
        return pl.DataFrame(self.result.to_dict()["problems"], schema=schema)  # type: ignore[arg-type]

    def _exports(self) -> Iterator[str]:
        signals = self.result.signals
        yield Styled("To audit them with `rules audit`, export these queries:", "heading")
        for signal in signals[:SIGNALS_SHOWN]:
            yield f"  for {', '.join(signal.alerts)}"
            yield from (f"    {query}" for query in signal.queries())
        if len(signals) > SIGNALS_SHOWN:
            yield f"  and {len(signals) - SIGNALS_SHOWN:,} more, which the JSON document lists"
        query = shlex.quote(signals[0].queries()[0])
        yield Styled(f"  promtool query instant -o json URL {query} > history.json", "quiet")
