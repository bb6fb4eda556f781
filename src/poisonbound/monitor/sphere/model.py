"""A hypersphere behind the interface that every kind of model has."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import polars as pl

from poisonbound.auditing.one_target import certificate_of
from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.threat import Threat
from poisonbound.families.sphere.detector import Hypersphere
from poisonbound.families.sphere.family import Policies
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.hardening import with_budget
from poisonbound.families.sphere.options import DetectorOptions
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.files.model_arrays import Parts
from poisonbound.monitor.model import Bound, Model, Recipe
from poisonbound.monitor.sphere.noticing import Noticing
from poisonbound.monitor.sphere.parts import pack_design, pack_state, unpack
from poisonbound.monitor.sphere.status import Status, attacked_status, fit_sphere, limits_of


class SphereModel(Model):
    """Its figure is the distance from the centre, in radii."""

    kind, holds, measure = "sphere", Hypersphere, "distance"
    detector: Hypersphere

    def __init__(self, detector: Hypersphere) -> None:
        super().__init__(detector, detector.fitted.encoding)
        self._noticing = Noticing(detector)

    @staticmethod
    def recipe(options: Mapping[str, Any]) -> Recipe:
        options = {"learns": "clipped", **options}
        given = DetectorOptions.checked(*map(options.get, DetectorOptions.declared()))
        guards = Guards.checked(*map(options.get, Guards.declared()))
        return partial(fit_sphere, Policies.checked(given, guards, [given.policy]))

    def recipe_again(self, changes: Mapping[str, Any]) -> Recipe:
        design = self.detector.design
        design = replace(design, window=changes.get("window", design.window))
        if "drift_budget" in changes:
            design = with_budget(design, changes["drift_budget"])
        return partial(fit_sphere, Policies((design,)))

    def offer(self, records: Matrix, times: Vector | None) -> tuple[Vector, list[tuple[int, str]]]:
        return self._noticing.offer(records)

    def affordable(self, work: float) -> int:
        return self.detector.fitted.sphere.affordable(work)

    def bounds(self) -> list[Bound]:
        """They follow from the anchor, which no record moves."""
        return self._bounds

    def status(self, targets: pl.DataFrame, rounds: int | None) -> Status:
        return attacked_status(self.detector, targets, rounds)

    def certificate(self, threat: Threat) -> Certificate:
        return certificate_of(self.detector, threat)

    def own_parts(self) -> Parts:
        design, state = self._design, pack_state(self.detector.fitted)
        arrays = {name: array.copy() for name, array in (state.arrays | design.arrays).items()}
        return Parts(design.header | state.header, arrays)

    @classmethod
    def from_own_parts(cls, parts: Parts, encoding: Encoding, roles: Roles) -> Self:
        return cls(unpack(parts, encoding, roles))

    @cached_property
    def _design(self) -> Parts:
        return pack_design(self.detector.design)

    @cached_property
    def _bounds(self) -> list[Bound]:
        limits = limits_of(self.detector)
        return [Bound("limit", x.column, float(x.below), float(x.above)) for x in limits]
