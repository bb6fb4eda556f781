"""The options that only ``audit`` has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from poisonbound.cli.arguments import Files, Records, Signed
from poisonbound.core.threat import Threat
from poisonbound.families.request import Thresholds


@Parameter(name="*", group=Group("The threat"))
@dataclass(frozen=True, kw_only=True)
class ThreatOptions:
    """What the attacker wants.

    Parameters
    ----------
    targets
        A table of records to get accepted, in place of the labelled ones. Repeatable.
    target
        One such record: its feature values in order, joined by commas. Repeatable.
    rounds
        At most this many retrainings, with any batch in each. Default: one for each record.
    horizon
        The arrivals over which the traffic share is judged. Default: 100 windows.
    risk
        The chance of a breach that the proved share allows.
    """

    targets: Files = ()
    target: Records = ()
    rounds: Signed = None
    horizon: Signed = None
    risk: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0.01"

    def threat(self) -> Threat:
        """The limits that hold for every target, checked."""
        limits: dict[str, Any] = {"rounds": self.rounds, "horizon": self.horizon, "risk": self.risk}
        return Threat(None, **limits)


@Parameter(name="*", group=Group("The gate (exit status 1 if it fails)"))
@dataclass(frozen=True, kw_only=True)
class GateOptions:
    """What must hold for every target and policy.

    Parameters
    ----------
    min_points
        The least proved floor, in records.
    min_share
        The least proved share of the traffic.
    max_false_alarms
        The highest share of normal rows that may raise an alarm.
    """

    min_points: Signed = None
    min_share: Signed = None
    max_false_alarms: Signed = None

    def thresholds(self) -> Thresholds:
        """These options, checked."""
        return Thresholds.checked(self.min_points, self.min_share, self.max_false_alarms)


@Parameter(name="*", group=Group("Fleets"))
@dataclass(frozen=True, kw_only=True)
class FleetOptions:
    """How a table is cut into groups, and where they are audited.

    Parameters
    ----------
    by
        A column such as the host. Each of its values gets its own detector and audit.
    jobs
        Audit the groups on this many processes.
    scheduler
        Audit the groups on the Dask cluster whose scheduler has this address.
    """

    by: str | None = None
    jobs: Signed = None
    scheduler: str | None = None


@Parameter(name="*", group=Group("Output"))
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """Where the answer goes.

    Parameters
    ----------
    json
        Print one JSON document.
    details
        Print every finding, the traffic share and all assumptions.
    report
        Write a report with charts to this HTML file.
    export_attack
        Write the replayed attacks to this CSV file.
    quick
        Leave out the traffic share and the advice.
    """

    json: bool = False
    details: bool = False
    report: Path | None = None
    export_attack: Path | None = None
    quick: bool = False
