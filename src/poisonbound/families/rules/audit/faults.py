"""Which faults an attacker can cause on a series. See docs/proofs/rule-faults.md."""

import numpy as np

from poisonbound.families.rules.audit.series import Series
from poisonbound.families.rules.audit.settings import Settings
from poisonbound.families.rules.question import Fault
from poisonbound.families.rules.signals.nan_sources import EMPTY_SUMMARY


def faults_of(series: Series, settings: Settings) -> frozenset[Fault]:
    """Whoever can load a service can make a scrape time out, or its process restart."""
    possible = {
        Fault.NAN: why_nan(series, settings) is not None,
        Fault.GAP: True,
        Fault.RESET: series.is_counter,
    }
    return frozenset(x for x in Fault if possible[x] and x not in settings.rule_out)


def why_nan(series: Series, settings: Settings) -> str | None:
    """Why a sample of the series can be NaN, in words that follow "as". None if it cannot."""
    if np.isnan(series.samples.values).any():
        return "its history holds one"
    if series.signal.nan_source:
        return series.signal.nan_source
    if "quantile" in dict(series.labels):
        return EMPTY_SUMMARY
    if not (settings.valid and np.isfinite(settings.valid).all()):
        return "‹valid› does not give both ends of its range"
    return None
