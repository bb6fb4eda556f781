"""The options that describe a detector."""

from dataclasses import dataclass, replace
from typing import Annotated

from cyclopts import Group, Parameter

from poisonbound.cli.arguments import Signed
from poisonbound.core.numbers import Number
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import SphereOptions

DETECTOR = Group("The detector")


@Parameter(name="*", group=Group("Guards"))
@dataclass(frozen=True, kw_only=True)
class GuardOptions:
    """Hardening.

    Parameters
    ----------
    drift_budget
        The centroid's shift plus the radius's change stay within this many first radii.
    leak
        Each learned record pulls the centroid back to the anchor by this share (average-out).
    rate_limit
        Learn at most this many records in a round.
    reset_above
        Undo a retraining that rejects more than this share of the first window's rows.
    """

    drift_budget: Signed = None
    leak: Signed = None
    rate_limit: Signed = None
    reset_above: Signed = None

    def guards(self) -> Guards:
        """These options, checked."""
        return Guards.checked(self.drift_budget, self.leak, self.rate_limit, self.reset_above)


@Parameter(name="*", group=DETECTOR)
@dataclass(frozen=True, kw_only=True)
class DetectorOptions:
    """The sphere.

    Parameters
    ----------
    window
        Start from the last N normal rows, or with --time a duration such as 6h. Default: all rows
        for grow, else up to 1,000.
    geometry
        scaled (columns divided by their deviation), euclidean, mahalanobis or rbf.
    bandwidth
        The width of the rbf kernel, with columns divided by their deviation. Default: the median
        distance between normal rows.
    radius
        The fixed radius, in the geometry's units.
    false_alarms
        Set the radius to leave this share of the normal rows outside. Default: 0.01.
    radius_rule
        fixed (the default), or re-estimated at each retraining: quantile, sd or mad.
    sigmas
        The band's half-width under sd and mad. Default: 3. Alone, it implies sd.
    seed
        Fixes every random choice.
    """

    window: Signed = None
    geometry: str = "scaled"
    bandwidth: Signed = None
    radius: Signed = None
    false_alarms: Signed = None
    radius_rule: str | None = None
    sigmas: Signed = None
    seed: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0"

    def design(
        self, policy: str, window: Number | None, learns: str | None, guards: Guards
    ) -> SphereOptions:
        """These options, checked, with the window as a count."""
        return SphereOptions.checked(
            **vars(replace(self, window=None if window is None else str(window))),
            policy=policy,
            learns=learns,
            guards=guards,
        )
