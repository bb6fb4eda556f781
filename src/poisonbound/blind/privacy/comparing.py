"""The modes of a release side by side, at one level of privacy."""

from contextlib import suppress
from dataclasses import dataclass

from poisonbound.blind.privacy.privacy_levels import TooManyDecoysError
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.blind.privacy.releasing import plan_release, release_error, summed_error
from poisonbound.core.limits import MAX_RELEASE


@dataclass(frozen=True)
class Candidate:
    """A mode's plan, the rows that it writes, and its worst-case errors before shrinking.

    `error` is the RMSE of one share, and `summed_error` the squared error summed over all shares.
    """

    plan: Plan
    rows: int
    error: float
    summed_error: float

    @property
    def fits(self) -> bool:
        """Whether `mix` can write this many rows."""
        return self.rows <= MAX_RELEASE


def compare_modes(
    cells: int, epsilon: float, records: int, delta: float | None = None
) -> tuple[Candidate, ...]:
    """Every mode that gives this privacy, with the recommended one first.

    That is the one of least summed error, among those whose release is not too large to write.
    ``add`` takes part only with a `delta`, and ``subset`` only if it differs from ``replace``.

    Examples
    --------
    >>> [str(each.plan.mode) for each in compare_modes(256, epsilon=1, records=30_000)]
    ['subset', 'replace']
    """
    plans = [plan_release(cells, epsilon, Mode.REPLACE)]
    if (subset := plan_release(cells, epsilon, Mode.SUBSET)).set_size > 1:
        plans.append(subset)
    if delta:
        with suppress(TooManyDecoysError):
            plans.append(plan_release(cells, epsilon, Mode.ADD, delta))
    found = [
        Candidate(
            plan, plan.rows(records), release_error(plan, records), summed_error(plan, records)
        )
        for plan in plans
    ]
    return tuple(sorted(found, key=lambda each: (not each.fits, each.summed_error)))
