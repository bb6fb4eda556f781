"""Everything that a user chooses about a detector."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.arrays import Kernel, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import KERNEL_ROWS, MAX_KERNEL_WINDOW, MAX_WINDOW
from poisonbound.core.numbers import Number, positive, proportion, whole
from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import DEFAULT_SIGMAS, Retraining

DEFAULT_WINDOW = 1000


@dataclass(frozen=True, eq=False)
class SphereOptions:
    """A detector before it has seen data. Build one from users' values with `checked`.

    Attributes
    ----------
    window
        None takes every normal row under ``grow`` (up to 5,000 with a kernel), and up to 1,000
        otherwise.
    geometry
        A named geometry, the user's own covariance, or the user's own kernel.
    radius
        None sets it from the normal rows.
    unstated
        The options that the user left out, each with the other values that their detector may have.
    """

    retraining: Retraining = field(default_factory=Retraining)
    window: int | None = None
    geometry: Geometry | Matrix | Kernel = Geometry.SCALED
    bandwidth: float | None = None
    radius: float | None = None
    seed: int = 0
    unstated: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.has_kernel and (refusal := kernel_refusal(self.retraining, self.window)):
            raise InputError(f"a kernel geometry {refusal}")

    @staticmethod
    def checked(
        *,
        policy: str = Policy.AVERAGE_OUT,
        window: Number | None = None,
        geometry: str | ArrayLike | Kernel = Geometry.SCALED,
        bandwidth: Number | None = None,
        radius: Number | None = None,
        false_alarms: Number | None = None,
        radius_rule: str | None = None,
        sigmas: Number | None = None,
        learns: str | None = None,
        guards: Guards | None = None,
        seed: Number = 0,
    ) -> "SphereOptions":
        """Read the options, and refuse those that contradict each other."""
        rule = read_radius_rule(radius_rule, sigmas)
        _refuse_unused(rule, radius, false_alarms, sigmas)
        space = _read_geometry(geometry)
        if bandwidth is not None and space is not Geometry.RBF:
            raise InputError("‹bandwidth› needs ‹geometry=rbf›")
        rate = DEFAULT_FALSE_ALARMS if false_alarms is None else false_alarms
        retraining = Retraining(
            policy=Policy.named(policy, "‹policy›"),
            radius_rule=rule,
            sigmas=positive(DEFAULT_SIGMAS if sigmas is None else sigmas, "‹sigmas›"),
            false_alarms=proportion(rate, "‹false_alarms›", or_zero=True),
            learns=Learns.named(Learns.ACCEPTED if learns is None else learns, "‹learns›"),
            guards=guards or Guards(),
        )
        return SphereOptions(
            retraining,
            window=None if window is None else whole(window, "‹window›", most=MAX_WINDOW),
            geometry=space,
            bandwidth=None if bandwidth is None else positive(bandwidth, "‹bandwidth›"),
            radius=None if radius is None else positive(radius, "‹radius›"),
            seed=whole(seed, "‹seed›", least=0, most=2**63 - 1),
            unstated=_unstated(learns, radius_rule or radius or sigmas, false_alarms),
        )

    @property
    def has_kernel(self) -> bool:
        """Whether the geometry is ``rbf`` or the user's own kernel."""
        return self.geometry is Geometry.RBF or callable(self.geometry)

    @property
    def geometry_name(self) -> str:
        """The geometry as reports name it."""
        if isinstance(self.geometry, Geometry):
            return str(self.geometry)
        return "own kernel" if callable(self.geometry) else "own covariance"

    def window_for(self, rows: int) -> int:
        """How many of `rows` normal rows the detector starts from."""
        if self.window is None and self.retraining.policy is Policy.GROW:
            return min(rows, KERNEL_ROWS) if self.has_kernel else rows
        if self.window is None:
            return min(rows, DEFAULT_WINDOW)
        if self.window > rows:
            raise InputError(f"‹window={self.window:,}› is larger than the {rows:,} normal rows")
        return self.window


def _unstated(learns: object, rule: object, false_alarms: object) -> dict[str, tuple[str, ...]]:
    """A rate of false alarms rules out the bands, whose width is given in deviations."""
    bands = (RadiusRule.SD, RadiusRule.MAD) if false_alarms is None else ()
    others = {"learns": (Learns.ALL,), "radius_rule": (*bands, RadiusRule.QUANTILE)}
    given = {"learns": learns, "radius_rule": rule}
    return {option: values for option, values in others.items() if given[option] is None}


def kernel_refusal(retraining: Retraining, window: int | None) -> str | None:
    """What keeps a kernel detector from retraining in this way, if anything does."""
    if retraining.radius_rule is RadiusRule.MAD:
        return "has no median, so it cannot use ‹radius_rule=mad›"
    if retraining.learns is Learns.CLIPPED and retraining.stores_points:
        return (
            "cannot store a clipped point, which is no record; ‹learns=clipped› needs ‹policy› "
            "average-out or grow, with the fixed or sd radius rule"
        )
    most = KERNEL_ROWS if retraining.stores_points else MAX_KERNEL_WINDOW
    if window is not None and window > most:
        return f"takes a ‹window› of at most {most:,} under {retraining.policy}, not {window:,}"
    return None


def read_radius_rule(name: str | None, sigmas: Number | None) -> RadiusRule:
    """The rule that the options ask for: ``--sigmas`` alone implies ``sd``."""
    if name is None:
        return RadiusRule.FIXED if sigmas is None else RadiusRule.SD
    return RadiusRule.named(name, "‹radius_rule›")


def _refuse_unused(
    rule: RadiusRule, radius: Number | None, false_alarms: Number | None, sigmas: Number | None
) -> None:
    if radius is not None and rule is not RadiusRule.FIXED:
        raise InputError(f"‹radius› contradicts the {rule} rule, which re-estimates the radius")
    if radius is not None and false_alarms is not None:
        raise InputError("‹radius› and ‹false_alarms› both set the radius; give one of them")
    if sigmas is not None and not rule.is_band:
        raise InputError(f"‹sigmas› contradicts ‹radius_rule={rule}›; it goes with sd or mad")
    if false_alarms is not None and rule.is_band:
        raise InputError(f"‹false_alarms› contradicts the {rule} rule, whose width is ‹sigmas›")


def _read_geometry(geometry: str | ArrayLike | Kernel) -> Geometry | Matrix | Kernel:
    if isinstance(geometry, str):
        return Geometry.named(geometry, "‹geometry›")
    if callable(geometry):
        return geometry
    try:
        return np.array(geometry, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        raise InputError("geometry must be a name, a covariance matrix or a kernel") from None
