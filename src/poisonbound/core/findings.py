"""What an audit found about one target under one policy."""

from dataclasses import dataclass, field
from typing import Any

from poisonbound.core.arrays import Counts, Vector
from poisonbound.core.trace import Attack, Trace


@dataclass(frozen=True, eq=False)
class Target:
    """A record to get accepted. A generic one has neither `row` nor `record`.

    Attributes
    ----------
    row
        Its data row, from 1, in the file or in the given targets.
    record
        Its value in each feature column.
    values
        The same, with the columns in which it is most unusual first. Reports name it by these.
    """

    label: str | None
    row: int | None
    record: dict[str, Any] | None
    vector: Vector = field(repr=False)
    values: tuple[tuple[str, Any], ...] = field(default=(), repr=False)
    group: str = field(default="", repr=False)
    """Targets that stand for the same label or row share this, whichever detector chose them."""


@dataclass(frozen=True)
class Start:
    """The state from which an attack starts. Rows are data rows, from 1.

    Attributes
    ----------
    fit_from_row, fit_to_row
        The detector is fitted on the normal rows from the one to the other, in the audit's order.
    run_to_row, run_batch, run_seed
        It then tests and learns the normal rows up to this one, retraining after each batch of so
        many, and evicting with this seed. All are None if the attack starts from the fit.
    """

    fit_from_row: int
    fit_to_row: int
    run_to_row: int | None = None
    run_batch: int | None = None
    run_seed: int | None = None

    @staticmethod
    def fitted(rows: Counts, end: int, window: int) -> "Start":
        """A fresh fit on the `window` normal `rows` up to the place `end`."""
        return Start(int(rows[end + 1 - window]), int(rows[end]))

    @staticmethod
    def running(rows: Counts, end: int, window: int, batch: int, seed: int | None) -> "Start":
        """The detector that is fitted on the first `window` normal `rows`, and run up to `end`."""
        return Start(int(rows[0]), int(rows[window - 1]), int(rows[end]), batch, seed)


@dataclass(frozen=True, eq=False)
class Cost:
    """Both sides of the number of records needed.

    Attributes
    ----------
    floor, unreachable, deadline, theorem, reason, assumptions, expected
        As in `Certificate`.
    attack
        The length of the cheapest attack; None where none was found, which does not mean safe.
    replayed
        Whether the detector was run through that attack. If not, its length is from a formula.
    replayed_by
        ``reference`` for the plain detector that shares no code with the search, or ``fast`` where
        that one would take too long.
    not_replayed
        Why no attack was replayed to the end.
    trace, plan
        The cheapest run, or the one that got farthest, and the means to run it again.
    start
        In an audit, the state that the attack starts from.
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
    deadline: int | None = None
    trace: Trace | None = field(default=None, repr=False)
    plan: Attack | None = field(default=None, repr=False)
    replayed_by: str | None = None
    start: Start | None = None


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
    """The cost from the weakest state in the file, for any number of rounds.

    The states are a fresh fit on each window, and each state of the running detector.

    Attributes
    ----------
    cost
        The least floor over all states, and the attack that was replayed from the weakest.
    silent
        The same for an attack that raises no alarm, where alarming records are learned too.
    median
        The median floor. None where no theorem applies, or where the target is unreachable.
    row, time
        The last data row that the weakest state has seen, and its time in seconds since 1970.
    running, window
        Whether that is a state of the running detector, and the rows in its window.
    seconds
        The floor and the attack as time.
    times, floors
        A course to draw: the least floor in each of a few hundred stretches of the file. Without
        a time column, `times` counts the normal rows.
    """

    cost: Cost
    silent: Cost | None
    median: int | None
    row: int
    time: float | None
    running: bool
    window: int
    seconds: Seconds
    times: Vector = field(repr=False)
    floors: Vector = field(repr=False)

    @property
    def weakest(self) -> int | None:
        """The least floor. None where no theorem applies, or the target is `unreachable`."""
        return self.cost.floor

    @property
    def unreachable(self) -> bool:
        """Whether the target is out of reach from every state."""
        return self.cost.unreachable

    @property
    def attack(self) -> int | None:
        """The length of the attack from the weakest state, if one was found."""
        return self.cost.attack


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
    """The cost of one target against one detector.

    Attributes
    ----------
    policy, family
        The detector's way of retraining, or a probed one's name; and its kind.
    gap
        The target's distance in radii, less 1, where the detector has a radius. For a probed
        detector it is that of the hardened one beside it.
    compared
        Whether this detector is only shown for comparison with the user's.
    """

    policy: str
    target: Target
    gap: float | None
    points: Cost
    points_silent: Cost | None = None
    share: Share | None = None
    seconds: Seconds | None = None
    history: History | None = None
    probed: Probed | None = None
    family: str = "sphere"
    compared: bool = False
    policy_meaning: str = ""

    @property
    def cost(self) -> Cost:
        """The cost from the weakest state that was audited."""
        return self.history.cost if self.history else self.points

    @property
    def cost_seconds(self) -> Seconds:
        """That cost as time, where the rows have times."""
        return self.history.seconds if self.history else self.seconds or Seconds(None, None)

    @property
    def silent_cost(self) -> Cost | None:
        """The same for an attack that raises no alarm, where alarming records are learned too."""
        return self.history.silent if self.history else self.points_silent

    @property
    def weakness(self) -> tuple[float, float]:
        """A key that sorts the weakest first, and a missing floor by its attack."""
        counts = [self.cost.floor, self.cost.attack, self.points.floor, self.points.attack]
        unknown = float("inf") if self.cost.unreachable else 1e300
        return min((count for count in counts if count is not None), default=unknown), self.gap or 0
