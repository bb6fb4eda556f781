"""Hardening that the detector enforces and the floors know of."""

from dataclasses import dataclass

from poisonbound.core.numbers import Number, exact, positive, proportion, whole

TRUSTED_ROWS = 1000
"""The reset guard trusts the first window's rows, the latest of them if there are more."""


@dataclass(frozen=True)
class Guards:
    """The guards in force; None is off. Build one from users' values with `checked`.

    Attributes
    ----------
    drift_budget
        The centroid's shift plus the radius's change stay within this many first radii.
    leak
        Each learned record pulls the centroid back towards the anchor by this share.
    rate_limit
        At most this many records are learned in a round.
    reset_above
        A retraining that rejects more than this share of the trusted rows is undone.
    """

    drift_budget: float | None = None
    leak: float | None = None
    rate_limit: int | None = None
    reset_above: float | None = None

    @staticmethod
    def checked(
        drift_budget: Number | None = None,
        leak: Number | None = None,
        rate_limit: Number | None = None,
        reset_above: Number | None = None,
    ) -> "Guards":
        """Read and validate the four options."""
        return Guards(
            None
            if drift_budget is None
            else positive(drift_budget, "‹drift_budget›", or_zero=True),
            None if leak is None else proportion(leak, "‹leak›", or_one=True),
            None if rate_limit is None else whole(rate_limit, "‹rate_limit›", most=2**62),
            None if reset_above is None else proportion(reset_above, "‹reset_above›", or_zero=True),
        )

    def tolerated(self, trusted_rows: int) -> int:
        """How many of the trusted rows a retraining may reject."""
        return int(exact(self.reset_above or 0, "‹reset_above›") * trusted_rows)
