"""A linear or an ``rbf`` sphere, as plain values and named arrays."""

import numpy as np

from poisonbound.core.errors import InputError
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere, linear
from poisonbound.families.sphere.engine.starting import assemble, rules_for
from poisonbound.families.sphere.engine.state import TALLY, Memory
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere
from poisonbound.families.sphere.kernel.memory import KernelMemory
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.files.model_arrays import Parts
from poisonbound.geometry.kernels import Rbf
from poisonbound.geometry.linear import LinearMap

_TALLIES = ("radius", "count", "squares", "peak_squares", "learned")
_KERNEL_TALLIES = ("radius", "first_radius", "count", "learned", "variance", "reach")
_KERNEL_CONSTANTS = ("anchors", "anchor_norm", "largest")
_BY_INPUT = ("weights", "leans", "norms", "products")


def pack_sphere(sphere: AnySphere) -> Parts:
    """A sphere between two rounds."""
    if not isinstance(sphere, KernelSphere):
        return _pack_linear(linear(sphere, "a model file"))
    if not isinstance(sphere.kernel, Rbf):
        raise InputError(
            "a detector with your own kernel function cannot be saved, as a model file holds no "
            "code; use geometry='rbf', or fit it again in each process"
        )
    memory = sphere.memory._asdict()
    header = {name: memory[name] for name in (*_KERNEL_TALLIES, *_KERNEL_CONSTANTS)}
    arrays = {f"input_{name}": memory[name] for name in _BY_INPUT}
    return Parts(
        header | {"bandwidth": sphere.kernel.bandwidth},
        arrays | {"inputs": sphere.memory.inputs, "weights": sphere.kernel.scales},
    )


def unpack_sphere(parts: Parts, design: SphereOptions, width: int) -> AnySphere:
    """The inverse of `pack_sphere`."""
    saved = parts.header
    if not (saved["count"] > 0 and saved["first_radius"] > 0 and saved["learned"] >= 0):
        raise ValueError("its sphere is empty")
    if not design.has_kernel:
        return _unpack_linear(parts, design, width)
    inputs = parts.array("inputs", None, width)
    fields = {name: saved[name] for name in (*_KERNEL_TALLIES, *_KERNEL_CONSTANTS)}
    fields |= {name: parts.array(f"input_{name}", len(inputs)) for name in _BY_INPUT}
    memory = KernelMemory(inputs=inputs, **fields)
    kernel = Rbf(parts.array("weights", width), saved["bandwidth"])
    return KernelSphere(design.retraining, kernel, design.seed, memory)


def _pack_linear(sphere: Sphere) -> Parts:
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


def _unpack_linear(parts: Parts, design: SphereOptions, width: int) -> Sphere:
    saved, retraining = parts.header, design.retraining
    mixed = width if parts.arrays["mixing"].size else 0
    mapping = LinearMap(
        origin=parts.array("anchor", width),
        weights=parts.array("weights", width),
        mixing=parts.array("mixing", mixed, mixed),
        unmixing=parts.array("unmixing", mixed, mixed),
    )
    memory = Memory(
        centre=parts.array("centre", width),
        mean=parts.array("mean", width),
        pull=np.zeros(width),
        points=parts.array("points", saved["count"] if retraining.stores_points else 0, width),
        tally=np.zeros(1, TALLY),
    )
    for name in _TALLIES:
        memory.tally[name] = saved[name]
    trusted = parts.array("trusted", None, width)
    rules = rules_for(retraining, saved["first_radius"], len(trusted), design.seed)
    return Sphere(retraining, mapping, assemble(rules, memory, trusted))
