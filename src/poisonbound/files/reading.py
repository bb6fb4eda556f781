"""The options that say how to read an ambiguous file."""

from dataclasses import dataclass

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import whole

_SIGNS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Reading:
    """How a file is written. Whatever is None is taken from the file.

    Attributes
    ----------
    header_row
        The row with the column names, from 1 at the top of the file; 0 if there is none.
    sheet
        A workbook's sheet, by name or by number from 1.

    >>> Reading(separator="tab").separator
    '\\t'
    """

    decimal: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for option in ("decimal", "separator"):
            object.__setattr__(
                self, option, _SIGNS.get(getattr(self, option), getattr(self, option))
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"‹decimal› must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None and (
            len(self.separator.encode(errors="replace")) != 1 or self.separator in '"\r\n'
        ):
            raise InputError(
                f"‹separator› must be one character, tab or space, not {self.separator!r}"
            )
        if self.header_row is not None:
            object.__setattr__(self, "header_row", whole(self.header_row, "‹header_row›", least=0))
