"""Try a remedy on the rules as they would be written: prove its lead, and count its firings."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poisonbound.core.errors import InputError
from poisonbound.families.rules.audit.findings import proved_lead
from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.audit.settings import Settings, Target
from poisonbound.families.rules.backtest import backtest
from poisonbound.families.rules.hardening.additions import Addition
from poisonbound.families.rules.hardening.goals import Goal, median_of
from poisonbound.families.rules.hardening.remedies import Remedy


@dataclass(frozen=True, eq=False)
class Trial:
    """What the alerts of a remedy do on all the series of a goal.

    Attributes
    ----------
    lead
        The proved lead of the weakest series in milliseconds: infinite if none is long enough.
    firing, episodes
        The evaluations at which the alerts would have been firing, and how often they began to.
    """

    remedy: Remedy
    alerts: tuple[Addition, ...]
    lead: float
    firing: int
    episodes: int


class Measured(NamedTuple):
    """The part of a `Trial` that is due to one series."""

    lead: float
    firing: int
    episodes: int


@dataclass(frozen=True, eq=False)
class Choice:
    """The `trials` for a goal, and the lead that the user's rules have without them."""

    goal: Goal
    lead_before: float
    trials: tuple[Trial, ...]
    min_lead: int

    @property
    def chosen(self) -> Trial | None:
        """Of those that prove the lead, the first with the fewest firings."""
        enough = (trial for trial in self.trials if trial.lead >= self.min_lead)
        return min(enough, key=lambda trial: (trial.firing, trial.episodes), default=None)

    @property
    def best_lead(self) -> float:
        """The longest lead that was proved, with a remedy or without."""
        return max([self.lead_before, *(trial.lead for trial in self.trials)])


def trial_of(remedy: Remedy, alerts: tuple[Addition, ...], parts: Sequence[Measured]) -> Trial:
    """Add up what was measured on each series."""
    leads, firing, episodes = zip(*parts, strict=True)
    return Trial(remedy, alerts, min(leads), sum(firing), sum(episodes))


def measure(
    remedy: Remedy,
    names: Collection[str],
    settings: Settings,
    span: tuple[int, int],
    asked: tuple[Series, Target | None],
) -> Measured:
    """Measure the alerts with these `names` on one series. `span` is that of all the data.

    A floor for some of the alerts holds for all of them, and is quicker to prove.
    """
    series, target = asked
    added = series.only(lambda alert: alert.rule.name in names)
    try:
        series.require_usable()
        lead = (
            proved_lead(series, added, replace(settings, target=(target,))) if target else math.inf
        )
    except InputError:  # The new alerts look back further than the history goes.
        lead = 0
    counted = span[0]
    if remedy.growth and remedy.side * (median_of(series) - remedy.limit) > 0:
        # Prometheus has the past that the data lacks, and without which such a series fires.
        counted += remedy.growth.lag + remedy.growth.window
    firing = episodes = 0
    for each in backtest(added.graph, added.history, *span).alerts:
        flags = each.firing & (each.ticks >= counted)
        firing += int(np.count_nonzero(flags))
        episodes += replace(each, firing=flags).episodes
    return Measured(lead, firing, episodes)
