"""``guard``: a proved limit around someone else's detector."""

from collections.abc import Hashable, Iterable
from typing import Any

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import proportion, whole
from poisonbound.families.external.batch_model import steps_of
from poisonbound.families.external.limit import LIMIT_FALSE_ALARMS, Anchoring, Guard
from poisonbound.families.external.loading import require_detector

LEARNS = ("accepted", "within-limit")


def guard(
    detector: Any,
    vetted: Any,
    *,
    false_alarms: float = LIMIT_FALSE_ALARMS,
    ignore: Iterable[Hashable] = (),
    learns: str = "accepted",
    seed: int = 0,
) -> Any:
    """Wrap a scikit-learn, PyOD or River detector in a limit that no poison can move.

    The result is trained on the vetted rows, and keeps the conventions of the detector's library.
    It accepts a record only if the detector and the limit both do. Refitting, cloning and pickling
    keep the limit; only its method ``reanchor(vetted)`` sets a new one. ``print(safe.limit)``
    states it in the data's units.

    Parameters
    ----------
    detector
        A detector or a whole pipeline, with any scaler inside it. Only its settings are used.
    vetted
        Rows that you trust, in the form that the detector takes. For River: dicts or a table, and
        for a detector that scores ``y``, pairs ``(x, y)`` or plain numbers.
    false_alarms
        The share of rows like the vetted ones that the limit is sized to reject. A smaller share
        widens it.
    ignore
        Columns that get no range, such as those that the pipeline drops.
    learns
        ``accepted``, or ``within-limit`` to learn every record inside the limit, which suits a
        detector that used to be refitted on all its traffic. The limit holds either way.
    seed
        Seeds the limit's frozen copy of the detector, if the detector has no seed of its own.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.neighbors import LocalOutlierFactor
    >>> vetted = np.random.default_rng(0).normal(50, 5, size=(2000, 2))
    >>> safe = guard(LocalOutlierFactor(), vetted)
    >>> safe.fit(np.vstack([vetted, vetted[:100] + 45])).predict([[50, 50], [95, 95]]).tolist()
    [1, -1]
    """
    require_detector(detector)
    if isinstance(detector, Guard):
        raise InputError("this detector is guarded already; its reanchor sets a new limit")
    if learns not in LEARNS:
        raise InputError(f"‹learns› must be {' or '.join(LEARNS)}, not {learns!r}")
    anchoring = Anchoring(
        proportion(false_alarms, "‹false_alarms›"),
        (ignore,) if isinstance(ignore, str) else tuple(ignore),
        whole(seed, "‹seed›", least=0),
    )
    if hasattr(detector, "learn_one"):
        from poisonbound.adapters.guarded_river import guarded_stream

        return guarded_stream(detector, vetted, anchoring, learns)
    if any(kind.__module__.startswith("pyod.") for kind in type(steps_of(detector)[-1]).__mro__):
        from poisonbound.adapters.guarded_pyod import GuardedPyOD

        return GuardedPyOD.anchored(detector, vetted, anchoring, learns)
    from poisonbound.adapters.guarded_sklearn import GuardedEstimator

    return GuardedEstimator.anchored(detector, vetted, anchoring, learns)
