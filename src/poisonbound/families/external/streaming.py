"""River detectors, which learn record by record."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poisonbound.core.alarm_rate import DEFAULT_FALSE_ALARMS
from poisonbound.core.arrays import Flags, Matrix
from poisonbound.families.detectors import Verdicts
from poisonbound.families.external.presenting import Presenter
from poisonbound.families.external.stream_model import StreamRules, is_filter, started
from poisonbound.families.external.wrapped import calling


@dataclass(eq=False)
class Streaming:
    """A filter gets every record and decides for itself what to learn.

    A bare scorer gets a fixed threshold, and learns only the records that it accepts.
    """

    model: Any
    rules: StreamRules
    present: Presenter
    false_alarms: float | None

    @staticmethod
    def start(
        untrained: Any, present: Presenter, window: Matrix, false_alarms: float | None
    ) -> "Streaming":
        """Score and then learn each row of the first window."""
        if false_alarms is None and not is_filter(untrained):
            false_alarms = DEFAULT_FALSE_ALARMS
        with calling("learn"):
            model, rules = started(untrained, present(window), false_alarms)
        return Streaming(model, rules, present, false_alarms)

    @property
    def sees_alarms(self) -> bool:
        """Whether it is a filter, or a pipeline that ends in one."""
        return is_filter(self.model)

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record."""
        with calling("score"):
            scores = [self.rules.score(self.model, each) for each in self.present(records)]
            alarms = [self.rules.rejects(self.model, score) for score in scores]
        return Verdicts(np.array(scores, float), ~np.array(alarms, bool))

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Learn the round's records in order."""
        with calling("learn"):
            for record, learns in zip(
                self.present(records), accepted | self.sees_alarms, strict=True
            ):
                if self.rules.scoring_learns:
                    self.rules.arrive(self.model, record)
                if learns:
                    self.rules.learn(self.model, record)

    def copy(self) -> "Streaming":
        """River's ``clone`` would forget what was learned."""
        with calling("be copied"):
            return replace(self, model=deepcopy(self.model))
