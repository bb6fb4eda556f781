"""The nearest-neighbour detector that an audit assumed, in words and for JSON."""

from dataclasses import dataclass
from typing import Any

from poisonbound.core.threat import schedule_in_words
from poisonbound.families.neighbours.design import Design

GEOMETRIES = {
    "scaled": "with columns divided by their standard deviation",
    "euclidean": "in the data's own units",
    "mahalanobis": "by Mahalanobis distance",
    "own covariance": "by your covariance",
    "cosine": "with records scaled to length 1",
}


@dataclass(frozen=True)
class AssumedNeighbours:
    """`windows` and `radii` hold each audited policy's own, as the radius depends on the window."""

    design: Design
    windows: dict[str, int]
    radii: dict[str, float]
    rounds: int | None
    heading = "Assumed detector"
    key = "detector"

    @property
    def window(self) -> int:
        """That of the sliding window if it is audited, and else that of ``grow``."""
        return self.windows[self._typical]

    @property
    def radius(self) -> float:
        """The same policy's radius."""
        return self.radii[self._typical]

    @property
    def _typical(self) -> str:
        return "oldest-out" if "oldest-out" in self.windows else "grow"

    def document(self) -> dict[str, Any]:
        """Its entry in the JSON document."""
        design = self.design
        return {
            "neighbours": design.neighbours,
            "window": self.window,
            "windows": self.windows,
            "geometry": design.geometry_name,
            "scales": design.scales,
            "radius": self.radius,
            "radii": self.radii,
            "radius_rule": design.radius_rule,
            "learns": design.learns,
            "rounds": self.rounds,
            "retrain_every": design.retrain_every if self.rounds is None else None,
            "guards": {"drift_budget": design.drift_budget},
        }

    def __str__(self) -> str:
        design = self.design
        count, budget = design.neighbours, design.drift_budget
        near = "a stored record lies" if count == 1 else f"at least {count} stored records lie"
        starts = " ".join(map(self._start, self.windows))
        rule = f"The radius is re-estimated as the {1 - design.false_alarms:g} quantile of the "
        rule += "stored records' own scores. "
        what = {"scaled": "scales are", "mahalanobis": "covariance is"}.get(design.geometry_name)
        return (
            f"It accepts a record if {near} within its radius, "
            f"{GEOMETRIES[design.geometry_name]}. {starts} {rule * design.refits_radius}It learns "
            f"{'every record, alarming or not' if design.learns_all else 'only what it accepts'}, "
            f"and retrains {schedule_in_words(design.retrain_every, self.rounds)}. "
            f"{f'Its {what} {design.scales}. ' if what else ''}"
            f"Guards: {'none' if budget is None else f'drift budget {budget:g}'}."
        )

    def _start(self, policy: str) -> str:
        radius = self.radii[policy]
        similarity = f" (a cosine similarity of at least {max(1 - radius**2 / 2, -1):.4g})"
        return (
            f"Under {policy} it starts from the last {self.windows[policy]:,} normal rows, with a "
            f"radius of {radius:.3g}{similarity * (self.design.geometry_name == 'cosine')}."
        )
