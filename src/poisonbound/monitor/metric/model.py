"""A metric detector behind the interface that every kind of model has."""

from collections.abc import Mapping
from typing import Any, Self

import polars as pl

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.errors import InputError
from poisonbound.core.threat import Threat
from poisonbound.families.metric.audited import MetricState
from poisonbound.families.metric.detector import MetricDetector, run
from poisonbound.families.metric.saving import pack_metric, unpack_metric
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.files.model_arrays import Parts
from poisonbound.monitor.metric.status import MetricStatus, fit_metric, status_of
from poisonbound.monitor.model import Bound, Model, Recipe

STEPS_A_RECORD = 300


class MetricModel(Model):
    """Its figure is the highest of its tests' scores."""

    kind, holds, measure, needs_time = "metric", MetricDetector, "score", True
    detector: MetricDetector

    def __init__(self, detector: MetricDetector) -> None:
        super().__init__(detector, detector.encoding)

    @staticmethod
    def recipe(options: Mapping[str, Any]) -> Recipe:
        if given := [name for name in options if name != "seed"]:
            raise InputError(f"a metric detector has nothing to tune, so leave out ‹{given[0]}›")
        return fit_metric

    def recipe_again(self, changes: Mapping[str, Any]) -> Recipe:
        return self.recipe(changes)

    def offer(self, records: Matrix, times: Vector | None) -> tuple[Vector, list[tuple[int, str]]]:
        assert times is not None
        verdicts = run(self.detector.state, records[:, 0], times, learns=True)
        name, places = self.encoding.names[0], verdicts.notice.nonzero()[0].tolist()
        return verdicts.scores, [(place, verdicts.reason(place, name) or "") for place in places]

    def affordable(self, work: float) -> int:
        return int(work / STEPS_A_RECORD)

    def bounds(self) -> list[Bound]:
        detector, name = self.detector, self.encoding.names[0]
        return [Bound("limit", name, *detector.limits), Bound("fence", name, *detector.fences)]

    def status(self, targets: pl.DataFrame, rounds: int | None) -> MetricStatus:
        _refuse_limits(Threat(None, rounds))
        return status_of(self.detector, self.encoding.encode(targets))

    def certificate(self, threat: Threat) -> Certificate:
        _refuse_limits(threat)
        return MetricState(self.detector).certify(self.encoding.encode_record(threat.target), None)

    def own_parts(self) -> Parts:
        numbers, arrays = pack_metric(self.detector.state)
        return Parts({"metric": numbers}, arrays)

    @classmethod
    def from_own_parts(cls, parts: Parts, encoding: Encoding, roles: Roles) -> Self:
        if encoding.width != 1 or roles.time is None:
            raise ValueError("it does not have one number column and a time")
        state = unpack_metric(Parts(parts.header["metric"], parts.arrays))
        return cls(MetricDetector.running(state, encoding, roles))


def _refuse_limits(threat: Threat) -> None:
    for name in ("rounds", "share", "horizon"):
        if getattr(threat, name) is not None:
            raise InputError(
                f"a metric detector's guarantee holds for any attacker, so leave out ‹{name}›"
            )
