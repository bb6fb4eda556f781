"""The sphere detector that an audit assumed, in words and for JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from poisonbound.core.threat import schedule_in_words
from poisonbound.families.sphere.choices import Learns, Policy, RadiusRule, Scales
from poisonbound.families.sphere.retraining import Retraining

GEOMETRIES = {
    "scaled": "with columns divided by their standard deviation",
    "euclidean": "in the data's own units",
    "mahalanobis": "by Mahalanobis distance",
    "rbf": "in the space of an RBF kernel",
    "cosine": "with records scaled to length 1",
    "own covariance": "by your covariance",
    "own kernel": "in the space of your kernel",
}
LEARNS = {
    Learns.ACCEPTED: "learns only what it accepts",
    Learns.CLIPPED: "learns an alarming record as if it lay on the edge",
    Learns.ALL: "learns every record, alarming or not",
}


@dataclass(frozen=True)
class Assumed:
    """The sphere detector that was audited.

    Attributes
    ----------
    retraining, window, radius
        Those of the first audited policy that has a window, or else of ``grow``.
    windows
        The rows that each policy starts from.
    band
        The values that it accepts, where there is a single feature.
    bandwidth
        The width of an ``rbf`` kernel, in scaled columns.
    similarity
        Under ``cosine``, the least cosine to the centre that it accepts at present.
    """

    retraining: Retraining
    geometry: str
    window: int
    radius: float
    windows: dict[Policy, int]
    rounds: int | None
    band: tuple[float, float] | None
    bandwidth: float | None = None
    heading: str = "Assumed detector"
    batch: int = 1
    similarity: float | None = None
    scales: Scales = Scales.FROZEN
    key = "detector"

    def document(self) -> dict[str, Any]:
        """Its entry in the JSON document."""
        retraining = self.retraining
        return {
            "window": self.window,
            "windows": self.windows,
            "geometry": self.geometry,
            "scales": self.scales,
            "bandwidth": self.bandwidth,
            "radius": self.radius,
            "radius_rule": retraining.radius_rule,
            "sigmas": retraining.sigmas if retraining.radius_rule.is_band else None,
            "learns": retraining.learns,
            "rounds": self.rounds,
            "retrain_every": self.batch if self.rounds is None else None,
            "guards": asdict(retraining.guards),
        }

    def __str__(self) -> str:
        band = f" (now {self.band[0]:.4g} to {self.band[1]:.4g})" if self.band else ""
        if self.similarity is not None:
            band = f" (now a cosine similarity of at least {self.similarity:.4g} to the centre)"
        retrains = schedule_in_words(self.batch, self.rounds)
        held = self.windows.get(Policy.GROW, self.window)
        grow = "" if held == self.window else f" (grow: {held:,})"
        several = " Several ways of forgetting old records (‹policy›) are audited." * (
            len(self.windows) > 1
        )
        guards = [
            f"{name.replace('_', ' ')} {value:g}"
            for name, value in vars(self.retraining.guards).items()
            if value is not None
        ]
        return (
            f"It accepts a record within {self._edge()}{band}. It starts from the last "
            f"{self.window:,} normal row{'s' * (self.window > 1)}{grow}, "
            f"{LEARNS[self.retraining.learns]}, and retrains {retrains}. "
            f"{self._scales()}"
            f"Guards: {', '.join(guards) or 'none'}.{several}"
        )

    def _scales(self) -> str:
        is_band = self.band and self.retraining.radius_rule is not RadiusRule.FIXED
        if is_band or self.geometry not in ("scaled", "mahalanobis", "rbf"):
            return ""
        what = "covariance is" if self.geometry == "mahalanobis" else "scales are"
        return f"Its {what} {self.scales}{' each time' * (self.scales == Scales.REFITTED)}. "

    def _edge(self) -> str:
        retraining = self.retraining
        edge = {
            RadiusRule.FIXED: f"{self.radius:.3g} of the centre",
            RadiusRule.QUANTILE: f"the {1 - retraining.false_alarms:g} quantile of distances",
            RadiusRule.SD: f"{retraining.sigmas:g} standard deviations of the mean",
            RadiusRule.MAD: f"{retraining.sigmas:g} scaled MADs of the median",
        }[retraining.radius_rule]
        if retraining.radius_rule is not RadiusRule.FIXED:
            edge += ", re-estimated as it learns"
            if self.band:
                return edge
        width = f" of bandwidth {self.bandwidth:.3g} on scaled columns" if self.bandwidth else ""
        return f"{edge}, {GEOMETRIES[self.geometry]}{width}"
