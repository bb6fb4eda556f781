"""The result of ``rules.audit``, and its gate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import polars as pl

from poisonbound.auditing.exporting import write_attacks
from poisonbound.families.rules.audit.exporting import attack_cases, attack_table
from poisonbound.families.rules.audit.results import Finding, Firings, Skipped
from poisonbound.families.rules.audit.series import ANY, Series
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.audit.shortfalls import shortfall
from poisonbound.families.rules.groups import Group
from poisonbound.families.rules.promql.labels import NAME
from poisonbound.families.rules.promtool.writing import rules_path, write_test
from poisonbound.files.writing import refuse_overwrite
from poisonbound.rules.reviewable import Reviewable

MOST_TESTED = 20
"""The series whose attacks go into an exported test."""


@dataclass(frozen=True, eq=False)
class SignalAudit:
    """One series: each alert's `backtest`, and `findings` from the weakest of so many `starts`."""

    series: Series
    backtest: dict[str, Firings]
    findings: tuple[Finding, ...]
    starts: int

    @property
    def signal(self) -> str:
        """The metric's name, or the expression that the alerts learn from."""
        signal = self.series.signal
        return signal.subject if signal.is_expression else dict(self.series.labels).get(NAME, "")

    @property
    def labels(self) -> dict[str, str]:
        """The labels that tell it from the signal's other series."""
        return {name: value for name, value in self.series.labels if name != NAME}

    @property
    def weakest(self) -> Finding:
        """The finding of attacker ``any`` with the lowest floor."""
        judged = (each for each in self.findings if each.attacker == ANY)
        return min(judged, key=self.rank)

    def rank(self, finding: Finding) -> tuple[float, ...]:
        """The weaker a finding, the lower."""
        return self.gated_time(finding), *self.times(finding)

    def gated_time(self, finding: Finding) -> float:
        """The floor that the gate judges, in milliseconds."""
        floor = finding.gated_floor
        return math.inf if floor is None else floor * self.series.interval

    def times(self, finding: Finding) -> tuple[float, float]:
        """A finding's floor and attack in milliseconds, each infinite if there is none."""
        floor, attack = (
            math.inf if lead is None else lead * self.series.interval
            for lead in (finding.lead.floor, finding.lead.attack)
        )
        return floor, attack


class Gate(NamedTuple):
    """Whether every lead is proved to be at least `min_lead`, and if not, why."""

    passed: bool
    failures: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class RulesAudit(Reviewable):
    """An audit of alert rules. Leads count samples, and times are milliseconds.

    Attributes
    ----------
    signals
        The audited series, weakest first.
    skipped
        The alerts that were not audited, each with its reason.
    doubts
        The ways in which the data may not be what the rules really see. Each fails a gate.
    groups
        The rules as they were evaluated.
    young
        The series that ``allow_young`` let through. Less or nothing is proved about them.
    read_from
        The input files, which no output may replace.
    """

    view = "rules.audit:AuditView"
    marks = "audit_marks:audit_marks"

    signals: tuple[SignalAudit, ...]
    skipped: tuple[Skipped, ...]
    doubts: tuple[str, ...]
    notes: tuple[str, ...]
    settings: Settings
    version: int
    groups: tuple[Group, ...]
    young: tuple[Series, ...] = ()
    read_from: tuple[Path, ...] = ()

    @property
    def gate(self) -> Gate | None:
        """The verdict on `min_lead`, or None if that was not given."""
        if self.settings.min_lead is None:
            return None
        failures = tuple(self._failures())
        return Gate(not failures, failures)

    def is_short(self, signal: SignalAudit, finding: Finding) -> bool:
        """Whether this finding fails the gate."""
        return finding.attacker == ANY and signal.gated_time(finding) < (
            self.settings.min_lead or 0
        )

    def attacks(self) -> pl.DataFrame:
        """Every attack's samples, in the columns signal, attacker, target, time and value."""
        return attack_table((x.series, finding) for x in self.signals for finding in x.findings)

    def export_attack(self, path: str | PathLike[str]) -> None:
        """Write `attacks` to a CSV file, at full precision."""
        table = self.attacks()
        text = table["time"].dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
        write_attacks(path, [table.with_columns(text)], self.read_from)

    def export_test(self, path: str | PathLike[str]) -> list[str]:
        """Write a ``promtool test rules`` file that shows the attacks, with its rules beside it.

        Returns notes on what was left out, and on what promtool does differently.
        """
        beaten = [x for x in self.signals if any(f.values is not None for f in x.findings)]
        if not beaten:
            return [f"No attack was found, so {path} was not written."]
        refuse_overwrite([Path(path), rules_path(Path(path))], self.read_from)
        cases = attack_cases((x.series, each) for x in beaten[:MOST_TESTED] for each in x.findings)
        notes = write_test(Path(path), self.groups, list(cases), self.version)
        cut = [f"The test covers the {MOST_TESTED} weakest series."] * (len(beaten) > MOST_TESTED)
        return [*cut, *(f"{note}." for note in notes)]

    def _failures(self) -> Iterator[str]:
        for signal in self.signals:
            for finding in signal.findings:
                if self.is_short(signal, finding):
                    yield shortfall(signal.series, finding, self.settings)
        for each in self.skipped:
            if each.required:
                yield f"{each.alert} was not audited: {each.reason}."
        yield from self.doubts
