"""The refitted detectors as a family: one subject for each way of retraining."""

from dataclasses import dataclass, replace

from poisonbound.core.arrays import Matrix
from poisonbound.core.chart_data import ChartData
from poisonbound.core.claim import Claim
from poisonbound.core.findings import Finding, Share
from poisonbound.core.results import Advice, Description, FalseAlarms
from poisonbound.families.protocol import Family, Subject, share_from_floor
from poisonbound.families.refitted.audit.advice import advise
from poisonbound.families.refitted.audit.subject import RefittedSubject
from poisonbound.families.request import Progress, Request

NO_SHARE = "no theorem gives a share for refitted scales"
SINGULAR = (
    "The covariance is singular (in {}): a column is constant, follows from others as one-hot "
    "columns do, or is in far smaller units. Like EmpiricalCovariance, the detector then ignores "
    "a direction, and no floor above 1 holds. Leave such columns out with ‹ignore›, or rescale "
    "them."
)
NAMES_SHOWN = 6


@dataclass(frozen=True, eq=False)
class RefittedFamily(Family):
    """Detectors that accept what lies within a radius of their mean, in scales that they refit."""

    subjects: list[RefittedSubject]
    request: Request
    description: Description
    name = "refitted"

    def describe(self) -> Description:
        return self.description

    def notes(self) -> tuple[str, ...]:
        rows = len(self.subjects[0].traffic.normal)
        tested = [x.tested_rows for x in self.subjects if x.count + x.tested_rows < rows]
        last_only = [x.name for x in self.subjects if not x.has_history and x.count < rows]
        ignored = list(dict.fromkeys(name for x in self.subjects for name in x.ignored_columns()))
        notes = {
            "With refitted scales, false alarms are measured on the start of a long file: at "
            f"least {min(tested, default=0):,} rows.": tested,
            f"Only the last window is audited for {', '.join(last_only)}, as the file is long. An "
            "earlier state may be weaker; a gate covers them all.": last_only,
            SINGULAR.format(", ".join(ignored[:NAMES_SHOWN])): ignored,
        }
        return tuple(note for note, holds in notes.items() if holds)

    def detailed(self, findings: list[Finding], progress: Progress) -> list[Finding]:
        return findings if self.request.quick else [self._with_share(each) for each in findings]

    def remedies(self, measured: list[FalseAlarms]) -> tuple[Advice, ...]:
        return tuple(advise(self.subjects))

    def safe_share(self, subject: Subject, targets: Matrix, floor: float) -> Claim:
        return share_from_floor(floor, self.request.threat.horizon_for(subject.window), NO_SHARE)

    def chart_data(self, finding: Finding) -> ChartData:
        costs = finding.cost, finding.silent_cost
        return ChartData((), *(x.trace.path if x and x.trace else None for x in costs))

    def _with_share(self, finding: Finding) -> Finding:
        subject, cost = next(x for x in self.subjects if x.name == finding.policy), finding.cost
        floor = float("inf") if cost.unreachable else cost.floor or 0
        safe = self.safe_share(subject, finding.target.vector[None], floor)
        no_attack = "proved impossible" if safe.value else "not simulated for refitted scales"
        horizon, risk = self.request.threat.horizon_for(subject.window), self.request.threat.risk
        return replace(
            finding, share=Share(safe.value, None, horizon, risk, (), safe.reason, no_attack)
        )
