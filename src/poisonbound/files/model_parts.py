"""What a model file holds. docs/hardened-detector.md lists every name.

Choices are stored by name and arrays by meaning, so the engine's layout is no part of the format.
"""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poisonbound.detector import Fitted, Hypersphere
from poisonbound.engine.protocol import linear
from poisonbound.engine.sphere import Sphere
from poisonbound.engine.starting import assemble, rules_for
from poisonbound.engine.state import TALLY, Memory
from poisonbound.features.encoding import Encoding
from poisonbound.geometry.linear import LinearMap
from poisonbound.lookout import BASELINE, RECENT, Lookout
from poisonbound.terms.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.terms.design import Design
from poisonbound.terms.errors import InputError
from poisonbound.terms.guards import Guards
from poisonbound.terms.retraining import Retraining

_TALLIES = ("radius", "count", "squares", "peak_squares", "learned")
_ROLES = ("label", "normal", "time", "time_format")


class Parts(NamedTuple):
    """Plain values for JSON, and arrays of float64 by name."""

    header: dict[str, Any]
    arrays: dict[str, NDArray[np.float64]]

    def array(self, name: str, *shape: int | None) -> NDArray[np.float64]:
        """An array of this shape, with None for any length. Compiled code checks no index."""
        array = self.arrays[name]
        fits = all(want in (None, has) for want, has in zip(shape, array.shape, strict=True))
        if not fits or not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} does not fit its header")
        return np.array(array, np.float64, order="C")


def pack(detector: Hypersphere) -> Parts:
    """Everything that the detector's future depends on."""
    fitted, design = detector.fitted, detector.design
    if callable(design.geometry):
        raise InputError(
            "a detector with your own kernel function cannot be saved, as a model file holds no "
            "code; use geometry='rbf', or fit it again in each process"
        )
    sphere, lookout = _pack_sphere(linear(fitted.sphere, "a model file")), fitted.lookout
    header = {
        "encoding": fitted.encoding.to_json(),
        "roles": {name: getattr(detector.roles, name) for name in _ROLES},
        "design": vars(design)
        | {"retraining": asdict(design.retraining), "geometry": design.geometry_name},
        "sphere": sphere.header,
        "lookout": {"high": lookout.high, "calm_in": lookout.calm_in},
    }
    own = {"covariance": design.geometry} if isinstance(design.geometry, np.ndarray) else {}
    seen = {
        f"lookout_{name}": getattr(lookout, name)
        for name in ("anchor", "weights", "baseline", "recent", "waiting")
    }
    return Parts(header, sphere.arrays | own | seen)


def unpack(parts: Parts) -> Hypersphere:
    """The inverse of `pack`. The normal rows are not kept."""
    encoding = Encoding.from_json(parts.header["encoding"])
    design = _unpack_design(parts, encoding.width)
    sphere = _unpack_sphere(parts, design, encoding.width)
    lookout = _unpack_lookout(parts, encoding.width)
    fitted = Fitted(encoding, sphere, np.empty((0, encoding.width)), saved_lookout=lookout)
    given = parts.header["roles"]
    ignored = [name for name in encoding.left_out if name not in (given["label"], given["time"])]
    roles = replace(encoding.roles, **given, ignore=ignored)
    return Hypersphere.running(design, fitted, roles)


def _unpack_design(parts: Parts, width: int) -> Design:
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
    return Design(**design | {"retraining": retraining, "geometry": geometry})


def _pack_sphere(sphere: Sphere) -> Parts:
    state, mapping = sphere.state, sphere.mapping
    tallies = {name: state.memory.tally[0][name].item() for name in _TALLIES}
    arrays = {
        "anchor": mapping.origin,
        "weights": mapping.weights,
        "mixing": mapping.mixing,
        "unmixing": mapping.unmixing,
        "centre": state.memory.centre,
        "mean": state.memory.mean,
        "points": state.memory.points[: sphere.count],
        "trusted": state.trusted,
    }
    return Parts(tallies | {"first_radius": state.rules.first_radius}, arrays)


def _unpack_sphere(parts: Parts, design: Design, width: int) -> Sphere:
    saved, retraining = parts.header["sphere"], design.retraining
    if not (saved["count"] > 0 and saved["first_radius"] > 0 and saved["learned"] >= 0):
        raise ValueError("its sphere is empty")
    mixed = width if parts.arrays["mixing"].size else 0
    mapping = LinearMap(
        origin=parts.array("anchor", width),
        weights=parts.array("weights", width),
        mixing=parts.array("mixing", mixed, mixed),
        unmixing=parts.array("unmixing", mixed, mixed),
    )
    stores = retraining.policy.evicts or retraining.radius_rule.needs_points
    memory = Memory(
        centre=parts.array("centre", width),
        mean=parts.array("mean", width),
        pull=np.zeros(width),
        points=parts.array("points", saved["count"] if stores else 0, width),
        tally=np.zeros(1, TALLY),
    )
    for name in _TALLIES:
        memory.tally[name] = saved[name]
    trusted = parts.array("trusted", None, width)
    rules = rules_for(retraining, saved["first_radius"], len(trusted), design.seed)
    return Sphere(retraining, mapping, assemble(rules, memory, trusted))


def _unpack_lookout(parts: Parts, width: int) -> Lookout:
    return Lookout(
        anchor=parts.array("lookout_anchor", width),
        weights=parts.array("lookout_weights", width),
        baseline=parts.array("lookout_baseline", BASELINE),
        high=float(parts.header["lookout"]["high"]),
        recent=parts.array("lookout_recent", RECENT),
        waiting=parts.array("lookout_waiting", None, width),
        calm_in=int(parts.header["lookout"]["calm_in"]),
    )
