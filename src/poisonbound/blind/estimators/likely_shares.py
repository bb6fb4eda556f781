"""The injected shares that a Gaussian model allows, by their profile likelihood."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from poisonbound.blind.estimators.gaussian_fit import search
from poisonbound.blind.estimators.likelihood import Fits, Line, Model, climb, peaks
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.claim import Basis

_MOST_STEPS = 200


def at_likeliest_share(model: Model, best: Fits, shares: ShareRange) -> tuple[Model, Fits]:
    """Go on with EM from one fit, and let the share move within its range too."""
    before = -np.inf
    for _ in range(0 if shares.is_exact else _MOST_STEPS):
        (height,), belief = model.expect(best)
        if height - before < 1e-3:
            break
        best, before = model.maximise(best, belief)[0], height
        injected = 1 - belief[0] @ model.weights / model.weights.sum()
        # From a share of exactly 0, EM could never move on.
        injected = min(max(injected, shares.low, 1e-6), shares.high)
        model = replace(model, genuine=1 - injected)
    return model, best


class ShareProfile:
    """The highest likelihood at each share. `model` and `best` are the likeliest fit of all."""

    def __init__(self, model: Model, starts: Fits, stated: ShareRange) -> None:
        shares = (max(stated.low, stated.high / 100), stated.middle, stated.high)
        models = [replace(model, genuine=1 - share) for share in shares]
        self._tops = [
            at_likeliest_share(each, peaks(each, search(each, starts), 0).only([0]), stated)
            for each in models
        ]
        self.model, self.best = max(self._tops, key=lambda top: _height(*top))

    def narrow(self, stated: ShareRange, miss: float) -> ShareRange:
        """The stated shares that the likelihood ratio does not refute."""
        # Where a mimic meets the genuine records, its parameters spread the ratio too.
        freedom = 1 + (self.model.design.shape[1] + 1) * (self.model.log_decoys is None)
        least = _height(self.model, self.best) - chdtri(freedom, miss) / 2
        tops = [top for top in self._tops if _height(*top) > least]
        lines = zip(*(fits for _, fits in tops), strict=True)
        starts = Fits(*(Line(*map(np.vstack, zip(*each, strict=True))) for each in lines))

        def surplus(share: float) -> float:
            model = replace(self.model, genuine=1 - share)
            return float(_height(model, climb(model, starts)) - least)

        def limit(inside: float, end: float) -> float:
            return end if surplus(end) >= 0 else float(brentq(surplus, inside, end, xtol=1e-5))

        shares = [1 - model.genuine for model, _ in tops]
        low, high = limit(min(shares), stated.low), limit(max(shares), stated.high)
        return stated.within(low, high, Basis.ASYMPTOTIC)


def _height(model: Model, fits: Fits) -> float:
    return float(model.expect(fits)[0].max())
