"""A model file holds one detector, or one for each group of records."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from poisonbound.core.shown import Shown
from poisonbound.files.model_columns import ModelColumns
from poisonbound.monitor.kinds import model_of
from poisonbound.monitor.model import Model

ONLY = ""
"""The name of the member where there are no groups. No group has an empty name."""


class DetectorGroups(Mapping[str, Any]):
    """What ``fit(by=…)`` makes: a detector for each value of the column `by`, by that value."""

    def __init__(self, by: str, detectors: Mapping[str, Any]) -> None:
        self.by, self._detectors = by, dict(detectors)

    def __getitem__(self, name: str) -> Any:
        return self._detectors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._detectors)

    def __len__(self) -> int:
        return len(self._detectors)

    def __repr__(self) -> str:
        return f"DetectorGroups(by={self.by!r}, groups={len(self)})"


@dataclass(frozen=True, eq=False, repr=False)
class GroupResults(Shown):
    """The result of `fit`, `reanchor` or `certify` for each group of a model.

    Attributes
    ----------
    not_fitted
        Why each other group of the data could not be fitted.
    kept
        The groups that `reanchor` left as they were.
    """

    view = "model_groups:GroupsView"

    detector: DetectorGroups
    groups: dict[str, Any]
    not_fitted: dict[str, str] = field(default_factory=dict)
    kept: tuple[str, ...] = ()
    saved_as: Path | None = None


@dataclass(frozen=True, eq=False)
class Members:
    """The models of one file, all of one kind. The first is among those that were fitted last."""

    by: str | None
    models: dict[str, Model]

    @staticmethod
    def of(detector: Any, name: str = "the detector", others: str = "") -> "Members":
        """A user's detector, or group of detectors."""
        if isinstance(detector, DetectorGroups):
            return Members(detector.by, {x: model_of(y, name) for x, y in detector.items()})
        return Members(None, {ONLY: model_of(detector, name, others)})

    @property
    def first(self) -> Model:
        """The model whose columns stand for those of all."""
        return next(iter(self.models.values()))

    @property
    def detector(self) -> Any:
        """The inverse of `of`."""
        if self.by is None:
            return self.first.detector
        return DetectorGroups(self.by, {name: x.detector for name, x in self.models.items()})

    def columns(self, ignore: Collection[str]) -> ModelColumns:
        """The columns of the records that these models answer."""
        first = self.first
        left_out = {x: None for model in self.models.values() for x in model.encoding.left_out}
        return ModelColumns(
            encoding=replace(first.encoding, left_out=tuple(left_out)),
            ignored=ignore,
            time=first.roles.time,
            time_format=first.roles.time_format,
            needs_time=first.needs_time,
            by=self.by,
            groups=tuple(self.models),
        )
