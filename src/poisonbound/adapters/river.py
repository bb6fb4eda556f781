"""The hardened detector and the metric detector as River anomaly detectors."""

import math
from collections import deque
from collections.abc import Hashable, Mapping
from typing import Any

import polars as pl
from river import base

from poisonbound.adapters.river_metric import MetricDetector
from poisonbound.core.arrays import Matrix
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_MAGNITUDE, MAX_WINDOW
from poisonbound.core.numbers import whole
from poisonbound.families.sphere.detector import FittedSphere, Hypersphere
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.single_record import Single
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.hardening import hardened
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.features.encoding import Encoding
from poisonbound.features.feature import Feature
from poisonbound.features.frames import cell_text
from poisonbound.features.numerals import column_unit
from poisonbound.features.records import coordinates
from poisonbound.features.roles import Roles

__all__ = ["HypersphereDetector", "MetricDetector"]

Record = Mapping[Hashable, Any]


class HypersphereDetector(base.AnomalyDetector):
    """An anomaly detector that keeps learning, within a proved limit on how far it can be moved.

    The score is the distance from the centre in radii, so a score above 1 is an alarm.

    **Warm-up.** The first `warm_up` records given to `learn_one` are trusted: they set the
    anchor, the scales, the radius and the drift budget. Until then every score is 0, as with
    River's own detectors. The radius comes from those records, never from their scores.

    The first record fixes the features: text is a category, and the rest are numbers. A record
    with other features, or with NaN, raises `ValueError` and is not learned.

    Parameters
    ----------
    warm_up
        The number of trusted records.
    window
        The moving average's length. Default: `warm_up`, up to 1,000.
    geometry
        ``scaled``, ``euclidean``, ``mahalanobis``, ``rbf`` or ``cosine``, frozen after the warm-up.
    false_alarms
        The share of the trusted records to leave outside.
    drift_budget
        How far the centre may move, in radii. Default: sized from the drift in those records.

    Attributes
    ----------
    detector
        The `poisonbound.Hypersphere`, for `poisonbound.certify` and `poisonbound.save`. None
        during the warm-up.

    Examples
    --------
    >>> detector = HypersphereDetector(warm_up=100)
    >>> for minute in range(100):
    ...     detector.learn_one({"cpu": 20 + minute % 5})
    >>> round(detector.score_one({"cpu": 30}), 2)
    3.96
    """

    def __init__(
        self,
        warm_up: int = 1000,
        window: int | None = None,
        geometry: str = "scaled",
        false_alarms: float = 0.01,
        drift_budget: float | None = None,
    ) -> None:
        self.warm_up = warm_up
        self.window = window
        self.geometry = geometry
        self.false_alarms = false_alarms
        self.drift_budget = drift_budget
        self.detector: Hypersphere | None = None
        self._trusted: deque[dict[str, Any]] = deque(
            maxlen=whole(warm_up, "warm_up", least=2, most=MAX_WINDOW)
        )
        # A bad option is refused now, and not when the warm-up ends.
        SphereOptions.checked(
            window=window,
            geometry=geometry,
            false_alarms=false_alarms,
            guards=Guards.checked(drift_budget),
        ).window_for(int(warm_up))
        self._encoding = Encoding(())
        self._keys: list[Hashable] = []
        self._bound: FittedSphere | None = None
        self._single: Single | None = None

    def learn_one(self, x: Record) -> None:
        """Learn a record, clipped to the edge if it raises an alarm."""
        if self.detector is None:
            self._warm(x)
        elif single := self._holding(self.detector.fitted, x):
            single.offer()
        else:
            self.detector.offer(self._vectors(x))

    def score_one(self, x: Record) -> float:
        """The distance from the centre in radii, or 0 during the warm-up. Nothing is learned."""
        if self.detector is None:
            return 0.0
        if single := self._holding(self.detector.fitted, x):
            single.measure()
            return float(single.distance[0])
        return float(self.detector.distance(self._vectors(x))[0])

    def _holding(self, fitted: FittedSphere, x: Record) -> Single | None:
        """The quick path with `x` in hand, if it is plainly a good record of numbers."""
        if fitted is not self._bound:
            self._bind(fitted)
        single = self._single
        if single is None or len(x) != len(self._keys):
            return None
        try:
            values = [x[key] for key in self._keys]
            # Summed as Python floats, since the limit overflows in a narrower type.
            if not math.fsum(map(abs, values)) <= MAX_MAGNITUDE:
                return None
            single.record[:] = values
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        return single

    def _vectors(self, x: Record) -> Matrix:
        return self._encoding.encode_record(x)[None]

    def _warm(self, x: Record) -> None:
        if not self._trusted:
            self._keys = sorted(x, key=str)
            self._encoding = Encoding(tuple(_feature(key, x[key]) for key in self._keys))
        if not self._keys:
            raise InputError("the record has no features")
        self._vectors(x)
        cells = zip(self._encoding.features, (x[key] for key in self._keys), strict=True)
        self._trusted.append({each.name: _kept(each, cell) for each, cell in cells})
        if len(self._trusted) == self._trusted.maxlen:
            self._anchor(pl.DataFrame(list(self._trusted)), self._encoding.roles)

    def _anchor(self, trusted: pl.DataFrame, roles: Roles) -> None:
        self.detector = hardened(
            trusted,
            window=self.window,
            geometry=self.geometry,
            false_alarms=self.false_alarms,
            drift_budget=self.drift_budget,
            roles=roles,
        )
        self._trusted.clear()

    def _bind(self, fitted: FittedSphere) -> None:
        """Follow the detector, which its user may have fitted again."""
        sphere, plain = fitted.sphere, fitted.encoding.all_numbers and not fitted.encoding.cosine
        self._single = Single(sphere) if plain and isinstance(sphere, Sphere) else None
        self._bound, self._encoding = fitted, fitted.encoding
        keys = {str(key): key for key in self._keys}
        self._keys = [keys.get(name, name) for name in fitted.encoding.names]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": None, "_single": None}

    def _unit_test_skips(self) -> set[str]:
        """The limit holds for fixed features, so records with other features are refused."""
        return {
            "check_emerging_features",
            "check_disappearing_features",
            "check_radically_disappearing_features",
        }


def _kept(feature: Feature, cell: Any) -> float | str:
    if feature.unit:
        return f"{coordinates(feature, cell)[0]} {feature.unit}"
    return float(cell) if feature.kind == "number" else str(cell)


def _feature(key: Hashable, value: object) -> Feature:
    if unit := column_unit(pl.Series([cell_text(value)])):
        return Feature(str(key), unit=unit)
    return Feature(str(key), "category" if isinstance(value, str) else "number")
