"""Two ways to find the best nearest-out step with general solvers: the baselines to beat.

Gains are in radii. Both work about the window's mean, where the sphere is the unit ball.
"""

import clarabel
import daqp
import numpy as np
from scipy import sparse

from poisonbound.core.arrays import Matrix, Vector


def in_radii(window: Matrix, radius: float) -> Matrix:
    return (window - window.mean(axis=0)) / radius


def bisectors(points: Matrix, cell: int) -> tuple[Matrix, Vector]:
    """The cell as ``normals @ a <= limits``, with unit normals."""
    others = points[(points != points[cell]).any(axis=1)]
    normals = others - points[cell]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return normals, (normals * (others + points[cell]) / 2).sum(axis=1)


def cone_gain(points: Matrix, heading: Vector, cell: int) -> float:
    """One cell's gain as a second-order cone program for Clarabel; NaN if it misses the ball."""
    normals, limits = bisectors(points, cell)
    width = len(heading)
    ball = -np.eye(width + 1, width, k=-1)
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    solution = clarabel.DefaultSolver(
        sparse.csc_array((width, width)),
        -heading,
        sparse.csc_array(np.concatenate([ball, normals])),
        np.concatenate([np.eye(1, width + 1)[0], limits]),
        [clarabel.SecondOrderConeT(width + 1), clarabel.NonnegativeConeT(len(limits))],
        settings,
    ).solve()
    if "Infeasible" in str(solution.status):
        return np.nan
    assert "Solved" in str(solution.status), solution.status
    return -solution.obj_val - heading @ points[cell]


def bisected_gain(points: Matrix, heading: Vector, tolerance: float = 1e-8) -> float:
    """The best gain by the chapter's Algorithm 4.1, corrected, with DAQP warm within each cell.

    A gain is within reach of a cell if its nearest point with that gain lies in the ball. The
    midpoint is (high + low) / 2, and each cell starts from the most that the ball allows.
    """
    width, low = len(heading), -1 - (points @ heading).max()
    for cell, offset in enumerate(points @ heading):
        high = 1 - offset
        if high - low <= tolerance:
            continue
        normals, limits = bisectors(points, cell)
        upper, lower = np.append(limits, 0.0), np.full(len(limits) + 1, -1e30)
        model = daqp.Model()
        model.setup(np.eye(width), np.zeros(width), np.vstack([normals, -heading]), upper, lower)
        while high - low > tolerance:
            middle = (high + low) / 2
            upper[-1] = -(middle + offset)
            model.update(bupper=upper, blower=lower)
            point, _, status, _ = model.solve()
            low, high = (middle, high) if status > 0 and point @ point <= 1 else (low, middle)
    return low
