"""Hardening that the detector enforces and the floors know of."""

from dataclasses import dataclass
from functools import partial

from poisonbound.core.numbers import exact, positive, proportion, whole
from poisonbound.core.options import OptionGroup, option

TRUSTED_ROWS = 1000
"""The reset guard trusts the first window's rows, the latest of them if there are more."""


@dataclass(frozen=True)
class Guards(OptionGroup):
    """The guards in force; None is off. Build one from users' values with `checked`."""

    title = "Guards"

    drift_budget: float | None = option(
        "RADII",
        "How far the detector may ever move: the shift of its centre plus the change of its "
        "radius, in units of its first radius. Under ‹scales=refitted› it always alarms that far "
        "beyond the edge of its first fit, in the first scales.",
        partial(positive, or_zero=True),
    )
    leak: float | None = option(
        "SHARE",
        "Under average-out, each learned record pulls the centre back towards its start by this "
        "share.",
        partial(proportion, or_one=True),
    )
    rate_limit: int | None = option(
        "N", "Learn at most this many records in one retraining.", partial(whole, most=2**62)
    )
    reset_above: float | None = option(
        "SHARE",
        "Undo a retraining that rejects more than this share of the first window's rows.",
        partial(proportion, or_zero=True),
    )

    def tolerated(self, trusted_rows: int) -> int:
        """How many of the trusted rows a retraining may reject."""
        return int(exact(self.reset_above or 0, "‹reset_above›") * trusted_rows)
