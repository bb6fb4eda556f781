"""The option that asks for a nearest-neighbour detector, and what the others mean beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_NEIGHBOURS
from poisonbound.core.numbers import whole
from poisonbound.core.options import OptionGroup, option
from poisonbound.core.threat import DEFAULT_RISK, Threat
from poisonbound.families.sphere.choices import Geometry, Learns, Policy
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import DetectorOptions
from poisonbound.features.durations import is_duration

if TYPE_CHECKING:
    from poisonbound.families.protocol import Options

POLICIES = (Policy.GROW, Policy.OLDEST_OUT)


@dataclass(frozen=True)
class NeighbourOptions(OptionGroup):
    """None audits a detector with a centre."""

    title = "The detector"

    neighbours: int | None = option(
        "K",
        "The detector has no centre: it accepts a record whose K-th nearest stored record lies "
        "within the radius. Its ‹policy› is grow or oldest-out, and its ‹drift_budget› limits "
        "how far beyond the edge of its first fit it ever accepts a record.",
        partial(whole, most=MAX_NEIGHBOURS),
    )

    def designs(
        self,
        given: DetectorOptions,
        guards: Guards,
        policies: Sequence[str],
        threat: Threat,
        batch: int | None,
    ) -> "Options":
        """One design for each policy. `batch` is None if the user gave no schedule."""
        from poisonbound.families.neighbours.design import Design
        from poisonbound.families.neighbours.family import NeighbourDesigns

        assert self.neighbours
        _refuse_others(given, guards, policies, threat)
        read = replace(given, policy=Policy.GROW).design(guards)
        geometry, retraining = read.geometry, read.retraining
        assert not callable(geometry)
        design = Design(
            neighbours=self.neighbours,
            window=read.window,
            geometry=str(geometry) if isinstance(geometry, Geometry) else geometry,
            radius=read.radius,
            false_alarms=retraining.false_alarms,
            radius_rule=str(retraining.radius_rule),
            learns=str(retraining.learns),
            scales=str(read.scales),
            retrain_every=batch or 1,
            drift_budget=guards.drift_budget,
            unstated=(*read.unstated, *["retrain_every"] * (batch is None)),
        )
        chosen = dict.fromkeys(policies or POLICIES)
        return NeighbourDesigns(tuple(replace(design, policy=str(each)) for each in chosen))


def _refuse_others(
    given: DetectorOptions, guards: Guards, policies: Sequence[str], threat: Threat
) -> None:
    rule, no_share = given.radius_rule, "for which no share of the traffic is worked out"
    by_rule = "whose ‹radius_rule› is fixed or quantile"
    refused = {
        **{
            f"‹policy={x}›": "whose ‹policy› is grow or oldest-out"
            for x in {*policies} - {*POLICIES}
        },
        "‹learns=clipped›": "which has no centre to clip towards"
        * (given.learns is Learns.CLIPPED),
        f"‹radius_rule={rule}›": by_rule * (rule in ("sd", "mad")),
        "‹sigmas›": by_rule * (given.sigmas is not None),
        "‹geometry=rbf›": "for which ‹geometry=scaled› finds the same neighbours"
        * (given.geometry is Geometry.RBF),
        "a kernel as ‹geometry›": "which needs a name or a covariance" * callable(given.geometry),
        "a duration as ‹window›": "which counts its window in rows" * is_duration(given.window),
        "‹horizon›": no_share * (threat.horizon is not None),
        "‹risk›": no_share * (threat.risk != DEFAULT_RISK),
        **{
            f"‹{name}›": "whose only guard is ‹drift_budget›" * (value is not None)
            for name, value in vars(guards).items()
            if name != "drift_budget"
        },
    }
    for name, why in sorted(refused.items()):
        if why:
            raise InputError(f"{name} cannot go with ‹neighbours›, {why}")
