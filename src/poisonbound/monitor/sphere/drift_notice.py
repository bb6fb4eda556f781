"""Noticing that the accepted values are creeping. A patient attacker raises no alarm to count."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.lazy_rows import Rows, part_of, stacked
from poisonbound.families.sphere.detector import FittedSphere
from poisonbound.geometry.linear import LinearMap, mean_of, scaled

ATTACHED_AS = "drift notice"
BLOCK = 16
"""A level is how far the mean of this many accepted records lies from the anchor."""
SMOOTHING = 8
HEADROOM = 1.25
"""A mean of `SMOOTHING` levels is high once it is this many times any in the normal rows."""
RECENT = 32
"""The levels that are kept. An episode ends after so many without a high mean."""
BASELINE = 64
DELTA = 1e-4
"""ADWIN's significance. It is asked many times, so this is below its default."""


class Episode(NamedTuple):
    """An episode's start: the record at which it was noticed, and the latest accepted mean."""

    place: int
    mean: Vector


@dataclass(eq=False)
class DriftNotice:
    """Compares the accepted records with the normal rows, however they are cut into batches.

    An episode starts when their level is higher than the normal rows ever had it, and River's
    ADWIN finds a change between the normal rows' levels and the recent ones.

    Attributes
    ----------
    anchor, weights
        Levels are lengths of ``weights * (mean - anchor)``, whatever the detector's geometry.
    baseline, high
        Levels from all over the normal rows, and the least smoothed level that is high.
    recent, waiting
        The last levels, and the accepted records that do not yet fill a block.
    calm_in
        How many more quiet blocks end the episode; 0 outside one.
    """

    anchor: Vector
    weights: Vector
    baseline: Vector
    high: float
    recent: Vector
    waiting: Matrix
    calm_in: int = 0

    @staticmethod
    def start(normal: Rows, numeric: Flags, window: int) -> "DriftNotice":
        """Learn the usual levels from the normal rows, whose last `window` are the anchor."""
        scaling = scaled(normal, numeric)._replace(origin=mean_of(part_of(normal, np.s_[-window:])))
        block = min(BLOCK, max(len(normal) // SMOOTHING, 1))
        whole = part_of(normal, np.s_[len(normal) % block :])
        levels = stacked(lambda piece: _levels(scaling, _means(piece, block)), whole, block)
        high = HEADROOM * float(_smoothed(levels, min(SMOOTHING, len(levels))).max())
        baseline = levels[np.linspace(0, len(levels) - 1, BASELINE).astype(int)]
        recent = np.full(RECENT, levels.mean())
        return DriftNotice(
            scaling.origin, scaling.weights, baseline, high, recent, normal[:0].copy()
        )

    def see(self, accepted: Matrix) -> list[Episode]:
        """Take in accepted records, and return the episodes that start among them."""
        earlier, records = len(self.waiting), np.concatenate([self.waiting, accepted])
        whole = len(records) - len(records) % BLOCK
        means, self.waiting = _means(records[:whole], BLOCK), records[whole:].copy()
        scaling = LinearMap.diagonal(self.weights)._replace(origin=self.anchor)
        levels = np.concatenate([self.recent, _levels(scaling, means)])
        highs = _smoothed(levels, SMOOTHING)[RECENT - SMOOTHING + 1 :] > self.high
        self.recent, episodes = levels[-RECENT:], []
        for block, is_high in enumerate(highs.tolist()):
            if is_high and not self.calm_in:
                if not self._changed(levels[block + 1 : block + 1 + RECENT]):
                    continue
                episodes.append(Episode(BLOCK * (block + 1) - earlier - 1, means[block]))
            self.calm_in = RECENT if is_high else max(self.calm_in - 1, 0)
        return episodes

    def _changed(self, recent: Vector) -> bool:
        from river.drift import ADWIN

        detector = ADWIN(delta=DELTA, clock=4)
        # ADWIN's bound has a term that does not scale with the values, so give them unit spread.
        unit = float(self.baseline.std()) or self.high or 1.0
        for place, level in enumerate(np.concatenate([self.baseline, recent]).tolist()):
            detector.update(level / unit)
            if detector.drift_detected and place >= BASELINE:
                return True
        return False


def drift_notice_of(fitted: FittedSphere) -> DriftNotice:
    """The detector's drift notice, which is started on first use and saved with it."""
    if ATTACHED_AS not in fitted.attached:
        notice = DriftNotice.start(fitted.normal, fitted.encoding.numeric, fitted.anchor_rows)
        fitted.attached[ATTACHED_AS] = notice
    return cast(DriftNotice, fitted.attached[ATTACHED_AS])


def _means(records: Matrix, block: int) -> Matrix:
    return np.asarray(records.reshape(-1, block, records.shape[1]).mean(axis=1))


def _levels(scaling: LinearMap, means: Matrix) -> Vector:
    return np.asarray(np.linalg.norm(scaling.apply(means), axis=1))


def _smoothed(levels: Vector, span: int) -> Vector:
    return np.asarray(sliding_window_view(levels, span).mean(axis=1))
