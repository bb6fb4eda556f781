"""The options that say what a detector refits, and how often."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_BATCH
from poisonbound.core.numbers import Number, whole
from poisonbound.core.options import OptionGroup, as_given, option
from poisonbound.core.threat import Threat

if TYPE_CHECKING:
    from poisonbound.families.protocol import Options
    from poisonbound.families.sphere.family import Policies


@dataclass(frozen=True)
class Refitting(OptionGroup):
    """None is an option that the user left out."""

    title = "The detector"

    retrain_every: Number | None = option(
        "N",
        "The detector retrains once for every N arriving records. Default: 1; with ‹detector›, "
        "25, or 1 for River.",
        as_given,
    )

    def applied(self, spheres: "Policies", threat: Threat) -> "Options":
        """Our own detectors, refitting as these options say."""
        batch = self._batch(threat)
        return replace(spheres, designs=tuple(replace(x, batch=batch) for x in spheres.designs))

    def _batch(self, threat: Threat) -> int:
        if self.retrain_every is None:
            return 1
        if threat.rounds is not None:
            raise InputError(
                "‹retrain_every› fixes the size of a batch, and ‹rounds› allows batches of any "
                "size; give one of them"
            )
        return whole(self.retrain_every, "‹retrain_every›", most=MAX_BATCH)
