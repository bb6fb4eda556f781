"""The numbers behind the report's charts. A family gives those that suit its detectors."""

from dataclasses import dataclass

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.trace import Path


@dataclass(frozen=True, eq=False)
class CostCurve:
    """One policy's floors and attacks for targets along one line. NaN where there is none."""

    policy: str
    gaps: Vector
    floors: Vector
    attacks: Vector


@dataclass(frozen=True, eq=False)
class BandWalk:
    """One metric, in its own units: its last `values`, then the band after `sent` records."""

    column: str
    values: Vector
    sent: Vector
    lows: Vector
    highs: Vector
    target: float


@dataclass(frozen=True, eq=False)
class PlaneWalk:
    """Rows and spheres in first radii, towards the target and along the widest axis across."""

    rows: Matrix
    centres: Matrix
    radii: Vector
    target: Vector


@dataclass(frozen=True, eq=False)
class ChartData:
    """The course of a finding's attack, and of its silent one. A kernel has only a bare path."""

    curves: tuple[CostCurve, ...]
    walk: BandWalk | PlaneWalk | Path | None
    silent_walk: BandWalk | PlaneWalk | Path | None
