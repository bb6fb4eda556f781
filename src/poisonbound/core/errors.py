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
