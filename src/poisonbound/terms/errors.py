"""The errors that bad input raises."""


class InputError(ValueError):
    """Bad input or bad usage. The message names the cause and, where there is one, the remedy."""


class NotFittedError(InputError):
    """A detector was used before ``fit``."""
