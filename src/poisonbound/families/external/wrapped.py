"""The one face that every probed detector shows, whatever its library."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, Self

from poisonbound.core.arrays import Flags, Matrix
from poisonbound.core.errors import InputError
from poisonbound.families.detectors import Verdicts


class Wrapped(Protocol):
    """A trained detector in its retraining loop. Records are in the data's units."""

    @property
    def false_alarms(self) -> float | None:
        """The share of normal scores above the threshold; None if the threshold is its own."""

    @property
    def sees_alarms(self) -> bool:
        """Whether rejected records reach it too."""

    def judge(self, records: Matrix) -> Verdicts:
        """Test each record as if it came alone. Nothing is learned."""

    def retrain(self, records: Matrix, accepted: Flags) -> None:
        """Close a round in which these records arrived."""

    def copy(self) -> Self:
        """A detector in the same state that learns on its own."""


class DetectorError(InputError):
    """The probed detector raised an exception."""


@contextmanager
def calling(what: str) -> Iterator[None]:
    """Call the user's code. A poisoned model warns at every fit, so warnings are dropped."""
    try:
        with warnings.catch_warnings():
            warnings.resetwarnings()  # scikit-learn installs every filter anew for each tree.
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise DetectorError(f"it failed to {what}: {type(error).__name__}: {cause}") from error
