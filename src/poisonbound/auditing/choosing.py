"""Which family of detector the user's options describe."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonbound.auditing.neighbours import NeighbourOptions
from poisonbound.auditing.refitting import Refitting
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import Number
from poisonbound.core.options import OptionGroup, as_given, option, switch
from poisonbound.core.threat import DEFAULT_RISK, Threat
from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule, Scales
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import DetectorOptions, SphereOptions

if TYPE_CHECKING:
    from poisonbound.families.protocol import Options


@dataclass(frozen=True)
class ProbeOptions(OptionGroup):
    """The user's own detector."""

    title = "Probing your own scikit-learn, PyOD or River detector"

    detector: Any = option(
        "MODULE:NAME",
        "A class, object or function, such as sklearn.ensemble:IsolationForest. The module is "
        "imported, which runs its code; it may lie in the current folder. Python also takes the "
        "object itself, and leaves it as it was.",
        as_given,
    )
    detector_arg: Sequence[str] = option(
        "NAME=VALUE",
        "An argument of that class, as a Python literal or a word. A class that takes a "
        "contamination gets 0.01 unless it is given.",
        repeatable=True,
    )
    probe_arrivals: Number | None = option(
        "N",
        "Give up an attack after this many records. Default: the most of 2,000, two windows and "
        "20 retrainings.",
        as_given,
    )
    guarded: bool = switch(
        "Audit it inside poisonbound.guard, anchored on the normal rows: prove which targets are "
        "out of reach, and measure the added false alarms."
    )

    def loaded(self) -> Any:
        """The detector, imported if it is given by name."""
        from poisonbound.families.external.loading import load_detector

        if not isinstance(self.detector, str):
            if self.detector_arg:
                by_name = "" if self.detector is None else " as MODULE:CLASS, not an object"
                raise InputError(f"‹detector_arg› needs ‹detector›{by_name}")
            return self.detector
        # At the end of the path, a file in this folder cannot pose as an installed library.
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.append(folder)
        return load_detector(self.detector, self.detector_arg)


def family_options(
    given: DetectorOptions,
    guards: Guards,
    policies: Sequence[str],
    own: ProbeOptions,
    threat: Threat,
    refitting: Refitting,
    near: NeighbourOptions,
    normal: object,
) -> "Options":
    """One sphere for each policy, or the user's own detector beside a hardened sphere."""
    from poisonbound.families.sphere.family import Hardened, Policies

    has_geometry = given.geometry is not None
    given = given if has_geometry else replace(given, geometry=Geometry.SCALED)
    if near.neighbours:
        if probing := [name for name, value in vars(own).items() if value not in (None, (), False)]:
            raise InputError(f"‹neighbours› cannot go with ‹{probing[0]}›; give one of them")
        return near.designs(given, guards, policies, threat, refitting.stated_batch(threat))
    spheres, every, arrivals = (
        Policies.checked(given, guards, policies),
        refitting.retrain_every,
        own.probe_arrivals,
    )
    if (detector := own.loaded()) is None:
        if arrivals is not None or own.guarded:
            raise InputError(
                f"{'‹guarded›' if own.guarded else '‹probe_arrivals›'} needs ‹detector›"
            )
        return refitting.applied(spheres, threat)
    from poisonbound.families.external.family import Probing
    from poisonbound.families.external.presenting import own_form
    from poisonbound.families.external.probe import Probe

    design = spheres.designs[0]
    _refuse_sphere_options(design, policies, threat)
    form: Any = design.geometry_name if has_geometry else own_form(normal)
    probe = Probe.checked(
        detector, every, arrivals, given.false_alarms, form, design.seed, own.guarded
    )
    probe = probe.growing() if policies else probe
    return Probing(probe, Hardened((design,), spheres.span), given.window is not None)


def _refuse_sphere_options(design: SphereOptions, policies: Sequence[str], threat: Threat) -> None:
    retraining = design.retraining
    guards = vars(retraining.guards).items()
    given = {
        "‹policy› other than grow": bool({*policies} - {Policy.GROW}),
        "‹learns›": retraining.learns is not Learns.ACCEPTED,
        "‹radius›": design.radius is not None,
        "‹radius_rule› and ‹sigmas›": retraining.radius_rule is not RadiusRule.FIXED,
        f"‹geometry={design.geometry_name}›": design.geometry_name not in ("scaled", "euclidean"),
        "‹scales=refitted›": design.scales is Scales.REFITTED,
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
