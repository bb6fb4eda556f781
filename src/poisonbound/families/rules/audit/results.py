"""What an audit finds about one series. Leads count samples, and times are in milliseconds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from poisonbound.core.arrays import Vector
from poisonbound.families.rules.question import Fault


class Skipped(NamedTuple):
    """An alert that was not audited, on one `series` or at all. If `required`, a gate fails."""

    alert: str
    reason: str
    required: bool
    series: str | None = None


class Firings(NamedTuple):
    """The evaluations at which an alert would have been firing, and how often it began to.

    `warming_up` counts those among `firing` at which its windows were still filling, and
    `evaluations` counts all, firing or not.
    """

    firing: int
    episodes: int
    warming_up: int
    evaluations: int


@dataclass(frozen=True, eq=False)
class Lead:
    """How many samples must come before the hold, from the weakest of the starts covered.

    Attributes
    ----------
    floor
        No attacker needs fewer, from any of those starts. It is None if `unreachable`.
    attack
        The shortest attack found, which was replayed. None proves nothing.
    unreachable
        Whether it is proved that no lead is long enough.
    capped
        Whether the proof stopped at a limit on its length or work, so that more may be true.
    method
        How the floor was proved.
    longest
        The longest lead that was looked for.
    single
        The lowest floor of the starts that were tried one by one. It may lie above `floor`.
    blocked
        Whether an alert fires from every start, whatever is sent. The floor is then 0.
    """

    floor: int | None
    attack: int | None
    unreachable: bool
    capped: bool
    method: str
    longest: int
    single: int | None
    blocked: bool = False

    @property
    def is_beyond_search(self) -> bool:
        """Whether the floor rules out the leads that were looked for."""
        return self.attack is None and (self.floor is None or self.floor >= self.longest)


class Shortcut(NamedTuple):
    """With these `faults`, only a lead of `floor` is proved, and the gate asks for more."""

    faults: tuple[Fault, ...]
    floor: int


@dataclass(frozen=True, eq=False)
class Finding:
    """One attacker against one target.

    Attributes
    ----------
    hold
        The samples at the target.
    start
        Where the attack begins, or, without one, where the floor is lowest.
    low, high
        The values that this attacker may send.
    values
        The attack's samples up to the end of its hold. A counter's are its running total.
    strategy
        What the attack does, in words that follow "the attacker".
    shortcut
        Why the gate fails although `lead` meets it, if it does.
    """

    attacker: str
    target: float
    hold: int
    start: int
    low: float
    high: float
    lead: Lead
    values: Vector | None = field(default=None, repr=False)
    strategy: str | None = None
    shortcut: Shortcut | None = None

    @property
    def gated_floor(self) -> int | None:
        """The floor that the gate judges."""
        return self.shortcut.floor if self.shortcut else self.lead.floor


@dataclass(frozen=True, eq=False)
class Outcome:
    """The backtest of each alert on a series, and a finding for each target and attacker."""

    backtest: dict[str, Firings]
    findings: tuple[Finding, ...]
    starts: int
    doubts: tuple[str, ...]
