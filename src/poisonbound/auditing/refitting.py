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
        from poisonbound.auditing.scales import EitherScales

        batch, is_stated = self._batch(threat), self.retrain_every is not None or threat.rounds
        unstated: dict[str, tuple[str, ...]] = {} if is_stated else {"retrain_every": ()}
        designs = (replace(x, batch=batch, unstated=x.unstated | unstated) for x in spheres.designs)
        return EitherScales(replace(spheres, designs=tuple(designs)))

    def stated_batch(self, threat: Threat) -> int | None:
        """The arrivals in a batch, or None if no option says when the detector retrains."""
        return self._batch(threat) if self.retrain_every is not None or threat.rounds else None

    def _batch(self, threat: Threat) -> int:
        if self.retrain_every is None:
            return 1
        if threat.rounds is not None:
            raise InputError(
                "‹retrain_every› fixes the size of a batch, and ‹rounds› allows batches of any "
                "size; give one of them"
            )
        return whole(self.retrain_every, "‹retrain_every›", most=MAX_BATCH)
