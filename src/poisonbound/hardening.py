"""The hardened defaults: clipped learning, within a drift budget sized from the normal rows."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING
from typing import Any

import numpy as np

from poisonbound.detector import Fitted, Hypersphere
from poisonbound.engine.protocol import AnySphere
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.geometry.space import AnySpace, fit_space
from poisonbound.terms.arrays import Matrix
from poisonbound.terms.choices import Learns, Policy, RadiusRule
from poisonbound.terms.design import Design
from poisonbound.terms.guards import Guards
from poisonbound.terms.limits import KERNEL_ROWS
from poisonbound.terms.numbers import Number, rounded

HEADROOM = 1.5
"""The budget is this many times the drift in the normal rows."""
LEAST_BUDGET = 0.1
LOOKS = 500
"""How often the drift is read off along the normal rows."""


def hardened(
    normal: Any,
    *,
    window: Number | None = None,
    geometry: str = "scaled",
    false_alarms: Number | None = None,
    drift_budget: Number | None = None,
    roles: Roles = Roles(),
) -> Hypersphere:
    """A fitted detector with the defaults of ``poisonbound fit``.

    It is a moving average that learns alarming records clipped. Unless a `drift_budget` is given,
    it gets one and a half times the drift in `normal`, and at least 0.1.

    >>> detector = hardened(np.random.default_rng(0).normal(size=(2000, 3)))
    >>> detector.design.retraining.guards.drift_budget
    0.1
    """
    design = hardened_design(window, geometry, false_alarms, drift_budget)
    encoding = Encoding.fit(normal, roles)
    vectors = encoding.encode(normal).copy()
    space = fit_space(design, vectors, encoding.numeric)
    design = budgeted(design, encoding, space, vectors)
    return Hypersphere.running(design, Fitted.start(design, encoding, space, vectors), roles)


def hardened_design(
    window: Number | None, geometry: str, false_alarms: Number | None, drift_budget: Number | None
) -> Design:
    """The options of `hardened`, checked."""
    return Design.checked(
        window=window,
        geometry=geometry,
        false_alarms=false_alarms,
        learns=Learns.CLIPPED,
        guards=Guards.checked(drift_budget),
    )


def budgeted(design: Design, encoding: Encoding, space: AnySpace, normal: Matrix) -> Design:
    """The design itself if it has a drift budget, and else with one sized from the normal rows."""
    if design.retraining.guards.drift_budget is not None:
        return design
    budget = max(HEADROOM * drift_in(normal, design, encoding, space), LEAST_BUDGET)
    return with_budget(design, float(rounded(budget, 2, ROUND_CEILING)))


def with_budget(design: Design, budget: float) -> Design:
    """The same design under another drift budget."""
    guards = replace(design.retraining.guards, drift_budget=budget)
    return replace(design, retraining=replace(design.retraining, guards=guards))


def drift_in(normal: Matrix, design: Design, encoding: Encoding, space: AnySpace) -> float:
    """The farthest that these rows take an unguarded detector from its anchor, in first radii.

    The anchor is the last window, so the rows are offered from the last to the first. Clipping
    keeps one wild row from buying a large budget. A kernel's drift is that of a moving average
    with a fixed or ``sd`` radius, over at most 5,000 rows spread through them.
    """
    free = replace(design.retraining, learns=Learns.CLIPPED, guards=Guards())
    if design.has_kernel:
        rule = RadiusRule.SD if free.radius_rule.needs_points else free.radius_rule
        free = replace(free, policy=Policy.AVERAGE_OUT, radius_rule=rule)
    sphere = Fitted.start(replace(design, retraining=free), encoding, space, normal).sphere
    normal = normal[:: 1 + (len(normal) - 1) // KERNEL_ROWS] if design.has_kernel else normal
    farthest = 0.0
    for rows in np.array_split(normal[::-1], min(LOOKS, len(normal))):
        sphere.offer(np.ascontiguousarray(rows))
        farthest = max(farthest, drift_of(sphere))
    return farthest


def drift_of(sphere: AnySphere) -> float:
    """The centroid's shift plus the radius's change, in first radii: what a budget limits."""
    now = sphere.snapshot()
    return (math.hypot(*now.centre) + abs(now.radius - now.first_radius)) / now.first_radius
