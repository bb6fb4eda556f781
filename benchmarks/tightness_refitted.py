"""Print attack ÷ floor for refitted scales and a refitted covariance. See docs/tightness.md."""

import itertools
from collections.abc import Iterator

import numpy as np

from benchmarks.tightness import GAP, data_sets
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.costs import cost_of
from poisonbound.families.refitted.audit.state import RefittedState
from poisonbound.families.refitted.calibration import calibrated_radius
from poisonbound.families.refitted.design import Design
from poisonbound.families.refitted.detector import Refitted
from poisonbound.features.encoding import Encoding

WINDOW = 1000
DETECTORS = [
    *itertools.product(
        ["fixed"], ["grow", "average-out", "oldest-out", "random-out", "nearest-out"]
    ),
    *itertools.product(["quantile"], ["grow", "oldest-out"]),
]


def cases() -> Iterator[tuple[str, Matrix, Vector]]:
    """Normal rows, and the target's direction in standard scores."""
    gaussian = np.random.default_rng(0).normal(size=(5000, 10))
    yield "Gaussian, one column", gaussian, np.eye(10)[0]
    yield "Gaussian, widest axis", gaussian, widest_axis(gaussian)
    yield "Gaussian, diagonal", gaussian, np.ones(10)
    yield from ((x, rows, widest_axis(rows)) for x, rows in data_sets() if x == "Shuttle")


def widest_axis(rows: Matrix) -> Vector:
    """That of the scaled rows."""
    axis = np.linalg.eigh(np.corrcoef(rows.T)).eigenvectors[:, -1]
    return np.asarray(axis * np.sign(axis[np.abs(axis).argmax()]))


def facing(
    normal: Matrix, heading: Vector, covariance: bool, rule: str, policy: str
) -> tuple[Refitted, Vector]:
    """The target lies `GAP` radii beyond the edge."""
    numeric = np.ones(normal.shape[1], bool)
    radius = calibrated_radius(Design(policy, covariance, numeric), normal)
    design = Design(policy, covariance, numeric, radius, rule, most_spread=len(numeric))
    detector = Refitted.start(design, window := normal[-WINDOW:])
    step = heading * window.std(axis=0)
    step *= (1 + GAP) * detector.radius / detector.lengths(step[None])
    return detector, detector.centre + step


def cell(normal: Matrix, heading: Vector, covariance: bool, rule: str, policy: str) -> str:
    """The attack over the floor."""
    detector, target = facing(normal, heading, covariance, rule, policy)
    cost = cost_of(RefittedState(detector, Encoding.fit(normal)), target, None)
    ratio = f" = {cost.attack / cost.floor:.2f}" if cost.attack and cost.floor else ""
    return f"{f'{cost.attack:,}' if cost.attack else 'none'} / {cost.floor:,}{ratio}"


def lucky(normal: Matrix, heading: Vector) -> int:
    """The records that `random-out` with refitted scales needs, if each eviction suits the attack.

    It takes a first row that lies away from the target, and adds little to the scales.
    """
    detector, target = facing(normal, heading, False, "fixed", "random-out")
    rows, is_first = detector.stored, np.ones(WINDOW, bool)
    while True:
        mean, scales = rows.mean(axis=0), rows.std(axis=0)
        if np.linalg.norm(gaps := (target - mean) / scales) <= detector.radius:
            return int((~is_first).sum())
        scores, aim = (rows - mean) / scales, gaps / np.linalg.norm(gaps)
        evicted = np.where(is_first, scores @ aim + 2 * scores**2 @ aim**2, np.inf).argmin()
        push = gaps * np.abs(gaps)
        rows[evicted] = mean + scales * push * detector.radius / np.linalg.norm(push)
        is_first[evicted] = False


def main() -> None:
    """Print the table."""
    measured = list(cases())
    heads = ["Refitted", "Radius", "Policy", *(name for name, _, _ in measured)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for covariance, (rule, policy) in itertools.product([True, False], DETECTORS):
        cells = " | ".join(cell(*case[1:], covariance, rule, policy) for case in measured)
        refitted = "covariance" if covariance else "scales"
        print(f"| {refitted} | `{rule}` | `{policy}` | {cells} |", flush=True)
    counts = (f"{name}: {lucky(normal, heading):,}" for name, normal, heading in measured)
    print(f"\nScales, `random-out`, with lucky evictions. {'; '.join(counts)}")


if __name__ == "__main__":
    main()
