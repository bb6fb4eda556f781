"""Everything that a user chooses about a detector."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.arrays import Flags, Kernel, Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import KERNEL_ROWS, MAX_KERNEL_WINDOW, MAX_WINDOW
from poisonbound.core.numbers import Number, positive, proportion, whole
from poisonbound.core.options import OptionGroup, as_given, option
from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule, Scales
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.retraining import DEFAULT_SIGMAS, Retraining

DEFAULT_WINDOW = 1000
POLICIES = ", ".join(f"{each} ({each.description})" for each in Policy)


def _read_geometry(geometry: str | ArrayLike | Kernel, name: str) -> Geometry | Matrix | Kernel:
    if isinstance(geometry, str):
        return Geometry.named(geometry, name)
    if callable(geometry):
        return geometry
    try:
        return np.array(geometry, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a name, a covariance matrix or a kernel") from None


@dataclass(frozen=True, eq=False)
class DetectorOptions(OptionGroup):
    """A detector as the user describes it. None is an option that they left out."""

    title = "The detector"

    policy: str = option(
        "POLICY", f"How the detector retrains: {POLICIES}.", Policy.named, default="average-out"
    )
    window: Number | None = option(
        "N",
        "How many of the last normal rows the detector starts from. With ‹time›, it may be a "
        "duration such as 6h. Default: all rows for grow, else up to 1,000.",
        as_given,
    )
    learns: str | None = option(
        "RULE",
        "What the detector does with a record that raises an alarm: accepted drops it, clipped "
        "learns it as if it lay on the edge, and all learns it as it is.",
        Learns.named,
    )
    geometry: str | ArrayLike | Kernel = option(
        "NAME",
        "How distance is measured: scaled (the default, each column divided by its standard "
        "deviation), euclidean, mahalanobis, rbf, or cosine (euclidean, between records scaled to "
        "length 1). Python also takes a covariance matrix or a kernel.",
        _read_geometry,
        default="scaled",
    )
    scales: str | None = option(
        "RULE",
        "frozen (the default), or refitted if the column scales or the Mahalanobis covariance are "
        "re-estimated at each retraining. Only an audit takes refitted.",
        Scales.named,
    )
    bandwidth: float | None = option(
        "WIDTH",
        "The width of the rbf kernel, in scaled columns. Default: the median distance between "
        "normal rows.",
        positive,
    )
    radius: float | None = option("DISTANCE", "A fixed radius, in the geometry's units.", positive)
    false_alarms: float | None = option(
        "SHARE",
        "Set the radius so that this share of the normal rows raise an alarm. Default: 0.01.",
        partial(proportion, or_zero=True),
    )
    radius_rule: str | None = option(
        "RULE",
        "fixed (the default), or how the radius is re-estimated at each retraining: quantile, sd "
        "or mad.",
        RadiusRule.named,
    )
    sigmas: float | None = option(
        "K",
        "The detector accepts the mean ± K standard deviations, or under ‹radius_rule=mad› the "
        "median ± K robust ones. Default for sd and mad: 3.",
        positive,
    )
    seed: int = option(
        "N", "Fixes every random choice.", partial(whole, least=0, most=2**63 - 1), default=0
    )

    def design(self, guards: Guards) -> "SphereOptions":
        """The detector with these guards. Options that contradict each other are refused."""
        rule = read_radius_rule(self.radius_rule, self.sigmas)
        _refuse_unused(rule, self.radius, self.false_alarms, self.sigmas)
        space = _read_geometry(self.geometry, "‹geometry›")
        if self.bandwidth is not None and space is not Geometry.RBF:
            raise InputError("‹bandwidth› needs ‹geometry=rbf›")
        has_scales = space is Geometry.SCALED or space is Geometry.MAHALANOBIS
        if self.scales == Scales.REFITTED and not has_scales:
            raise InputError("‹scales=refitted› needs ‹geometry› scaled or mahalanobis")
        retraining = Retraining(
            policy=Policy(self.policy),
            radius_rule=rule,
            sigmas=self.sigmas or float(DEFAULT_SIGMAS),
            false_alarms=DEFAULT_FALSE_ALARMS if self.false_alarms is None else self.false_alarms,
            learns=Learns(self.learns or Learns.ACCEPTED),
            guards=guards,
        )
        window = None if self.window is None else whole(self.window, "‹window›", most=MAX_WINDOW)
        stated_rule = self.radius_rule or self.radius or self.sigmas
        unstated = _unstated(self.learns, stated_rule, self.false_alarms)
        unstated |= {"scales": (Scales.REFITTED,)} if has_scales and not self.scales else {}
        scales = Scales(self.scales or Scales.FROZEN)
        return SphereOptions(
            retraining, window, space, self.bandwidth, self.radius, self.seed, unstated, 1, scales
        )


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
    batch
        In an audit, the arrivals from one retraining to the next.
    """

    retraining: Retraining = field(default_factory=Retraining)
    window: int | None = None
    geometry: Geometry | Matrix | Kernel = Geometry.SCALED
    bandwidth: float | None = None
    radius: float | None = None
    seed: int = 0
    unstated: dict[str, tuple[str, ...]] = field(default_factory=dict)
    batch: int = 1
    scales: Scales = Scales.FROZEN

    def __post_init__(self) -> None:
        if self.has_kernel and (refusal := kernel_refusal(self.retraining, self.window)):
            raise InputError(f"a kernel geometry {refusal}")

    @staticmethod
    def checked(*, guards: Guards = Guards(), **given: Any) -> "SphereOptions":
        """Read the options of `DetectorOptions`."""
        return DetectorOptions.checked(**given).design(guards)

    @property
    def has_kernel(self) -> bool:
        """Whether the geometry is ``rbf`` or the user's own kernel."""
        return self.geometry is Geometry.RBF or callable(self.geometry)

    @property
    def is_cosine(self) -> bool:
        """Whether records are scaled to length 1 as they are read."""
        return self.geometry is Geometry.COSINE

    @property
    def geometry_name(self) -> str:
        """The geometry as reports name it."""
        if isinstance(self.geometry, Geometry):
            return str(self.geometry)
        return "own kernel" if callable(self.geometry) else "own covariance"

    def scales_matter(self, numeric: Flags) -> bool:
        """Whether refitting the scales makes another detector, given which coordinates are numbers.

        It does not where none is scaled, or where a single one has a radius that is re-estimated.
        """
        is_band = len(numeric) == 1 and self.retraining.radius_rule is not RadiusRule.FIXED
        is_scaled = self.geometry is Geometry.SCALED and bool(numeric.any())
        return not is_band and (is_scaled or self.geometry is Geometry.MAHALANOBIS)

    def refits_scales(self, numeric: Flags) -> bool:
        """Whether it belongs to the refitted family, and no floor of a sphere holds for it."""
        return self.scales == Scales.REFITTED and self.scales_matter(numeric)

    def changed(self, changes: Mapping[str, str]) -> "SphereOptions":
        """The same detector with other values of unstated options. Contradictions are refused."""
        rules: dict[str, Any] = dict(changes)
        batch, scales = (
            int(rules.pop("retrain_every", self.batch)),
            rules.pop("scales", self.scales),
        )
        return replace(
            self, retraining=replace(self.retraining, **rules), batch=batch, scales=scales
        )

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
    """The rule that the options ask for: `sigmas` alone implies ``sd``."""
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
