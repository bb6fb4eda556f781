"""The limit of a guard: what it never accepts, whatever its detector learns.

See docs/proofs/any-detector.md.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from river import compose

from poisonbound.core.arrays import Counts, Flags, Vector
from poisonbound.core.errors import InputError
from poisonbound.families.external import batch_model, stream_model
from poisonbound.families.external.batch_model import BatchModel, count_of, take
from poisonbound.families.external.ranges import Ranges, columns_of, upper_limit
from poisonbound.families.external.stream_model import Record, StreamRules

LIMIT_FALSE_ALARMS = 0.002
LEAST_VETTED = 10
BLOCKS = 10
"""The vetted rows are split into runs, since neighbours in time resemble each other."""
FROZEN_ROWS, SCORED_ROWS, TRIAL_ROWS = 1000, 10_000, 8
CATEGORIES_SHOWN = 6


@dataclass(frozen=True, eq=False)
class FrozenCopy:
    """A copy of the detector that never learns again, and the highest score that it lets pass."""

    model: Any
    rules: StreamRules | None
    threshold: float = 0.0
    spread: float = 1.0

    def scores(self, rows: Any) -> Vector:
        """High is anomalous."""
        if self.rules is None:
            return np.asarray(self.model.scores(rows))
        return np.array([self.score(record) for record in rows], float)

    def score(self, record: Record) -> float:
        """For a River detector."""
        if compose.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT:
            raise InputError("under River's learn_during_predict a guard's limit would move")
        return self.rules.arrive(self.model, record)  # type: ignore[union-attr]


@dataclass(frozen=True)
class Anchoring:
    """How a limit is set from vetted rows. Half of `false_alarms` goes to each of its two parts."""

    false_alarms: float = LIMIT_FALSE_ALARMS
    ignore: tuple[Hashable, ...] = ()
    seed: int = 0

    def limit(self, detector: Any, vetted: Any) -> "Limit":
        """The same detector and rows always give the same limit."""
        if (count := count_of(vetted)) < LEAST_VETTED:
            raise InputError(
                f"a guard needs at least {LEAST_VETTED} vetted rows, and got n_samples={count}"
            )
        ranges = Ranges.fit(vetted, self.false_alarms / 2, self.ignore)
        frozen = self._frozen(detector, vetted, ranges)
        if not (frozen or ranges.numbers or ranges.categories):
            raise InputError(
                "no limit can be set: no column has a range, and the detector's scores do not "
                "repeat; give the vetted rows as a table or an array of numbers"
            )
        return Limit(ranges, frozen, hasattr(detector, "learn_one"), self)

    def _frozen(self, detector: Any, vetted: Any, ranges: Ranges) -> FrozenCopy | None:
        """None unless a record's score depends on that record alone."""
        learned, held_out = (take(vetted, places) for places in _split(vetted, ranges))
        if hasattr(detector, "learn_one"):
            untrained = stream_model.untrained_copy(detector, self.seed)
            model, rules, _ = stream_model.trained(untrained, learned)
            frozen, varies = FrozenCopy(model, rules), rules.scoring_learns
        else:
            model = BatchModel.fit(batch_model.untrained_copy(detector, self.seed), learned)
            trial = take(held_out, _spaced(np.arange(count_of(held_out)), TRIAL_ROWS))
            frozen, varies = FrozenCopy(model, None), model.depends_on_batch(trial)
        scores = np.empty(0) if varies else frozen.scores(held_out)
        if not (len(scores) and np.isfinite(scores).all() and np.ptp(scores)):
            return None
        threshold = upper_limit(scores, self.false_alarms / 2)
        spread = threshold - float(scores.min()) or float(np.ptp(scores))
        # The slack keeps a score that ties with the threshold inside, however it is rounded.
        return FrozenCopy(frozen.model, frozen.rules, threshold + 1e-9 * spread, spread)


@dataclass(frozen=True, eq=False, repr=False)
class Limit:
    """The records that a guarded detector can ever accept. Printing it states the ranges.

    It never changes, so clones and copies of a guard share it.
    """

    ranges: Ranges
    frozen: FrozenCopy | None
    streams: bool
    anchoring: Anchoring

    def rejects(self, rows: Any) -> Flags:
        """Which rows are out of reach, in the form that the guard takes; for River, dicts."""
        return self.excess(rows) > 0

    def excess(self, rows: Any) -> Vector:
        """Positive for a row beyond the limit, and larger the farther it is."""
        if self.streams:
            return np.array([self.excess_of(record) for record in rows], float)
        excess = self.ranges.excess(rows)
        if frozen := self.frozen:
            beyond = (frozen.scores(rows) - frozen.threshold) / frozen.spread
            excess = np.maximum(excess, np.where(np.isnan(beyond), 1, beyond))
        return np.asarray(excess)

    def excess_of(self, record: Record) -> float:
        """The same for one record in River's form."""
        if not self.ranges.holds(record):
            return 1.0
        if not (frozen := self.frozen):
            return 0.0
        if not record.keys() <= self._names:  # A new feature could make a model draw new weights.
            record = {name: value for name, value in record.items() if name in self._names}
        beyond = (frozen.score(record) - frozen.threshold) / frozen.spread
        return beyond if beyond == beyond else 1.0

    @cached_property
    def _names(self) -> frozenset[Hashable]:
        return frozenset(self.ranges.names)

    def conditions(self) -> Iterator[str]:
        """What a record must meet to be accepted, in words."""
        ranges = self.ranges
        for name in ranges.names:
            column = f"column {name}" if isinstance(name, int) else str(name)
            missing = ", or missing" * (name in ranges.optional)
            if name in ranges.numbers:
                low, high = (f"{end:.15g}" for end in ranges.numbers[name])
                yield f"{column} is {low if low == high else f'from {low} to {high}'}{missing}"
            elif name in ranges.categories:
                known = sorted(map(str, ranges.categories[name]))
                many = f"the {len(known):,} values in the vetted rows"
                values = ", ".join(known) if len(known) <= CATEGORIES_SHOWN else many
                yield f"{column} is one of {values}{missing}"
            else:
                yield f"{column} has any value"
        if self.frozen:
            yield "a copy of the detector, frozen on the vetted rows, lets it pass"

    def __str__(self) -> str:
        lines = (f"  {x if x.isprintable() else repr(x)}" for x in self.conditions())
        return "\n".join(["Whatever it learns, it accepts a record only if", *lines])

    def __repr__(self) -> str:
        return f"<Limit on {len(self.ranges.numbers) + len(self.ranges.categories)} columns>"

    def __deepcopy__(self, _: object) -> Self:
        return self


class Guard:
    """What ``poisonbound.guard`` returns, in any library's conventions."""

    detector: Any
    limit: Limit
    learns: str


def _split(vetted: Any, ranges: Ranges) -> tuple[Counts, Counts]:
    """The rows to fit on, among them one of each category, and the rows to set the threshold on."""
    places = np.arange(count_of(vetted))
    is_held_out = places * BLOCKS // len(places) % 2 == 1
    learned = _spaced(places[~is_held_out], FROZEN_ROWS)
    columns = columns_of(vetted) if ranges.categories else {}
    for name in ranges.categories:
        learned = np.union1d(learned, np.unique(columns[name].astype(str), return_index=True)[1])
    return learned, _spaced(np.setdiff1d(places[is_held_out], learned), SCORED_ROWS)


def _spaced(places: Counts, most: int) -> Counts:
    return np.take(places, np.linspace(0, len(places) - 1, min(len(places), most)).astype(int))
