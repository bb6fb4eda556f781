"""What an audit found about one target under one policy."""

from dataclasses import dataclass, field
from typing import Any

from poisonbound.attacks.replay import Plan
from poisonbound.terms.arrays import Vector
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
