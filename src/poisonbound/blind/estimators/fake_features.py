"""Signs that the injected rows' features are fake too. Method: docs/proofs/whole-rows.md."""

import numpy as np
from scipy.special import bdtrc, ndtri

from poisonbound.blind.answers import SURPRISE, as_recorded
from poisonbound.blind.distributions.univariate import Law
from poisonbound.blind.estimators.decoy_room import DecoyRoom
from poisonbound.blind.estimators.high_breakdown import least_absolute, remoteness, sampled
from poisonbound.blind.estimators.weights import Ranked
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.arrays import Flags, Matrix, Vector

_CHECKED_ROWS = 5000
_FAR = 3
"""A response this many standard deviations from the ordinary rows' fit does not follow it."""
_FEWEST_ODD = 10


def fake_features(
    design: Matrix, responses: Vector, shares: ShareRange, decoys: Law | None
) -> tuple[str, ...]:
    """Report it if the injection goes with unusual features, as it cannot if they are genuine."""
    part = sampled(len(design), _CHECKED_ROWS)
    design, responses = design[part], responses[part]
    odd = remoteness(design) > 1
    if odd.sum() < _FEWEST_ODD or (~odd).sum() < 2 * design.shape[1] or not shares.high:
        return ()
    residuals = abs(responses - design @ least_absolute(design[~odd], responses[~odd]))
    strays = int(np.sum(residuals[odd] > _FAR * np.median(residuals[~odd]) / ndtri(0.75)))
    # Half of the genuine rows may stray too: far from the centre, noise grows and lines bend.
    if bdtrc(strays - 1, odd.sum(), (1 + shares.high) / 2) <= SURPRISE / 2:
        sign = f"{strays / odd.sum():.0%} of them lie far from the other rows' fit"
    elif decoys is not None and _only_with(odd, responses, decoys, shares.low):
        sign = "the other rows hold too few decoys for the stated share"
    else:
        return ()
    return (
        f"the features contradict that only responses are injected: {odd.mean():.1%} of the rows "
        f"have unusual features, and {sign}; if whole rows are fake, give ‹whole_rows›",
    )


def _only_with(odd: Flags, responses: Vector, decoys: Law, injected: float) -> bool:
    """Whether the responses have room for this share of decoys, but not without the odd rows."""
    ordinary, everyone = (
        DecoyRoom.of_values(Ranked.of(each), as_recorded(decoys, responses))
        for each in (responses[~odd], responses)
    )
    return bool(ordinary.contradictions(injected)) and not everyone.contradictions(injected)
