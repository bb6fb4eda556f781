"""How the audit's options are read when it probes someone else's detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from poisonbound.attacks.probing.setting import Probe
from poisonbound.auditing.brief import Brief
from poisonbound.terms.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.terms.errors import InputError
from poisonbound.terms.numbers import Number
from poisonbound.terms.threat import DEFAULT_RISK


def with_probe(
    brief: Brief,
    policies: Sequence[str],
    detector: Any,
    *,
    retrain_every: Number | None,
    arrivals: Number | None,
    false_alarms: Number | None,
) -> Brief:
    """Turn the brief on `detector`, if there is one. Its one design is then the hardened one."""
    if detector is None:
        if retrain_every is not None or arrivals is not None:
            raise InputError("--retrain-every and --probe-arrivals need --detector")
        return brief
    _refuse_sphere_options(brief, policies)
    design = brief.designs[0]
    hardened = replace(design.retraining, policy=Policy.AVERAGE_OUT, learns=Learns.CLIPPED)
    scales = design.geometry is Geometry.SCALED
    probe = Probe.checked(detector, retrain_every, arrivals, false_alarms, scales, design.seed)
    return replace(brief, designs=(replace(design, retraining=hardened, unstated={}),), probe=probe)


def _refuse_sphere_options(brief: Brief, policies: Sequence[str]) -> None:
    design, threat = brief.designs[0], brief.threat
    retraining = design.retraining
    guards = vars(retraining.guards).items()
    given = {
        "--policy": bool(policies),
        "--learns": retraining.learns is not Learns.ACCEPTED,
        "--radius": design.radius is not None,
        "--radius-rule and --sigmas": retraining.radius_rule is not RadiusRule.FIXED,
        f"--geometry {design.geometry_name}": design.geometry_name not in ("scaled", "euclidean"),
        "--rounds": threat.rounds is not None,
        "--horizon": threat.horizon is not None,
        "--risk": threat.risk != DEFAULT_RISK,
        **{f"--{name.replace('_', '-')}": value is not None for name, value in guards},
    }
    if options := [option for option, is_given in given.items() if is_given]:
        raise InputError(
            f"{', '.join(options)} cannot go with --detector, whose loop is set by --window, "
            "--retrain-every, --false-alarms and --probe-arrivals"
        )
