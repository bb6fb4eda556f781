"""The mean of Gaussian records, by the mixture's likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from poisonbound.blind.answers import SURPRISE
from poisonbound.blind.distributions.mixture import log_mixture
from poisonbound.blind.distributions.posterior import mimic_grid, posterior_means
from poisonbound.blind.distributions.univariate import Law, log_normal
from poisonbound.blind.estimators.gaussian_fit import (
    RESIDUAL_EDGES,
    Fitted,
    expected_below,
    fit,
    log_decoy_density,
    mimic_starts,
    misfit_chance,
    resolution,
    sigma_limits,
)
from poisonbound.blind.estimators.likelihood import Fits, Line, Model
from poisonbound.blind.estimators.likely_shares import ShareProfile, at_likeliest_share
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.arrays import Vector

_GROUPS = 64


@dataclass(frozen=True)
class FittedMean:
    """The estimate with its likelihood-ratio limits, and whether they can be relied on."""

    estimate: float
    low: float
    high: float
    sensitivity: float
    scant: bool
    contradicted: bool


class GaussianMean:
    """Sorted values among known decoys, or among a mimic's if `decoys` is None."""

    def __init__(
        self, ordered: Vector, decoys: Law | None, sigma: float | None, stated: ShareRange
    ) -> None:
        self.ordered, self.decoys, self.stated = ordered, decoys, stated
        points, weights = _condense(ordered, decoys)
        density = None if decoys is None else log_decoy_density(decoys, points)
        sigmas = sigma_limits(ordered, sigma)
        self.model = Model(
            np.ones((len(points), 1)), points, weights, 1 - stated.middle, density, sigmas
        )

    def narrow(self, stated: ShareRange, miss: float) -> ShareRange:
        """The stated shares that the likelihood allows; all, if the data do not fit it."""
        profile = ShareProfile(self.model, _starts(self.model), stated)
        misfit = _misfit_chance(self.ordered, profile.model, profile.best, self.decoys)
        return stated if misfit < SURPRISE else profile.narrow(stated, miss)

    def at(self, genuine: float, within: tuple[float, float], level: float) -> FittedMean:
        """Fit at one share. The data contradict the family if they fit it at no stated share."""
        model = replace(self.model, genuine=genuine)
        found = fit(model, _starts(model), np.ones((1, 1)), level)
        (low, high), estimate = found.limits[:, 0].tolist(), float(found.values[0])
        if model.sigmas[0] == model.sigmas[1]:
            estimate = _posterior_mean(model, found, within)
        likeliest = at_likeliest_share(model, found.best, self.stated)
        contradicted = _misfit_chance(self.ordered, *likeliest, self.decoys) < SURPRISE
        low, high, move = min(low, estimate), max(high, estimate), float(found.sensitivities[0])
        return FittedMean(estimate, low, high, move, found.scant, contradicted)


def _condense(ordered: Vector, decoys: Law | None) -> tuple[Vector, Vector]:
    """Let two points stand for each narrow run of values, keeping its first three moments."""
    count = len(ordered)
    if count <= 6 * _GROUPS:
        return ordered, np.ones(count)
    tail = np.geomspace(1, count / _GROUPS, 12)
    ranks = np.concatenate([np.linspace(0, count - 1, _GROUPS), tail, count - tail]).astype(int)
    marks = [ordered[ranks], np.linspace(ordered[0], ordered[-1], _GROUPS)]
    if decoys is not None and decoys.cuts().size:
        marks.append(np.array([decoys.cuts().min(), np.nextafter(decoys.cuts().max(), np.inf)]))
    starts = np.unique(np.searchsorted(ordered, np.concatenate(marks)).clip(0, count - 1))
    points, weights = [], []
    for run in np.split(ordered, starts[1:]):
        mean = run.mean()
        offsets = run - mean
        squares = offsets * offsets
        if run[0] == run[-1] or not (variance := squares.mean()):
            points.append([run[0]])
            weights.append([len(run)])
            continue
        lean = squares @ offsets / len(run) / variance / 2
        below, above = lean + np.sqrt(lean**2 + variance) * np.array([-1, 1])
        points.append(np.clip([mean + below, mean + above], run[0], run[-1]).tolist())
        weights.append([len(run) * above / (above - below), len(run) * below / (below - above)])
    return np.concatenate(points), np.concatenate(weights).astype(float)


def _starts(model: Model) -> Fits:
    """Start at the data's quantiles, where genuine records must be whatever their share."""
    if model.log_decoys is None:
        return mimic_starts(model)
    totals = np.cumsum(model.weights) / model.weights.sum()
    shares = np.array([model.genuine / 4, *np.linspace(0.1, 0.9, 7), 1 - model.genuine / 4])
    centres = model.responses[np.searchsorted(totals, shares).clip(0, len(totals) - 1), None]
    spread = np.clip(np.ptp(centres) / 8, *model.sigmas)
    line = Line(centres, np.full_like(centres, spread))
    return Fits(line, line)


def _posterior_mean(model: Model, found: Fitted, within: tuple[float, float]) -> float:
    sigma, top = model.sigmas[0], float(found.values[0])
    points, scaled = (model.responses - top) / sigma, (np.array(within) - top) / sigma
    if model.log_decoys is not None:
        low, high = (found.limits[:, 0] - top) / sigma
        first, last = np.clip([2 * low - high, 2 * high - low], *scaled)
        means = np.linspace(first, last, 301)
        decoys = model.log_decoys + np.log(sigma)
    elif model.genuine < 1 and np.cov(points, aweights=model.weights, bias=True) < 9:
        means, mimics = mimic_grid(points, model.weights, model.genuine)
        decoys = log_normal(points - mimics[:, None], 1.0)
    else:
        return top
    table = log_mixture(log_normal(points - means[:, None], 1.0), decoys, model.genuine)
    return top + sigma * float(posterior_means(model.weights[None], table, means)[0])


def _misfit_chance(ordered: Vector, model: Model, best: Fits, decoys: Law | None) -> float:
    centre = best.clean.coefficients[0, 0]
    lines = best if decoys is None else best[:1]
    # A law that is narrower than the data's resolution has no shape to compare.
    unresolved = model.sigmas[0] if model.sigmas[0] < model.sigmas[1] else 0
    marks = [RESIDUAL_EDGES if line.sigma[0, 0] > unresolved else [-9, 9] for line in lines]
    edges = np.unique(
        np.concatenate(
            [
                line.coefficients[0] + line.sigma[0] * own
                for line, own in zip(lines, marks, strict=True)
            ]
        )
    )
    if step := resolution(ordered):
        # Rounded values are compared halfway between their steps, and no finer than the fit is.
        edges = np.unique(ordered[0] + (np.floor((edges - ordered[0]) / step) + 0.5) * step)
    seen = np.searchsorted(ordered, edges, side="right") / len(ordered)
    return misfit_chance(seen, expected_below(model, best, decoys, edges - centre), len(ordered))
