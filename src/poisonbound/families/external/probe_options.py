"""How the audit's options are read when it probes someone else's detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from poisonbound.auditing.request import Request
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number
from poisonbound.core.threat import DEFAULT_RISK
from poisonbound.families.external.probe import Probe
from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule


def with_probe(
    request: Request,
    policies: Sequence[str],
    detector: Any,
    *,
    retrain_every: Number | None,
    arrivals: Number | None,
    false_alarms: Number | None,
) -> Request:
    """Turn the brief on `detector`, if there is one. Its one design is then the hardened one."""
    if detector is None:
        if retrain_every is not None or arrivals is not None:
            raise InputError("‹retrain_every› and ‹probe_arrivals› need ‹detector›")
        return request
    _refuse_sphere_options(request, policies)
    design = request.designs[0]
    hardened = replace(design.retraining, policy=Policy.AVERAGE_OUT, learns=Learns.CLIPPED)
    scales = design.geometry is Geometry.SCALED
    probe = Probe.checked(detector, retrain_every, arrivals, false_alarms, scales, design.seed)
    return replace(
        request, designs=(replace(design, retraining=hardened, unstated={}),), probe=probe
    )


def _refuse_sphere_options(request: Request, policies: Sequence[str]) -> None:
    design, threat = request.designs[0], request.threat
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
