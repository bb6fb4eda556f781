"""What an audit found in all. Renderers read these values, and nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from poisonbound.core.chart_data import ChartData
from poisonbound.core.choice import Choice
from poisonbound.core.errors import InputError
from poisonbound.core.findings import Cost, Finding, Seconds, Target
from poisonbound.core.option_names import as_flags
from poisonbound.core.shown import Shown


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
    action
        What the options mean, for a user who applies them to a detector of their own.
    """

    options: tuple[str, ...]
    effect: str
    false_alarms: float | None
    locked_out: tuple[str, ...] = ()
    action: str = ""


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
    meaning: str


@dataclass(frozen=True, eq=False)
class WeakSpot:
    """Where a gate failed, if that is not the cost of a finding.

    Attributes
    ----------
    changes
        The values of unstated options under which it failed.
    attack
        The target and the attack that failed it. None if a floor did; an export then attacks the
        target that has that floor.
    """

    policy: str
    changes: Mapping[str, str]
    attack: tuple[Target, Cost] | None = None

    @property
    def name(self) -> str:
        """The policy, followed by the options that describe that detector."""
        options = (f"‹{name}={value}›" for name, value in self.changes.items())
        return as_flags(" ".join([self.policy, *options]))


class ExportFrom(Choice):
    """The state from which exported attacks start."""

    WEAKEST = "weakest"
    LAST_WINDOW = "last-window"


@dataclass(frozen=True)
class Gate:
    """Whether the gate passed, and why not. In `marked`, options are still written as ‹name›.

    Attributes
    ----------
    left_out
        Under ``detected_only``, the targets that were not judged because they need no poison.
    by_search
        Whether it demands that no short attack be found, which proves nothing.
    """

    marked: tuple[str, ...]
    left_out: Tally | None = None
    by_search: bool = False
    weak_spots: tuple[WeakSpot, ...] = field(default=(), repr=False, compare=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What passing does not show. Options are written as in `marked`."""
        notes = ["‹min_attack› proves nothing: an attack that was not found may be cheaper."]
        notes *= self.by_search
        if self.left_out:
            notes.append(
                f"‹detected_only› left {self.left_out.count:,} of {self.left_out.of:,} targets out "
                "of the gate, because they are accepted with no poison."
            )
        return tuple(notes)

    @property
    def failures(self) -> tuple[str, ...]:
        """Each reason for which it failed, as in the JSON document."""
        return tuple(map(as_flags, self.marked))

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


class Description(Protocol):
    """A detector as its family describes it. ``str`` gives it in words."""

    @property
    def heading(self) -> str:
        """What the summary calls it."""

    @property
    def key(self) -> str:
        """The name of its entry in the JSON document."""

    def document(self) -> dict[str, Any]:
        """That entry."""


class AuditInputs(Protocol):
    """The traffic and the options of an audit, from which its charts and exports are made."""

    def chart_data(self, finding: Finding) -> ChartData | None:
        """The numbers behind the report's charts of one finding."""

    def export_attack(self, audit: "Audit", path: object, start: ExportFrom) -> None:
        """Write the replayed attacks as records that could be sent."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Shown):
    """The whole answer. `gate` is None if nothing was demanded.

    Attributes
    ----------
    descriptions
        The audited detector, and then any that is shown for comparison.
    findings
        The audited detector's, weakest first, and then those for comparison.
    source
        What the report calls the data.
    """

    input: Input
    descriptions: tuple[Description, ...]
    false_alarms: dict[str, FalseAlarms]
    already_accepted: AlreadyAccepted
    findings: tuple[Finding, ...]
    advice: tuple[Advice, ...]
    gate: Gate | None
    alternatives: tuple[Alternative, ...] = ()
    made_from: AuditInputs | None = field(default=None, repr=False)
    source: str = "your data"
    read_from: tuple[Path, ...] = ()
    in_full: bool = False
    view = "audit:AuditView"

    def export_attack(self, path: str | PathLike[str], *, export_from: str = "weakest") -> None:
        """Write the attacks that the verdict and the gate are about to a CSV file.

        With ``export_from="last-window"``, write each finding's attack from the last window.
        """
        if self.made_from is None:
            raise InputError("a fleet keeps no group's attacks; call the fleet's export_attack")
        self.made_from.export_attack(self, path, ExportFrom.named(export_from, "‹export_from›"))

    def details(self) -> "Audit":
        """The same audit, printing every finding and assumption in place of a summary."""
        return replace(self, in_full=True)

    @property
    def detected(self) -> list[Finding]:
        """The audited findings whose target is rejected at the end of the file."""
        return [each for each in self.findings if not each.compared and each.points.floor != 0]

    @property
    def headline(self) -> Finding | None:
        """Of those, the one with the cheapest attack. None if no target is within reach."""
        reachable = [x for x in self.detected if not x.cost.unreachable or x.cost.deadline]
        attacked = [each for each in reachable if each.cost.attack is not None]
        return min(attacked or reachable[:1], key=lambda x: x.cost.attack or 0, default=None)

    @property
    def detector(self) -> Any:
        """The detector that the floors are about. Beside a probed one, it is the hardened one."""
        return self.descriptions[-1]

    @property
    def probed(self) -> Any:
        """The probed detector and its loop, or None."""
        return next((each for each in self.descriptions if each.key == "probed"), None)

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
