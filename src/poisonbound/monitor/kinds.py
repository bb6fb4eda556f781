"""The kinds of model. Nothing else in this folder, above theirs, tells one from another."""

from typing import Any

from poisonbound.core.options import wrong_type
from poisonbound.monitor.metric.model import MetricModel
from poisonbound.monitor.model import Model
from poisonbound.monitor.sphere.model import SphereModel

KINDS: dict[str, Any] = {each.kind: each for each in (SphereModel, MetricModel)}
UNNAMED = SphereModel.kind
"""The kind of a version 1 model file, which names none."""


def model_of(detector: Any, name: str, others: str = "") -> Model:
    """A user's fitted detector as a model. A refusal calls it `name`, and offers `others` too."""
    for kind in KINDS.values():
        if isinstance(detector, kind.holds):
            model: Model = kind(detector)
            return model
    wanted = " or ".join(f"a {kind.holds.__name__}" for kind in KINDS.values())
    raise wrong_type(detector, name, f"{wanted} (an adapter holds one as an attribute){others}")
