"""Which family of detector the user's options describe. No other code names the families."""

from collections.abc import Sequence
from typing import Any

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number
from poisonbound.core.threat import DEFAULT_RISK, Threat
from poisonbound.families.external.family import Probing
from poisonbound.families.external.probe import Probe
from poisonbound.families.protocol import Options
from poisonbound.families.sphere.choices import Geometry, Learns, RadiusRule
from poisonbound.families.sphere.family import Hardened, Policies


def family_options(
    spheres: Policies,
    policies: Sequence[str],
    threat: Threat,
    detector: Any,
    *,
    retrain_every: Number | None,
    arrivals: Number | None,
    false_alarms: Number | None,
) -> Options:
    """The spheres themselves or, if there is a `detector`, that one beside a hardened sphere."""
    if detector is None:
        if retrain_every is not None or arrivals is not None:
            raise InputError("‹retrain_every› and ‹probe_arrivals› need ‹detector›")
        return spheres
    _refuse_sphere_options(spheres, policies, threat)
    design = spheres.designs[0]
    scales = design.geometry is Geometry.SCALED
    probe = Probe.checked(detector, retrain_every, arrivals, false_alarms, scales, design.seed)
    return Probing(probe, Hardened((design,), spheres.span))


def _refuse_sphere_options(spheres: Policies, policies: Sequence[str], threat: Threat) -> None:
    design = spheres.designs[0]
    retraining = design.retraining
    guards = vars(retraining.guards).items()
    given = {
        "‹policy›": bool(policies),
        "‹learns›": retraining.learns is not Learns.ACCEPTED,
        "‹radius›": design.radius is not None,
        "‹radius_rule› and ‹sigmas›": retraining.radius_rule is not RadiusRule.FIXED,
        f"‹geometry={design.geometry_name}›": design.geometry_name not in ("scaled", "euclidean"),
        "‹rounds›": threat.rounds is not None,
        "‹horizon›": threat.horizon is not None,
        "‹risk›": threat.risk != DEFAULT_RISK,
        **{f"‹{name}›": value is not None for name, value in guards},
    }
    if options := [option for option, is_given in given.items() if is_given]:
        raise InputError(
            f"{', '.join(options)} cannot go with ‹detector›, whose loop is set by ‹window›, "
            "‹retrain_every›, ‹false_alarms› and ‹probe_arrivals›"
        )
