"""The numbers behind the report's charts."""

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.chart_data import BandWalk, ChartData, CostCurve, PlaneWalk
from poisonbound.core.findings import Cost, Finding
from poisonbound.core.lazy_rows import Rows, part_of
from poisonbound.core.trace import Path
from poisonbound.families.costs import cost_of
from poisonbound.families.sphere.attacks.attack_plan import AttackPlan
from poisonbound.families.sphere.audit.state import SphereState, needs_real_records
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.features.traffic import Traffic
from poisonbound.geometry.clouds import thinned, widest_axes
from poisonbound.geometry.linear import mean_of

STOPS = np.linspace(0.125, 1.25, 10)
"""Where the cost curve is taken, in units of the weakest finding's gap."""
DRAWN_ROWS = 600
LARGEST_DRAWN = 10**100


def chart_data_of(finding: Finding, subjects: list[AuditedSphere], rounds: int | None) -> ChartData:
    """Picture the finding's attacks from the weakest state, and each policy's costs towards it."""
    traffic = subjects[0].traffic
    stop = len(traffic.normal)
    if finding.history:
        stop = int(np.argmax(traffic.normal_rows == finding.history.row)) + 1
    return ChartData(
        curves=tuple(_curve(each, finding, rounds) for each in subjects),
        walk=_walk(finding.cost, traffic, stop),
        silent_walk=_walk(finding.silent_cost, traffic, None if finding.history else stop),
    )


def _curve(subject: AuditedSphere, finding: Finding, rounds: int | None) -> CostCurve:
    sphere, traffic = subject.sphere, subject.traffic
    start = mean_of(part_of(traffic.normal, slice(-sphere.count, None)))
    own = finding.gap or 0.0
    gap = own if own > 0 else 1.0
    heading = (finding.target.vector - start) / max(1 + own, 1e-9)
    # Points on this line are no real inputs, which attacks on text, cosines or a kernel need.
    attacked = not needs_real_records(subject.fitted)
    rows, state = [], SphereState(subject.fitted, subject.design.batch)
    for stop, target in enumerate(start + np.outer(1 + gap * STOPS, heading)):
        if attacked and stop % 2:
            cost = cost_of(state, target, rounds)
            floor, attack = cost.floor, cost.attack
        else:
            floor, attack = state.certify(target, rounds).floor, None
        rows.append((sphere.length_to(target) / sphere.radius - 1, _drawn(floor), _drawn(attack)))
    if not attacked and finding.policy is subject.policy:
        rows.append((own, _drawn(finding.points.floor), _drawn(finding.points.attack)))
    return CostCurve(subject.policy, *np.array(sorted(rows)).T)


def _drawn(count: int | None) -> float:
    return float(count) if count and count < LARGEST_DRAWN else np.nan


def _walk(
    cost: Cost | None, traffic: Traffic, stop: int | None
) -> BandWalk | PlaneWalk | Path | None:
    """`stop` is the number of normal rows that came before the attack, where that is known."""
    if not (
        cost and cost.trace and (path := cost.trace.path) and isinstance(cost.plan, AttackPlan)
    ):
        return None
    sphere, target = cost.plan.sphere, cost.plan.goal.target
    if path.centroids is None or not isinstance(sphere, Sphere):
        return path
    if len(target) > 1:
        return _plane(sphere, traffic.normal, path.centroids, path.radii, target)
    lows, highs = sphere.mapping.box(path.centroids, path.radii)
    before = int(np.clip(2 * path.sent[-1], 20, 5 * DRAWN_ROWS))
    return BandWalk(
        column=traffic.encoding.names[0],
        values=traffic.normal[max((stop or 0) - before, 0) : stop or 0][:, 0],
        sent=path.sent.astype(float),
        lows=lows[:, 0],
        highs=highs[:, 0],
        target=float(target[0]),
    )


def _plane(
    sphere: Sphere, normal: Rows, centroids: Matrix, radii: Vector, target: Vector
) -> PlaneWalk:
    rows, aim = sphere.mapping.apply(thinned(normal, DRAWN_ROWS)), sphere.mapping.apply(target)
    along = aim / (np.linalg.norm(aim) or 1)
    across = widest_axes(rows - np.outer(rows @ along, along), 1)[0]
    plane = np.column_stack([along, across]) / sphere.radius
    centres = sphere.mapping.apply(centroids) @ plane
    return PlaneWalk(rows @ plane, centres, radii / sphere.radius, aim @ plane)
