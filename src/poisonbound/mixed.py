"""Formulas for an attacker who owns only a share of the traffic.

Each returns a `Claim`, whose `basis` says whether it is proved, a mean, or an approximation.
For a real detector's proved share, give `certify` a `Threat` with a horizon.

>>> claim = mean_shift(window=100, share=0.2)
>>> print(round(claim.value, 2), claim.basis)
0.25 in expectation
"""

from poisonbound.families.sphere.bounds.share.restoring import (
    ceiling_with_resets,
    mean_shift_with_resets,
    restoring_force,
    tipping_point,
)
from poisonbound.families.sphere.bounds.share.unfiltered import (
    breach_probability,
    burst_ceiling,
    burst_peak,
    mean_shift,
    shift_variance,
)

__all__ = [
    "breach_probability",
    "burst_ceiling",
    "burst_peak",
    "ceiling_with_resets",
    "mean_shift",
    "mean_shift_with_resets",
    "restoring_force",
    "shift_variance",
    "tipping_point",
]
