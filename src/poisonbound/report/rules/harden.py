"""Hardened rules in the terminal, as JSON, as a table and as a page."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from poisonbound.families.rules.hardening.goals import RISE
from poisonbound.families.rules.hardening.remedies import number
from poisonbound.families.rules.hardening.trials import Choice, Trial
from poisonbound.report.formatting import plural
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.rules import wording
from poisonbound.report.rules.audit import section
from poisonbound.report.text import Styled
from poisonbound.report.view import View
from poisonbound.rules.hardened import HardenedRules

_FETCHED = (
    "A server does not keep the comments or the files of its rules, so this is one file with all "
    "of them. Load it in place of the old files, or give those as RULES to have them kept."
)
_FRAME: dict[str, Any] = {
    **dict.fromkeys(["signal", "direction", "remedy", "expr"], pl.String),
    **dict.fromkeys(["sustain", "lead"], pl.Float64),
    **dict.fromkeys(["firing", "episodes"], pl.Int64),
    **dict.fromkeys(["unreachable", "chosen"], pl.Boolean),
}


class HardenView(View[HardenedRules]):
    """The answer, the remedies side by side, the diff, and what was assumed."""

    def lines(self) -> Iterator[str]:
        found = self.result
        yield from paragraph(self._headline(), style="good" if found.passed else "bad")
        for detail in self._details():
            yield from paragraph(detail)
        for choice in found.choices:
            yield from ("", *table_lines(_table(choice)))
        if found.diff:
            lines = found.diff.removesuffix("\n").split("\n")
            yield from ("", *(Styled(x, "good") if x.startswith("+") else x for x in lines))
        yield from ("", *assumed(self._assumptions()))
        for title, items in self._sections().items():
            yield from section(title, items, "bad" if title == "Gate failed" else "heading")

    def document(self) -> dict[str, Any]:
        found = self.result
        return {
            "summary": self._headline(),
            "gate": found.gate._asdict(),
            "targets": self._targets(),
            "added": [
                {"alert": x.name, "after": x.anchor.name, "expr": x.expr, "guarantee": x.guarantee}
                for x in found.added * found.passed
            ],
            "remedies": [_row(choice, each) for choice in found.choices for each in choice.trials],
            "diff": found.diff,
            "written": [str(path) for path in found.written],
            "notes": self._sections()["Notes"],
            "before": found.before.to_dict(),
            "after": found.after and found.after.to_dict(),
        }

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.document()["remedies"], schema=_FRAME)

    def page(self) -> str:
        from poisonbound.report.page import templates
        from poisonbound.report.rules.charts import signal_charts

        found = self.result
        weakest = found.before.signals[0]
        return (
            templates()
            .get_template("hardened_rules.html")
            .render(
                source=", ".join(weakest.backtest),
                headline=self._headline(),
                is_good=found.passed,
                details=self._details(),
                tables=[_table(choice) for choice in found.choices],
                diff=found.diff,
                sections={**self._sections(), "Assumed": self._assumptions()},
                charts=list(signal_charts(weakest)),
            )
        )

    def _headline(self) -> str:
        found = self.result
        asked = wording.in_words(found.before.settings.min_lead or 0)
        if short := [choice for choice in found.choices if not choice.chosen]:
            worst = min(short, key=lambda choice: choice.best_lead)
            best = wording.in_words(worst.best_lead)
            return f"No remedy proves a lead of {asked} for {worst.goal.title}; the best is {best}."
        if not found.passed:
            return "No added alert can make these rules pass the gate; the reasons are below."
        if not found.added:
            return f"Nothing to add: every attack is proved to take at least {asked} already."
        episodes = sum(choice.chosen.episodes for choice in found.choices if choice.chosen)
        fired = f"have fired {plural(episodes, 'time')}" if episodes else "never have fired"
        return (
            f"With {plural(len(found.added), 'alert')} added, every attack is proved to take at "
            f"least {asked}. On the history, {'they' if found.added[1:] else 'it'} would {fired}."
        )

    def _details(self) -> list[str]:
        found = self.result
        audits = {"Before": found.before, "After": found.after} if found.choices else {}
        said = [f"{x}: {wording.headline(y.signals[0])}" for x, y in audits.items() if y]
        if (
            found.passed
            and (verdict := wording.passed(found.after or found.before)) != wording.PASSED
        ):
            said.append(verdict)
        if found.written:
            return [*said, f"Wrote {', '.join(map(str, found.written))}."]
        return [*said, "Nothing was written" + ("; give ‹out› for that." if found.passed else ".")]

    def _targets(self) -> list[str]:
        return [number(x.value) + "x" * x.is_relative for x in self.result.before.settings.targets]

    def _assumptions(self) -> list[str]:
        audit = self.result.after or self.result.before
        targets = f"The targets, with those that the margin adds, are {', '.join(self._targets())}."
        return [targets, *wording.assumptions(audit, audit.signals[0])]

    def _sections(self) -> dict[str, list[str]]:
        found = self.result
        audit = found.after or found.before
        return {
            "Skipped": wording.skips(audit),
            "Notes": [*[_FETCHED] * (found.is_fetched and found.passed), *audit.notes],
            "Gate failed": list(found.gate.failures),
        }


def _direction(choice: Choice) -> str:
    return "rise" if choice.goal.side == RISE else "drop"


def _lead(lead: float) -> str:
    return "unreachable" if math.isinf(lead) else wording.span(lead)


def _table(choice: Choice) -> TextTable:
    goal = choice.goal
    rows = [{"remedy": "none", "fires": "", "limit": "", "proved lead": _lead(choice.lead_before)}]
    for trial in choice.trials:
        remedy, limit = trial.remedy, number(trial.remedy.limit)
        if remedy.growth:
            factor = f"{'×' if goal.side == RISE else '÷'}{number(remedy.growth.factor)}"
            limit += f", then {factor} in each {wording.span(remedy.growth.lag)}"
        rows.append(
            {
                "remedy": remedy.kind + " (chosen)" * (trial is choice.chosen),
                "fires": f"after {wording.span(remedy.sustain)}" if remedy.sustain else "at once",
                "limit": limit,
                "proved lead": _lead(trial.lead),
                "added firings": f"{trial.firing:,}",
            }
        )
    fleet = f", on {len(goal.watched):,} series" * (len(goal.watched) > 1)
    title = f"Remedies for a {_direction(choice)} of {goal.title} to {goal.target_text}{fleet}"
    notes = ["Added firings are the evaluations, over the history, at which a new alert fires."]
    return TextTable.of(title, rows, notes, names=3)


def _row(choice: Choice, trial: Trial) -> dict[str, Any]:
    return {
        "signal": choice.goal.title,
        "direction": _direction(choice),
        "remedy": trial.remedy.kind,
        "expr": trial.remedy.expr,
        "sustain": trial.remedy.sustain / 1000,
        "lead": None if math.isinf(trial.lead) else trial.lead / 1000,
        "firing": trial.firing,
        "episodes": trial.episodes,
        "unreachable": math.isinf(trial.lead),
        "chosen": trial is choice.chosen,
    }
