"""The chance of a breach in one dimension under the best attacker, by dynamic programming."""

import numpy as np

CELLS_IN_A_STEP = 12


def exact_breach(values, share, ends, start, window, horizon, *, clipped=False, leak=0.0):
    """The centroid breaches on leaving `ends`. The radius is 1, and the anchor is 0."""
    cells = int((ends[1] - ends[0]) * window * CELLS_IN_A_STEP)
    centres = np.linspace(*ends, cells)
    atoms, counts = np.unique(values, return_counts=True)
    offsets = atoms[:, None] - centres
    moves = (1 - leak) * centres + np.clip(offsets, -1, 1) / window
    after_normal = np.where(clipped | (abs(offsets) <= 1), moves, centres)
    after_hostile = (1 - leak) * centres + np.linspace(-1, 1, 5)[:, None] / window
    chances = np.zeros(cells)
    for _ in range(horizon):
        normal, hostile = (
            np.interp(after, centres, chances, left=1, right=1)
            for after in (after_normal, after_hostile)
        )
        chances = share * hostile.max(axis=0) + (1 - share) * (counts / counts.sum()) @ normal
    return float(np.interp(start, centres, chances))
