"""What a model file holds. docs/hardened-detector.md lists every name.

Choices are stored by name and arrays by meaning, so the engine's layout is no part of the format.
"""

from dataclasses import asdict, replace

import numpy as np

from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.saving import Parts, pack_sphere, unpack_sphere
from poisonbound.features.encoding import Encoding
from poisonbound.monitor.drift_notice import (
    ATTACHED_AS,
    BASELINE,
    RECENT,
    DriftNotice,
    drift_notice_of,
)

_ROLES = ("label", "normal", "time", "time_format")


def pack(detector: Hypersphere) -> Parts:
    """Everything that the detector's future depends on."""
    fitted, design = detector.fitted, detector.design
    sphere, drift_notice = pack_sphere(fitted.sphere), drift_notice_of(fitted)
    header = {
        "encoding": fitted.encoding.to_json(),
        "roles": {name: getattr(detector.roles, name) for name in _ROLES},
        "design": vars(design)
        | {"retraining": asdict(design.retraining), "geometry": design.geometry_name},
        "sphere": sphere.header,
        "lookout": {"high": drift_notice.high, "calm_in": drift_notice.calm_in},
    }
    own = {"covariance": design.geometry} if isinstance(design.geometry, np.ndarray) else {}
    seen = {
        f"lookout_{name}": getattr(drift_notice, name)
        for name in ("anchor", "weights", "baseline", "recent", "waiting")
    }
    return Parts(header, sphere.arrays | own | seen)


def unpack(parts: Parts) -> Hypersphere:
    """The inverse of `pack`. The normal rows are not kept."""
    encoding = Encoding.from_json(parts.header["encoding"])
    design = _unpack_design(parts, encoding.width)
    encoding = encoding.by_direction() if design.is_cosine else encoding
    sphere = unpack_sphere(Parts(parts.header["sphere"], parts.arrays), design, encoding.width)
    drift_notice = _unpack_lookout(parts, encoding.width)
    fitted = FittedSphere(
        encoding, sphere, np.empty((0, encoding.width)), attached={ATTACHED_AS: drift_notice}
    )
    given = parts.header["roles"]
    ignored = [name for name in encoding.left_out if name not in (given["label"], given["time"])]
    roles = replace(encoding.roles, **given, ignore=ignored)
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
