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


def cell(normal: Matrix, heading: Vector, covariance: bool, rule: str, policy: str) -> str:
    """The target lies `GAP` radii beyond the edge."""
    numeric = np.ones(normal.shape[1], bool)
    radius = calibrated_radius(Design(policy, covariance, numeric), normal)
    design = Design(policy, covariance, numeric, radius, rule, most_spread=len(numeric))
    detector = Refitted.start(design, window := normal[-WINDOW:])
    step = heading * window.std(axis=0)
    step *= (1 + GAP) * detector.radius / detector.lengths(step[None])
    cost = cost_of(RefittedState(detector, Encoding.fit(normal)), detector.centre + step, None)
    ratio = f" = {cost.attack / cost.floor:.2f}" if cost.attack and cost.floor else ""
    return f"{f'{cost.attack:,}' if cost.attack else 'none'} / {cost.floor:,}{ratio}"


def main() -> None:
    """Print the table."""
    measured = list(cases())
    heads = ["Refitted", "Radius", "Policy", *(name for name, _, _ in measured)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for covariance, (rule, policy) in itertools.product([True, False], DETECTORS):
        cells = " | ".join(cell(*case[1:], covariance, rule, policy) for case in measured)
        refitted = "covariance" if covariance else "scales"
        print(f"| {refitted} | `{rule}` | `{policy}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
