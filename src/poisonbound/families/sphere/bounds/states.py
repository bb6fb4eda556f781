"""Many states of one kind of detector, for floors that hold from each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poisonbound.core.arrays import Counts, Matrix, Vector
from poisonbound.core.lazy_rows import Rows
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.retraining import Retraining
from poisonbound.families.sphere.snapshot import Snapshot
from poisonbound.geometry.clouds import distances_from, lengths
from poisonbound.geometry.linear import EPSILON


@dataclass(frozen=True, eq=False)
class States:
    """Arrays have one row for each state, in the geometry's space.

    Attributes
    ----------
    rows, starts
        A state stores ``rows[start : start + count]``. Different states have different starts.
    running
        Any state of the one running detector that passed through all of these, for its anchor and
        its guards. None if each state is a fresh fit on its rows, and so its own anchor.
    means
        The mean of what each state holds, where that can differ from its centre.
    """

    retraining: Retraining
    count: int
    centres: Matrix
    radii: Vector
    variances: Vector
    rows: Rows | None
    starts: Counts
    running: Snapshot | None = None
    means: Matrix | None = None

    @staticmethod
    def fitted(
        retraining: Retraining, rows: Rows, count: int, centres: Matrix, radii: Vector
    ) -> "States":
        """A fresh fit on each window ``rows[i : i + count]``, given its centre and radius."""
        if retraining.radius_rule is RadiusRule.SD:
            variances = (radii / retraining.sigmas) ** 2
        else:
            variances = _variances(rows, count, centres)
        return States(retraining, count, centres, radii, variances, rows, np.arange(len(radii)))

    @staticmethod
    def passed(snapshots: Sequence[Snapshot]) -> "States":
        """States of one running detector, which stores the same number of points in each."""
        first = snapshots[0]
        return States(
            first.retraining,
            first.count,
            centres=np.array([each.centre for each in snapshots]),
            radii=np.array([each.radius for each in snapshots]),
            variances=np.maximum([each.variance for each in snapshots], 0),
            rows=np.vstack([each.points for each in snapshots if each.points is not None]),
            starts=first.count * np.arange(len(snapshots)),
            running=first,
            means=np.array([each.mean for each in snapshots]),
        )

    def among(self, chosen: Counts) -> "States":
        """Some of the states."""
        return replace(
            self,
            centres=self.centres.take(chosen, 0),
            radii=self.radii[chosen],
            variances=self.variances[chosen],
            starts=self.starts[chosen],
            means=None if self.means is None else self.means.take(chosen, 0),
        )


def _variances(rows: Rows, window: int, centres: Matrix) -> Vector:
    """Each window's variance from running sums, rounded up by all that they can lose."""
    middle = centres[len(centres) // 2]
    running = np.append(0, np.cumsum(distances_from(middle, rows) ** 2))
    squares = (running[window:] - running[:-window])[: len(centres)] / window
    doubt = EPSILON * (running[window:][: len(centres)] + (window + rows.shape[1]) * squares)
    away = distances_from(middle, centres)
    doubt += 4 * EPSILON * window * away * lengths(centres)
    return np.asarray(np.maximum(squares - away**2, 0) + doubt)
