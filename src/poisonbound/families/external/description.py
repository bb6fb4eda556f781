"""A probed detector and its retraining loop, in words and for JSON."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class ProbedDetector:
    """Someone else's detector, and the loop that it was probed in.

    Attributes
    ----------
    streams, sees_alarms
        Whether it learns record by record, and whether rejected records reach it.
    false_alarms
        The share of training scores above its threshold; None if the threshold is its own.
    shares, most_arrivals
        The shares of the traffic that were tried, and the step budget of each run.
    """

    name: str
    settings: str
    streams: bool
    scaled: bool
    window: int
    retrain_every: int
    false_alarms: float | None
    sees_alarms: bool
    shares: tuple[float, ...]
    most_arrivals: int
    heading = "Probed detector"
    key = "probed"

    def document(self) -> dict[str, Any]:
        """Its entry in the JSON document."""
        return asdict(self)

    def __str__(self) -> str:
        threshold = "It keeps its own threshold"
        if self.false_alarms is not None:
            percent = f"{100 * self.false_alarms:.3g}%"
            threshold = f"Its threshold leaves {percent} of its training scores outside"
        scaling = "scaled to lie between 0 and 1" if self.streams else "standardised"
        units = scaling if self.scaled else "in the data's own units"
        if self.sees_alarms:
            learns = "is given every record to learn from"
        elif self.streams:
            learns = "learns the records that it accepted"
        else:
            learns = f"is refitted on the last {self.window:,} that it accepted"
        shares = ", ".join(f"{share:.0%}" for share in self.shares)
        every = "arrival" if self.retrain_every == 1 else f"{self.retrain_every:,} arrivals"
        return (
            f"{self.settings}. {threshold}, and it sees number columns {units}. It starts from the "
            f"last {self.window:,} normal rows, and after every {every} it {learns}. "
            f"Attacks were tried at {shares} of the traffic, for up to {self.most_arrivals:,} "
            "arrivals. The attacker may query the detector freely."
        )
