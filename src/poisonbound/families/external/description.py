"""A probed detector and its retraining loop, in words and for JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from poisonbound.core.results import Tally
from poisonbound.families.external.retraining_loop import SHORT_ROUND

CONDITIONS_SHOWN = 12


@dataclass(frozen=True)
class GuardReport:
    """What a guard's limit is, what it proves and what it costs.

    Attributes
    ----------
    limit
        The conditions that an accepted record must meet.
    out_of_reach
        The detected targets that lie beyond the limit.
    false_alarms
        The share of the normal rows that the limit rejects; None if they are too few. Unless the
        guard was `given`, this is a limit set on their first half, and tried on the second.
    """

    limit: tuple[str, ...]
    out_of_reach: Tally
    false_alarms: float | None
    given: bool

    def __str__(self) -> str:
        conditions = list(self.limit[:CONDITIONS_SHOWN])
        if more := len(self.limit) - len(conditions):
            conditions.append(f"and {more:,} more conditions in ‹json›")
        anchor = "its own limit" if self.given else "a limit set on all the normal rows"
        said = f"It is guarded by {anchor}, and accepts a record only if {'; '.join(conditions)}."
        if self.false_alarms is None:
            return said
        share = f"{100 * self.false_alarms:.3g}%"
        if self.given:
            return f"{said} That rejects {share} of the normal rows."
        return (
            f"{said} A limit set on the first half of the normal rows rejects {share} of the "
            "second half."
        )


@dataclass(frozen=True)
class ProbedDetector:
    """Someone else's detector, and the loop that it was probed in.

    Attributes
    ----------
    streams, sees_alarms
        Whether it learns record by record, and whether rejected records reach it.
    scaled, own_rows
        Whether it gets scaled numbers, or else the rows with their own names and categories.
    y
        The column that it is given as ``y``, if it scores one value.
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
    own_rows: bool
    y: str | None
    guard: GuardReport | None
    grows: bool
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
        sees = "number columns " + (scaling if self.scaled else "in the data's own units")
        if self.own_rows:
            sees = "the rows in their own columns and units"
        if self.y:
            sees += f", with the last column, {self.y}, as y"
        if self.sees_alarms:
            learns = f"is given every record{' within the limit' * bool(self.guard)} to learn from"
        elif self.streams:
            learns = "learns the records that it accepted"
        elif self.grows:
            learns = "is refitted on those and all that it accepted since"
        else:
            learns = f"is refitted on the last {self.window:,} that it accepted"
        shares = ", ".join(f"{share:.0%}" for share in self.shares)
        fewer = ", and with fewer records in each retraining" * (
            len(self.shares) > 1 and self.retrain_every > SHORT_ROUND
        )
        guard = self.guard or "‹guarded› shows what poisonbound.guard would put out of reach."
        every = "arrival" if self.retrain_every == 1 else f"{self.retrain_every:,} arrivals"
        return (
            f"{self.settings}. {threshold}, and it sees {sees}. It starts from the "
            f"last {self.window:,} normal rows, and after every {every} it {learns}. "
            f"Attacks were tried at {shares} of the traffic{fewer}, for up to "
            f"{self.most_arrivals:,} arrivals. The attacker may query the detector freely. {guard}"
        )
