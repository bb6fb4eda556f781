"""The best family of injections against a learner who is not told which one was used.

Proofs: docs/proofs/decoy-design.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import wrightomega

from poisonbound.blind.error_limits.confusion import confusing_decoys, confusing_share
from poisonbound.blind.error_limits.worst_injection import checked_laws
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_HYPOTHESES
from poisonbound.core.numbers import proportion

_TINY = 1e-250
_MOST_UPDATES = 5000
_CLOSE = 1e-7


@dataclass(frozen=True, eq=False)
class Family:
    """One distribution of decoys for each hypothesis, in the rows of `laws`.

    Attributes
    ----------
    objective, uniform
        The KL divergence summed over ordered pairs of hypotheses, and that under uniform decoys.
    gap
        No family has an objective lower by more than this.
    confusing_share
        From this injected share on, the objective is 0: no data tell the hypotheses apart.
    """

    laws: Matrix
    objective: float
    uniform: float
    gap: float
    confusing_share: float


def design_family(laws: Matrix, injected: float) -> Family:
    """Pair each hypothesis, a row of `laws`, with the decoys that make all mixtures most alike.

    >>> found = design_family(np.array([[0.9, 0.1], [0.2, 0.8]]), injected=0.25)
    >>> found.laws.round(6).tolist(), round(found.objective, 4)
    ([[0.0, 1.0], [1.0, 0.0]], 0.3125)
    """
    laws, injected = checked_laws(laws), proportion(injected, "‹injected›")
    if not 2 <= len(laws) <= MAX_HYPOTHESES:
        raise InputError(f"a family takes from 2 to {MAX_HYPOTHESES} hypotheses, not {len(laws):,}")
    needed, clean = confusing_share(laws), np.maximum((1 - injected) * laws, _TINY)
    uniform = _summed_divergence(clean + injected / laws.shape[1])
    if needed <= injected:
        return Family(confusing_decoys(laws, injected), 0.0, uniform, 0.0, needed)
    used = laws.any(axis=0)
    decoys, clean = np.zeros_like(laws), clean[:, used]
    decoys[:, used] = _descend(clean, injected) / injected
    mixed = clean + injected * decoys[:, used]
    return Family(decoys, _summed_divergence(mixed), uniform, _gap(mixed, mixed - clean), needed)


def _summed_divergence(mixed: Matrix) -> float:
    mean = mixed.mean(axis=0)
    return float(len(mixed) * np.sum((mixed - mean) * np.log(mixed / mean)))


def _gap(mixed: Matrix, added: Matrix) -> float:
    """How far the tangent plane falls if each row's decoys all move to its steepest cell."""
    logs = np.log(mixed)
    slopes = len(mixed) * (logs - logs.mean(axis=0) + 1 - mixed.mean(axis=0) / mixed)
    fall = float(np.sum(added * (slopes - slopes.min(axis=1, keepdims=True))))
    return min(fall, _summed_divergence(mixed))


def _descend(clean: Matrix, injected: float) -> Matrix:
    """Give each hypothesis in turn its best decoys, with the others held still."""
    lacking = clean.max(axis=0) - clean + _TINY
    added = injected * lacking / lacking.sum(axis=1, keepdims=True)
    for _ in range(_MOST_UPDATES // len(clean)):
        for row in range(len(clean)):
            others = np.delete(clean + added, row, axis=0)
            added[row] = _best_reply(clean[row], others, injected)
        if _gap(clean + added, added) <= _CLOSE * _summed_divergence(clean + added):
            break
    return np.asarray(added)


def _best_reply(clean: Vector, others: Matrix, injected: float) -> Vector:
    """Fill the cells up to one common slope, which Newton's method finds from above."""
    mean, centre = others.mean(axis=0), np.log(others).mean(axis=0)
    full = clean + injected
    slope = np.min(np.log(full) - centre - mean / full)
    for _ in range(200):
        ratios = wrightomega(np.log(mean) - centre - slope)
        wanted = mean / ratios
        added = np.maximum(wanted - clean, 0)
        if (excess := added.sum() - injected) <= 1e-14:
            break
        slope -= excess / np.sum(wanted / (1 + ratios), where=added > 0)
    return np.asarray(added * injected / added.sum())
