"""What a model file holds of a hypersphere. docs/hardened-detector.md lists every name.

Choices are stored by name and arrays by meaning, so the engine's layout is no part of the format.
"""

from dataclasses import asdict

import numpy as np

from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.saving import pack_sphere, unpack_sphere
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.files.model_arrays import Parts
from poisonbound.monitor.sphere.drift_notice import (
    ATTACHED_AS,
    BASELINE,
    RECENT,
    DriftNotice,
    drift_notice_of,
)


def pack_design(design: SphereOptions) -> Parts:
    """The options, which no record changes."""
    named = {"retraining": asdict(design.retraining), "geometry": design.geometry_name}
    own = {"covariance": design.geometry} if isinstance(design.geometry, np.ndarray) else {}
    return Parts({"design": vars(design) | named}, own)


def pack_state(fitted: FittedSphere) -> Parts:
    """Everything else that the detector's future depends on."""
    sphere, drift_notice = pack_sphere(fitted.sphere), drift_notice_of(fitted)
    lookout = {"high": drift_notice.high, "calm_in": drift_notice.calm_in}
    seen = {
        f"lookout_{name}": getattr(drift_notice, name)
        for name in ("anchor", "weights", "baseline", "recent", "waiting")
    }
    return Parts({"sphere": sphere.header, "lookout": lookout}, sphere.arrays | seen)


def unpack(parts: Parts, encoding: Encoding, roles: Roles) -> Hypersphere:
    """The inverse of the two. The normal rows are not kept."""
    design = _unpack_design(parts, encoding.width)
    encoding = encoding.by_direction() if design.is_cosine else encoding
    sphere = unpack_sphere(Parts(parts.header["sphere"], parts.arrays), design, encoding.width)
    drift_notice = _unpack_lookout(parts, encoding.width)
    fitted = FittedSphere(
        encoding, sphere, np.empty((0, encoding.width)), attached={ATTACHED_AS: drift_notice}
    )
    return Hypersphere.running(design, fitted, roles)


def _unpack_design(parts: Parts, width: int) -> SphereOptions:
    design = parts.header["design"]
    rules, name = design["retraining"], design["geometry"]
    retraining = Retraining(
        Policy(rules["policy"]),
        RadiusRule(rules["radius_rule"]),
        rules["sigmas"],
        rules["false_alarms"],
        Learns(rules["learns"]),
        Guards.checked(**rules["guards"]),
    )
    own = name == "own covariance"
    geometry = parts.array("covariance", width, width) if own else Geometry(name)
    return SphereOptions(**design | {"retraining": retraining, "geometry": geometry})


def _unpack_lookout(parts: Parts, width: int) -> DriftNotice:
    return DriftNotice(
        anchor=parts.array("lookout_anchor", width),
        weights=parts.array("lookout_weights", width),
        baseline=parts.array("lookout_baseline", BASELINE),
        high=float(parts.header["lookout"]["high"]),
        recent=parts.array("lookout_recent", RECENT),
        waiting=parts.array("lookout_waiting", None, width),
        calm_in=int(parts.header["lookout"]["calm_in"]),
    )
