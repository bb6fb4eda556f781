"""What fit, watch, certify and reanchor ask of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import polars as pl

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.core.certificate import Certificate
from poisonbound.core.shown import Shown
from poisonbound.core.threat import Threat
from poisonbound.features.encoding import Encoding
from poisonbound.features.roles import Roles
from poisonbound.features.traffic import Traffic
from poisonbound.files.model_arrays import Parts

_ROLES = ("label", "normal", "time", "time_format")


class Fitted(Protocol):
    """The result of a fit: a frozen dataclass that is `Shown`."""

    @property
    def detector(self) -> Any: ...
    @property
    def saved_as(self) -> Path | None: ...


Recipe: TypeAlias = Callable[[Traffic, Roles], Fitted]
"""It fits one detector on traffic whose columns have these roles."""


class Bound(NamedTuple):
    """A ``limit`` or a ``fence`` on one column, in the data's units."""

    what: str
    column: str
    low: float
    high: float


class Model(ABC):
    """One fitted detector at work. A subclass is a kind of model, and is listed in `kinds`.

    Attributes
    ----------
    kind, holds
        The name for ``--kind`` and the model file, and the class of its detector.
    measure
        What ``watch`` calls a record's figure. A figure above 1 is an alarm.
    """

    kind: ClassVar[str]
    holds: ClassVar[type]
    measure: ClassVar[str]
    needs_time: ClassVar[bool] = False

    def __init__(self, detector: Any, encoding: Encoding) -> None:
        self.detector, self.encoding = detector, encoding
        self.roles: Roles = detector.roles

    @staticmethod
    @abstractmethod
    def recipe(options: Mapping[str, Any]) -> Recipe:
        """How to fit one with the detector options and guards that the user gave."""

    @abstractmethod
    def recipe_again(self, changes: Mapping[str, Any]) -> Recipe:
        """How to fit one like this afresh, with the options of ``reanchor`` that the user gave."""

    @abstractmethod
    def offer(self, records: Matrix, times: Vector | None) -> tuple[Vector, list[tuple[int, str]]]:
        """Judge and learn records. Returns their figures, and each notice with its place."""

    @abstractmethod
    def affordable(self, work: float) -> int:
        """How many records it learns in about so many arithmetic steps."""

    @abstractmethod
    def bounds(self) -> list[Bound]:
        """What is proved now. Another thread may ask this while records are learned."""

    @abstractmethod
    def status(self, targets: pl.DataFrame, rounds: int | None) -> Shown:
        """What holds now, with a floor and an attack for the nearest of these targets."""

    @abstractmethod
    def certificate(self, threat: Threat) -> Certificate:
        """What is proved about one target."""

    @abstractmethod
    def own_parts(self) -> Parts:
        """Everything that its future depends on, but its columns. The arrays are copies."""

    @classmethod
    @abstractmethod
    def from_own_parts(cls, parts: Parts, encoding: Encoding, roles: Roles) -> Self:
        """The inverse of `own_parts`."""

    def pack(self) -> Parts:
        """The model as it stands, in parts that later records do not change."""
        header, arrays = self.own_parts()
        return Parts(self._columns | header, arrays)

    @classmethod
    def unpack(cls, parts: Parts) -> Self:
        """The inverse of `pack`."""
        encoding, given = Encoding.from_json(parts.header["encoding"]), parts.header["roles"]
        ignored = [x for x in encoding.left_out if x not in (given["label"], given["time"])]
        return cls.from_own_parts(parts, encoding, replace(encoding.roles, **given, ignore=ignored))

    @cached_property
    def _columns(self) -> dict[str, Any]:
        roles = {name: getattr(self.roles, name) for name in _ROLES}
        return {"kind": self.kind, "encoding": self.encoding.to_json(), "roles": roles}
