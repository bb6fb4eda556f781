"""The options that say how to read an ambiguous file."""

from dataclasses import dataclass

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import whole
from poisonbound.core.options import OptionGroup, as_given, option

_SIGNS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Reading(OptionGroup):
    """How a file is written. Whatever is None is taken from the file.

    >>> Reading(separator="tab").separator
    '\\t'
    """

    title = "Reading the file (needed only if it is ambiguous)"

    decimal: str | None = option("MARK", "The decimal mark: a point or a comma.")
    separator: str | None = option("SIGN", "The sign between cells, or tab or space.")
    header_row: int | None = option(
        "N", "The row with the column names, counted from 1; 0 if there is none.", as_given
    )
    sheet: str | int | None = option(
        "SHEET", "The sheet of a workbook, by name or by number from 1.", as_given
    )
    encoding: str | None = option("NAME", "The text encoding, such as cp1251.")

    def __post_init__(self) -> None:
        for name in ("decimal", "separator"):
            object.__setattr__(self, name, _SIGNS.get(getattr(self, name), getattr(self, name)))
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
