"""What an audit found in all. Renderers read these values, and nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from poisonbound.core.findings import Cost, Finding, Seconds, Target
from poisonbound.families.sphere.choices import Policy
from poisonbound.families.sphere.retraining import Retraining


@dataclass(frozen=True)
class FalseAlarms:
    """How a detector did on the normal rows in order, with no attacker.

    Attributes
    ----------
    rate
        The share of the `tested` rows that raised an alarm; None if there were too few rows.
    longest_run, run_row
        The most alarms in a row, and the data row at which they began.
    locked_out
        Whether that run is so long that the detector had lost the traffic.
    course
        The rate in each hundredth of the tested rows.
    """

    rate: float | None
    tested: int
    longest_run: int = 0
    run_row: int | None = None
    locked_out: bool = False
    course: tuple[float, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Tally:
    """`count` out of `of`."""

    count: int
    of: int


@dataclass(frozen=True)
class AlreadyAccepted(Tally):
    """The targets that some audited policy accepts with no poison, in any audited state."""

    by_label: dict[str, Tally]


@dataclass(frozen=True)
class Advice:
    """A whole set of options to add, and what they do together.

    Attributes
    ----------
    false_alarms
        The rate of the noisiest audited policy, measured with all the options in place.
    locked_out
        The policies that then lose the normal traffic.
    """

    options: tuple[str, ...]
    effect: str
    false_alarms: float | None
    locked_out: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Alternative:
    """The weakest finding if the detector differs in a choice that was left unstated.

    Attributes
    ----------
    options, settled_by
        The options that describe that detector, and those that rule it out.
    every_state
        Whether `points` is from the weakest state in the file. If not, it is from the last window.
    """

    options: tuple[str, ...]
    settled_by: tuple[str, ...]
    policy: str
    target: Target
    points: Cost
    seconds: Seconds
    every_state: bool


@dataclass(frozen=True)
class Gate:
    """Each reason for which the gate failed."""

    failures: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether everything that was demanded is proved or measured."""
        return not self.failures


@dataclass(frozen=True)
class Input:
    """What was read. `columns` gives each column's kind, and `interval` the usual seconds a row."""

    rows: int
    normal_rows: int
    target_rows: int
    skipped_rows: int
    columns: dict[str, str]
    interval: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Assumed:
    """The detector that was audited.

    Attributes
    ----------
    retraining, window, radius
        Those of the first audited policy that has a window, or else of ``grow``.
    windows
        The rows that each policy starts from.
    band
        The values that it accepts, where there is a single feature.
    bandwidth
        The width of an ``rbf`` kernel, in scaled columns.
    """

    retraining: Retraining
    geometry: str
    window: int
    radius: float
    windows: dict[Policy, int]
    rounds: int | None
    band: tuple[float, float] | None
    bandwidth: float | None = None


@dataclass(frozen=True)
class ProbedDetector:
    """Someone else's detector, and the loop that it was probed in.

    Attributes
    ----------
    streams, sees_alarms
        Whether it learns record by record, and whether rejected records reach it.
    false_alarms
        The share of training scores above its threshold; None if the threshold is its own.
    shares, most_arrivals
        The shares of the traffic that were tried, and the step budget of each run.
    """

    name: str
    settings: str
    streams: bool
    scaled: bool
    window: int
    retrain_every: int
    false_alarms: float | None
    sees_alarms: bool
    shares: tuple[float, ...]
    most_arrivals: int


@dataclass(frozen=True, eq=False)
class Audit:
    """The whole answer. `findings` come weakest first; `gate` is None if nothing was demanded.

    Where a detector was `probed`, its findings lead, `already_accepted` and `gate` are about it,
    and `detector` is the hardened one.
    """

    input: Input
    detector: Assumed
    false_alarms: dict[str, FalseAlarms]
    already_accepted: AlreadyAccepted
    findings: tuple[Finding, ...]
    advice: tuple[Advice, ...]
    gate: Gate | None
    probed: ProbedDetector | None = None
    alternatives: tuple[Alternative, ...] = ()

    @property
    def weakest(self) -> list[Finding]:
        """Each policy's weakest finding."""
        return _first_by_policy(self.findings)

    @property
    def weakest_shares(self) -> list[Finding]:
        """Each policy's weakest finding with a share, leaving out targets that need no poison."""
        return _first_by_policy(x for x in self.findings if x.share and x.points.floor != 0)


def _first_by_policy(findings: Iterable[Finding]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.policy, finding)
    return list(first.values())
