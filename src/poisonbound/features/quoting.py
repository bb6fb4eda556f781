"""Users' names and cells, as messages quote them."""

from collections.abc import Iterable

_SHOWN = 12


def listed(values: Iterable[object]) -> str:
    """The first few values, quoted for a message.

    >>> listed(["a", 2])
    "'a', 2"
    """
    values = list(values)
    more = f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else ""
    return ", ".join(map(quoted, values[:_SHOWN])) + more


def quoted(value: object) -> str:
    """One cell or name, quoted and kept short for a message."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)
