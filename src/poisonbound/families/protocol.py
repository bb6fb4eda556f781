"""What an audit asks of a family of detectors. A method with a body is an optional extra."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.chart_data import ChartData
from poisonbound.core.claim import Basis, Claim, Side
from poisonbound.core.findings import Finding, Start, Target
from poisonbound.core.results import Advice, Description, FalseAlarms
from poisonbound.core.threat import Rounds
from poisonbound.core.trace import Trace
from poisonbound.families.detectors import Auditable
from poisonbound.families.request import Progress, Request
from poisonbound.features.traffic import Traffic

UNPROVED = 0.5
"""Stands for a floor that no theorem gives: weaker than any state that needs poison."""


def share_from_floor(floor: float, horizon: int, reason: str) -> Claim:
    """Any share is safe if no attack fits within the horizon. Otherwise, `reason` says why not."""
    if floor > horizon:
        return Claim(1.0, Side.AT_LEAST, Basis.PROVED, "the floor exceeds the horizon")
    return Claim(None, Side.AT_LEAST, Basis.PROVED, reason=reason)


class WeakestState(NamedTuple):
    """The least floor over all the states of a detector, and the state that has it.

    Attributes
    ----------
    floor
        0 if a target is accepted with no poison, infinite if all are unreachable, or `UNPROVED`.
    end, window
        The place among the normal rows of the last row that it has seen, and the rows it holds.
    start
        How to bring a detector into that state.
    by_row
        The least floor among the states that end at each normal row; NaN where none does.
    """

    floor: float
    end: int
    window: int
    start: Start
    by_row: Vector
    detector: Callable[[], Auditable]

    @property
    def running(self) -> bool:
        """Whether it is a state of the running detector, and not a fresh fit."""
        return self.start.run_to_row is not None


class Unstated(NamedTuple):
    """An option that the user left out: the value assumed, and what each other value means."""

    assumed: str
    others: Mapping[str, str]


class Subject(ABC):
    """One detector under audit, fitted on the traffic. Nothing that is asked of it changes it.

    Attributes
    ----------
    has_history
        Whether attacks may start from every state in the file, and not only from the last one.
    no_floor
        What a failed gate says where no theorem applies.
    to_cover
        The remedy where the search for attacks ends before a gate's threshold.
    """

    traffic: Traffic
    has_history: bool = False
    no_floor: ClassVar[str]
    to_cover: ClassVar[str] = "put the target out of reach with a ‹drift_budget›"

    @property
    @abstractmethod
    def name(self) -> str:
        """What findings call it."""

    @property
    @abstractmethod
    def window(self) -> int:
        """The number of normal rows that it starts from."""

    @property
    @abstractmethod
    def current(self) -> Auditable:
        """The detector at the end of the file."""

    @abstractmethod
    def targets(self) -> list[Target]:
        """The targets that get a finding."""

    @abstractmethod
    def accepted(self, *, running: bool) -> Flags:
        """Which target records some fresh fit accepts or, with `running`, any state at all."""

    @abstractmethod
    def weakest_state(
        self, targets: Matrix, rounds: Rounds, *, silent: bool = False
    ) -> WeakestState:
        """For any number of rounds. With `silent`, against an attack that raises no alarm."""

    @abstractmethod
    def false_alarms(self) -> FalseAlarms:
        """How it does on the normal rows, with no attacker."""

    @property
    def meaning(self) -> str:
        """Its name in plain words."""
        return ""

    @property
    def current_start(self) -> Start:
        """How to bring a detector into the `current` state."""
        rows = self.traffic.normal_rows
        return Start.fitted(rows, len(rows) - 1, self.window)

    def unstated(self) -> Mapping[str, Unstated]:
        """The options that the user left out, in which their detector may differ."""
        return {}

    def changed(self, changes: Mapping[str, str]) -> "Subject | None":
        """The detector with other values of `unstated` options, if those make another one."""
        return None

    @property
    def is_too_large(self) -> bool:
        """Whether this alternative needs too much memory. It is not shown, and fails a gate."""
        return False

    def thorough(self) -> Self:
        """The same detector in every state, as a gate needs it. Too long a history is refused."""
        return self

    def searched(self, trace: Trace) -> int:
        """The length up to which the search that gave this run tried attacks."""
        return trace.poison

    def blind_spots(self) -> Sequence[str]:
        """Reasons for which no gate on floors can pass."""
        return ()


class Family(ABC):
    """The detectors of one kind that the user described, fitted on their traffic.

    Attributes
    ----------
    beside
        Detectors that are shown for comparison. They get findings, but the gate ignores them.
    """

    name: ClassVar[str]
    subjects: Sequence[Subject]
    beside: "Family | None" = None

    @abstractmethod
    def describe(self) -> Description:
        """The detector that the audit takes the user's to be."""

    def notes(self) -> tuple[str, ...]:
        """What the audit sampled or left out."""
        return ()

    def detailed(self, findings: list[Finding], progress: Progress) -> list[Finding]:
        """The findings with whatever else the family can tell, such as the share of the traffic."""
        return findings

    def remedies(self, measured: list[FalseAlarms]) -> tuple[Advice, ...]:
        """Options that stop the attacks, given each subject's false alarms as it stands."""
        return ()

    def safe_share(self, subject: Subject, targets: Matrix, floor: float) -> Claim:
        """The share of the traffic that is safe for these targets, whose least floor is given."""
        return Claim(None, Side.AT_LEAST, Basis.PROVED, reason=subject.no_floor)

    def chart_data(self, finding: Finding) -> ChartData | None:
        """The numbers behind the report's charts of this finding."""
        return None


class Options(Protocol):
    """A family's options: a frozen value, validated once."""

    def fit(self, traffic: Traffic, request: Request, progress: Progress) -> Family:
        """Fit the detectors that they describe."""
