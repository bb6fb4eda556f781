"""The hardened defaults: clipped learning, within a drift budget sized from the normal rows."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

import numpy as np

from poisonbound.core.lazy_rows import Rows
from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.core.numbers import rounded
from poisonbound.core.options import (
    REQUIRED,
    as_given,
    option,
    options_of,
    with_options,
    wrong_type,
)
from poisonbound.families.sphere.choices import Geometry, Learns, Policy, RadiusRule
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere, encode_normal
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere
from poisonbound.families.sphere.options import DetectorOptions, SphereOptions
from poisonbound.families.sphere.space import AnySpace, fit_space
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.geometry.kernels import Rbf

HEADROOM = 1.5
"""The budget is this many times the drift in the normal rows."""
LEAST_BUDGET = 0.1
LOOKS = 500
"""How often the drift is read off along the normal rows."""
PASS_WORK = 5e9
"""The step budget of one pass over the normal rows. A slow detector is run over fewer of them."""


@with_options
def hardened(
    normal: Any = option(
        None, "Rows that you trust: a 2-D array or a table.", as_given, default=REQUIRED
    ),
    *,
    given: DetectorOptions = options_of(
        DetectorOptions, "window", "geometry", "false_alarms", learns="clipped"
    ),
    guards: Guards = options_of(Guards, "drift_budget"),
    roles: Roles = option(None, "What the columns are.", as_given, default=Roles()),
) -> Hypersphere:
    """A fitted detector with the defaults of ``poisonbound fit``.

    It is a moving average that learns alarming records clipped. Unless a `drift_budget` is given,
    it gets one and a half times the drift in `normal`, and at least 0.1.

    >>> detector = hardened(np.random.default_rng(0).normal(size=(2000, 3)))
    >>> detector.design.retraining.guards.drift_budget
    0.1
    """
    if not isinstance(roles, Roles):
        raise wrong_type(roles, "‹roles›", "a Roles")
    design = given.design(guards)
    encoding, vectors = encode_normal(normal, roles, design)
    space = fit_space(design, vectors, encoding.numeric)
    design = budgeted(design, encoding, space, vectors)
    fitted = FittedSphere.start(design, encoding, space, vectors).with_stock(normal)
    return Hypersphere.running(design, fitted, roles)


def budgeted(
    design: SphereOptions, encoding: Encoding, space: AnySpace, normal: Rows
) -> SphereOptions:
    """The design itself if it has a drift budget, and else with one sized from the normal rows."""
    if design.retraining.guards.drift_budget is not None:
        return design
    budget = max(HEADROOM * drift_in(normal, design, encoding, space), LEAST_BUDGET)
    budget = float(rounded(budget, 2, ROUND_CEILING))
    if design.geometry is Geometry.RBF or design.is_cosine:
        room = room_of(FittedSphere.start(design, encoding, space, normal))
        budget = min(budget, float(rounded(max(room, 0) / 2, 2, ROUND_FLOOR)))
    return with_budget(design, budget)


def room_of(fitted: FittedSphere) -> float:
    """The budget from which on nothing is out of reach, where no record can be very far."""
    sphere = fitted.sphere
    if fitted.encoding.cosine and isinstance(sphere, Sphere):
        return (1 + math.hypot(*sphere.mapping.origin)) / sphere.snapshot().first_radius - 1
    if isinstance(sphere, KernelSphere) and isinstance(sphere.kernel, Rbf):
        return math.sqrt(1 + sphere.memory.anchor_norm) / sphere.memory.first_radius - 1
    return math.inf


def with_budget(design: SphereOptions, budget: float) -> SphereOptions:
    """The same design under another drift budget."""
    guards = replace(design.retraining.guards, drift_budget=budget)
    return replace(design, retraining=replace(design.retraining, guards=guards))


def drift_in(normal: Rows, design: SphereOptions, encoding: Encoding, space: AnySpace) -> float:
    """The farthest that these rows take an unguarded detector from its anchor, in first radii.

    The anchor is the last window, so the rows are offered from the last to the first. Clipping
    keeps one wild row from buying a large budget. A kernel's drift is that of a moving average
    with a fixed or ``sd`` radius, over at most 5,000 rows spread through them.
    """
    free = replace(design.retraining, learns=Learns.CLIPPED, guards=Guards())
    if design.has_kernel:
        rule = RadiusRule.SD if free.radius_rule.needs_points else free.radius_rule
        free = replace(free, policy=Policy.AVERAGE_OUT, radius_rule=rule)
    sphere = FittedSphere.start(replace(design, retraining=free), encoding, space, normal).sphere
    most = KERNEL_ROWS if design.has_kernel else max(sphere.affordable(PASS_WORK), 1)
    places = np.arange(0, len(normal), 1 + (len(normal) - 1) // most)
    farthest = 0.0
    for part in np.array_split(places[::-1], min(LOOKS, len(places))):
        sphere.offer(normal[part])
        farthest = max(farthest, drift_of(sphere))
    return farthest


def drift_of(sphere: AnySphere) -> float:
    """The centre's shift plus the radius's change, in first radii: what a budget limits."""
    if isinstance(sphere, KernelSphere):  # Its snapshot would factorise the whole window.
        memory = sphere.memory
        shift, first = memory.reach * math.sqrt(memory.mean_norm), memory.first_radius
    else:
        now = sphere.snapshot()
        shift, first = math.hypot(*now.centre), now.first_radius
    return (shift + abs(sphere.radius - first)) / first
