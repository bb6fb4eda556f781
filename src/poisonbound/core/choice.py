"""Options that take one of a few names."""

from enum import StrEnum
from typing import Self

from poisonbound.core.errors import InputError


class Choice(StrEnum):
    """One of an option's fixed values."""

    @classmethod
    def named(cls, name: object, option: str) -> Self:
        """Look a value up, or list the values that exist."""
        try:
            return cls(str(name))
        except ValueError:
            raise InputError(f"unknown {option} {name!r}; choose from {', '.join(cls)}") from None
