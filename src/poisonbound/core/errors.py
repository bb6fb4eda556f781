"""The errors that bad input raises."""

from poisonbound.core.option_names import as_keywords


class InputError(ValueError):
    """Bad input or bad usage. The message names the cause and, where there is one, the remedy.

    >>> from poisonbound import Threat
    >>> Threat(target=[1.0], rounds=1.5)
    Traceback (most recent call last):
    poisonbound.core.errors.InputError: `rounds` must be a whole number, not 1.5
    """

    def __init__(self, message: str) -> None:
        super().__init__(as_keywords(message))
        self.message = message
        """The same text with its options still marked, for the command line to spell as flags."""


class NotFittedError(InputError):
    """A detector was used before ``fit``.

    >>> from poisonbound import Hypersphere
    >>> Hypersphere().radius  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    poisonbound.core.errors.NotFittedError: this Hypersphere is not fitted yet; ...
    """


class FloorBeatenError(RuntimeError):
    """An attack beat a proved floor. That is a fault of poisonbound, so no answer is given."""


def require_floor_holds(floor: int | None, attack: int, *, unreachable: bool = False) -> None:
    """Stop rather than report a floor that a replayed attack has just disproved."""
    if unreachable or attack < (floor or 0):
        raise FloorBeatenError(
            f"a replayed attack of length {attack:,} is below what was proved, so no floor is given"
        )
