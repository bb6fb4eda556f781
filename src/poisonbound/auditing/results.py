"""What an audit found. Renderers read these values, and nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from poisonbound.attacks.replay import Plan
from poisonbound.terms.arrays import Vector
from poisonbound.terms.choices import Policy
from poisonbound.terms.retraining import Retraining
from poisonbound.terms.trace import Trace


@dataclass(frozen=True, eq=False)
class Target:
    """A record to get accepted. A generic one has neither `row` nor `record`.

    Attributes
    ----------
    row
        Its data row, from 1, in the file or in the given targets.
    record
        Its value in each feature column.
    """

    label: str | None
    row: int | None
    record: dict[str, Any] | None
    vector: Vector = field(repr=False)


@dataclass(frozen=True, eq=False)
class Cost:
    """Both sides of the number of records needed.

    Attributes
    ----------
    floor, unreachable, theorem, reason, assumptions, expected
        As in `Certificate`.
    attack
        The length of the cheapest attack; None where none was found, which does not mean safe.
    replayed
        Whether the detector was run through that attack. If not, its length is from a formula.
    not_replayed
        Why no attack was replayed to the end.
    trace, plan
        The cheapest run, or the one that got farthest, and the means to run it again.
    """

    floor: int | None
    attack: int | None
    unreachable: bool = False
    replayed: bool = False
    theorem: str | None = None
    reason: str | None = None
    assumptions: tuple[str, ...] = ()
    expected: int | None = None
    not_replayed: str | None = None
    trace: Trace | None = field(default=None, repr=False)
    plan: Plan | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Share:
    """Both sides of the share of the traffic that an attacker must own.

    Attributes
    ----------
    floor
        At this share a breach within `horizon` arrivals is proved no likelier than `risk`.
        None where nothing is proved, and `reason` says why.
    attack
        The least share at which a simulated attack won half of its runs.
        None where there is none, and `no_attack` says why.
    """

    floor: float | None
    attack: float | None
    horizon: int
    risk: float
    assumptions: tuple[str, ...] = ()
    reason: str | None = None
    no_attack: str | None = None


@dataclass(frozen=True)
class Seconds:
    """A cost as time, if records arrive at the traffic's usual pace."""

    floor: float | None
    attack: float | None


@dataclass(frozen=True, eq=False)
class History:
    """The floors, in records, had the attack begun at earlier windows.

    Attributes
    ----------
    median, weakest
        None where no theorem applies, or where the target is unreachable from those windows.
    unreachable
        Whether it is so from every window.
    row, time
        The last data row of the weakest window, and its time in seconds since 1970.
    attack
        The length of the attack that was replayed from the weakest window, if one was found.
    seconds
        `weakest` and `attack` as time.
    times, floors
        A course to draw: the least floor in each of a few hundred stretches of time.
    """

    median: int | None
    weakest: int | None
    unreachable: bool
    row: int
    time: float
    attack: int | None
    seconds: Seconds
    times: Vector = field(repr=False)
    floors: Vector = field(repr=False)


@dataclass(frozen=True, eq=False)
class Probed:
    """What probing adds to a finding.

    Attributes
    ----------
    share, arrivals, false_alarms
        The cheapest attack's share of the traffic, its length with the normal records among it,
        and the share of normal rows rejected at the breach. None where there is no attack.
    control_arrivals, control_accepted_after
        The length of the run with no poison, and when it first accepted the target, if it did.
    hardened
        The cost of the same target against the hardened detector.
    course
        After each retraining, the hostile records sent and the share of the way that they covered.
    """

    share: float | None
    arrivals: int | None
    false_alarms: float | None
    control_arrivals: int
    control_accepted_after: int | None
    hardened: Cost
    course: tuple[tuple[int, float], ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Finding:
    """The cost of one target under one policy. `gap` is its distance in radii, less 1.

    A probed detector's name stands as its `policy`, and its `gap` is the hardened detector's.
    """

    policy: str
    target: Target
    gap: float
    points: Cost
    points_silent: Cost | None = None
    share: Share | None = None
    seconds: Seconds | None = None
    history: History | None = None
    probed: Probed | None = None

    @property
    def weakness(self) -> tuple[float, float]:
        """A key that sorts the weakest first, and a missing floor by its attack."""
        points, history = self.points, self.history
        counts = [points.floor, points.attack, history.weakest if history else None]
        unknown = float("inf") if points.unreachable else 1e300
        return min((count for count in counts if count is not None), default=unknown), self.gap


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
    """The targets that some audited policy accepts with no poison."""

    by_label: dict[str, Tally]


@dataclass(frozen=True)
class Advice:
    """Options to add, their effect, and the false alarms of the noisiest policy that they help."""

    options: tuple[str, ...]
    effect: str
    false_alarms: float | None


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
