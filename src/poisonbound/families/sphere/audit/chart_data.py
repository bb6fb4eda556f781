"""The numbers behind the report's charts."""

from collections.abc import Sequence

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.chart_data import BandWalk, ChartData, CostCurve, PlaneWalk
from poisonbound.core.findings import Finding
from poisonbound.core.trace import Path
from poisonbound.families.costs import cost_of
from poisonbound.families.sphere.audit.state import SphereState, certificate_for
from poisonbound.families.sphere.audit.subject import AuditedSphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.geometry.clouds import thinned, widest_axes

STOPS = np.linspace(0.125, 1.25, 10)
"""Where the cost curve is taken, in units of the weakest finding's gap."""
DRAWN_ROWS = 600
LARGEST_DRAWN = 10**100


def chart_data_of(
    findings: Sequence[Finding], subjects: list[AuditedSphere], rounds: int | None
) -> ChartData:
    """Picture the cheapest replayed attack, or else the weakest finding that needs poison."""
    walked = min(findings, key=_interest)
    subject = next(each for each in subjects if each.policy is walked.policy)
    curves = tuple(_curve(each, walked, rounds) for each in subjects)
    return ChartData(curves, walked, _walk(subject, walked))


def _interest(finding: Finding) -> tuple[bool, float]:
    points = finding.points
    return (finding.gap or 0) <= 0, points.attack if points.replayed and points.attack else np.inf


def _curve(subject: AuditedSphere, finding: Finding, rounds: int | None) -> CostCurve:
    sphere, traffic = subject.sphere, subject.traffic
    start = traffic.normal[-sphere.count :].mean(axis=0)
    own = finding.gap or 0.0
    gap = own if own > 0 else 1.0
    heading = (finding.target.vector - start) / max(1 + own, 1e-9)
    # Points on this line are no real inputs, which attacks on text or a kernel would need.
    attacked = isinstance(sphere, Sphere) and not traffic.encoding.has_text
    rows = []
    for stop, target in enumerate(start + np.outer(1 + gap * STOPS, heading)):
        if attacked and stop % 2:
            cost = cost_of(SphereState(subject.fitted), target, rounds)
            floor, attack = cost.floor, cost.attack
        else:
            floor, attack = certificate_for(sphere, target, rounds).floor, None
        rows.append((sphere.length_to(target) / sphere.radius - 1, _drawn(floor), _drawn(attack)))
    if not attacked and finding.policy is subject.policy:
        rows.append((own, _drawn(finding.points.floor), _drawn(finding.points.attack)))
    return CostCurve(subject.policy, *np.array(sorted(rows)).T)


def _drawn(count: int | None) -> float:
    return float(count) if count and count < LARGEST_DRAWN else np.nan


def _walk(subject: AuditedSphere, finding: Finding) -> BandWalk | PlaneWalk | Path:
    sphere, trace = subject.sphere, finding.points.trace
    centroids = None if sphere.centroid is None else sphere.centroid[None]
    still = Path(
        np.zeros(1, int), centroids, np.array([sphere.radius]), np.array([1 + (finding.gap or 0)])
    )
    path = trace.path if trace and trace.path else still
    if path.centroids is None or not isinstance(sphere, Sphere):
        return path
    normal, target = subject.traffic.normal, finding.target.vector
    if len(target) > 1:
        return _plane(sphere, normal, path.centroids, path.radii, target)
    lows, highs = sphere.mapping.box(path.centroids, path.radii)
    return BandWalk(
        column=subject.traffic.encoding.names[0],
        values=normal[-int(np.clip(2 * path.sent[-1], 100, 5 * DRAWN_ROWS)) :, 0],
        sent=path.sent.astype(float),
        lows=lows[:, 0],
        highs=highs[:, 0],
        target=float(target[0]),
    )


def _plane(
    sphere: Sphere, normal: Matrix, centroids: Matrix, radii: Vector, target: Vector
) -> PlaneWalk:
    rows, aim = sphere.mapping.apply(thinned(normal, DRAWN_ROWS)), sphere.mapping.apply(target)
    along = aim / (np.linalg.norm(aim) or 1)
    across = widest_axes(rows - np.outer(rows @ along, along), 1)[0]
    plane = np.column_stack([along, across]) / sphere.radius
    centres = sphere.mapping.apply(centroids) @ plane
    return PlaneWalk(rows @ plane, centres, radii / sphere.radius, aim @ plane)
