"""The privacy that decoys give. Proofs: docs/proofs/privacy.md."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from mpmath import mp

from poisonbound.blind.distributions.counting import count_laws
from poisonbound.blind.distributions.univariate import Categorical
from poisonbound.blind.error_limits.floors import finite_prior
from poisonbound.blind.error_limits.least_count import least_count
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_RECORDS, MAX_RELEASE, MAX_SHARES
from poisonbound.core.numbers import positive, proportion, whole

MAX_EPSILON = 30


class TooManyDecoysError(InputError):
    """Adding decoys cannot give this privacy within the limit on a release."""


def _epsilon(epsilon: float, *, or_zero: bool = False) -> float:
    epsilon = positive(epsilon, "‹epsilon›", or_zero=or_zero)
    if epsilon > MAX_EPSILON:
        raise InputError(f"‹epsilon› is past the limit of {MAX_EPSILON}: {epsilon:g}")
    return epsilon


def _cells(cells: int) -> int:
    return whole(cells, "‹cells›", least=2, most=MAX_SHARES)


def replace_epsilon(keep: float, rarest: float) -> float:
    """The local ε of keeping a value with chance `keep`, and otherwise drawing a decoy.

    `rarest` is the decoys' least chance of any possible value: 0 for continuous data.

    >>> round(math.exp(replace_epsilon(keep=0.75, rarest=0.5)), 9)
    7.0
    """
    keep = proportion(keep, "keep", or_zero=True, or_one=True)
    cover = (1 - keep) * proportion(rarest, "rarest", or_zero=True, or_one=True)
    if keep == 0:
        return 0.0
    return math.log1p(keep / cover) if cover else math.inf


def replace_delta(keep: float, rarest: float, epsilon: float) -> float:
    """The least δ of the same channel at this ε.

    >>> replace_delta(keep=0.3, rarest=0, epsilon=1)
    0.3
    """
    keep = proportion(keep, "keep", or_zero=True, or_one=True)
    cover = (1 - keep) * proportion(rarest, "rarest", or_zero=True, or_one=True)
    return max(0.0, keep - math.expm1(_epsilon(epsilon, or_zero=True)) * cover)


def keep_chance(cells: int, epsilon: float, set_size: int = 1) -> float:
    """The largest chance of keeping a value that meets ε with uniform decoys, rounded down.

    The value is then hidden in a set of `set_size` different categories.

    >>> round(keep_chance(cells=4, epsilon=1), 4), round(keep_chance(16, 1, set_size=4), 4)
    (0.3005, 0.3005)
    """
    cells = _cells(cells)
    with mp.workdps(40):
        gain = mp.expm1(_epsilon(epsilon)) * whole(set_size, "the set's size", most=cells - 1)
        return math.nextafter(float(gain / (gain + cells)), 0)


def best_set_size(cells: int, epsilon: float) -> int:
    """The size of set with the least summed squared error. It is next to cells / (e^ε + 1).

    >>> best_set_size(256, epsilon=1), best_set_size(256, epsilon=4), best_set_size(3, epsilon=1)
    (69, 5, 1)
    """
    cells, growth = _cells(cells), math.expm1(_epsilon(epsilon))
    below = max(1, math.floor(cells / (growth + 2)))
    return min(
        (below, min(below + 1, cells - 1)),
        key=lambda size: (size * growth + cells) ** 2 / (size * (cells - size)),
    )


def least_decoy_chance(injected: float, epsilon: float) -> float:
    """The chance that the decoys must give every cell for replacing to meet ε, rounded up.

    >>> round(least_decoy_chance(injected=0.25, epsilon=math.log(7)), 9)
    0.5
    """
    injected = proportion(injected, "‹injected›")
    return (1 - injected) / (injected * math.expm1(_epsilon(epsilon))) * (1 + 1e-14)


def add_delta(decoys: int, chances: Sequence[float], epsilon: float) -> float:
    """The δ, at this ε, of adding this many decoys and shuffling, when one record changes.

    >>> round(add_delta(7, [0.2, 0.3, 0.5], epsilon=0.5), 4)
    0.2952
    """
    decoys = whole(decoys, "the number of decoys", least=0, most=MAX_RELEASE)
    ordered, epsilon = sorted(Categorical(tuple(chances)).chances), _epsilon(epsilon, or_zero=True)
    _cells(len(ordered))
    if ordered[0] == 0:
        return 1.0
    distinct = [each for at, each in enumerate(ordered) if at < 2 or each != ordered[at - 2]]
    return max(_pair_delta(decoys, *pair, epsilon) for pair in set(permutations(distinct, 2)))


def _pair_delta(decoys: int, source: float, target: float, epsilon: float) -> float:
    from scipy.stats import binom

    both, growth = min(1.0, source + target), math.exp(epsilon)
    reach = 25 * math.sqrt(decoys * both * (1 - both)) + 250
    first, last = max(0, int(decoys * both - reach)), min(decoys, int(decoys * both + reach))
    totals = np.arange(first, last + 1)
    telling = np.floor((totals + 1) * target / (target + growth * source))
    split = target / (source + target)
    gaps = binom.cdf(telling, totals, split) - growth * binom.cdf(telling - 1, totals, split)
    left_out = binom.cdf(first - 1, decoys, both) + binom.sf(last, decoys, both)
    return min(1.0, float(binom.pmf(totals, decoys, both) @ np.maximum(gaps, 0) + left_out))


def decoys_to_add(cells: int, epsilon: float, delta: float) -> int:
    """The fewest uniform decoys that give (ε, δ), however many genuine records there are.

    >>> decoys_to_add(cells=2, epsilon=1, delta=1e-6)
    80
    """
    cells, epsilon, delta = _cells(cells), _epsilon(epsilon), proportion(delta, "‹delta›")
    count = least_count(
        lambda decoys: _pair_delta(decoys, 1 / cells, 1 / cells, epsilon) * (1 + 1e-7) <= delta,
        guess=-3 * cells * math.log(delta) / min(epsilon, 1) ** 2,
        most=MAX_RELEASE,
    )
    if count is None:
        raise TooManyDecoysError(
            f"this privacy takes more decoys than the limit of {MAX_RELEASE:,}; "
            "raise ‹epsilon› or ‹delta›, or use fewer categories"
        )
    return count


def hiding_floor(cells: int, records: int, decoys: int) -> float:
    """A floor on the worst-case squared error for one share, with exactly these counts.

    >>> round(hiding_floor(cells=2, records=200, decoys=2000), 3)
    0.011
    """
    cells, records = _cells(cells), whole(records, "‹records›", most=MAX_RECORDS)
    decoys = whole(decoys, "the number of decoys", least=0, most=MAX_RECORDS)
    spread = math.sqrt(records / 4 + decoys * (cells - 1) / cells**2) / records
    radius = min(0.5, 40 * spread)
    while True:
        shares = 0.5 + radius * np.linspace(-1, 1, 101)
        table = count_laws([(records, shares), (decoys, np.full_like(shares, 1 / cells))])
        if table is not None:
            return finite_prior(shares, table[1], steps=300).risk * (1 - 1e-7)
        radius *= 0.9


def decoys_to_hide(cells: int, records: int, error: float) -> int:
    """Enough uniform decoys to prove that no estimator of a share beats this worst-case RMSE.

    >>> decoys_to_hide(cells=2, records=200, error=0.01)
    0
    """
    if positive(error, "‹error›") >= 0.5:
        raise InputError("‹error› must be below 0.5: guessing 0.5 is never wrong by more than that")
    if hiding_floor(cells, records, 0) >= error**2:
        return 0
    count = least_count(
        lambda decoys: hiding_floor(cells, records, decoys) >= error**2,
        guess=(records * error * cells) ** 2 / (cells - 1),
        most=MAX_RECORDS,
        tolerance=1e-4,
    )
    if count is None:
        raise InputError(f"this takes more decoys than the limit of {MAX_RECORDS:,}; lower ‹error›")
    return count
