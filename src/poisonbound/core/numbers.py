"""Numbers as text: read exactly from options, and rounded in a stated direction."""

from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_DIGITS, MAX_EXPONENT

Number: TypeAlias = int | float | str | Fraction


def exact(value: Number, option: str) -> Fraction:
    """Read a number as the rational that its decimal spelling names.

    >>> exact(0.07, "‹gap›"), exact("5/2", "‹gap›")
    (Fraction(7, 100), Fraction(5, 2))
    """
    if isinstance(value, Fraction):
        return value
    text = str(value)
    if len(text) > MAX_DIGITS:
        raise InputError(f"{option} is longer than the limit of {MAX_DIGITS} characters")
    numerator, slash, denominator = text.partition("/")
    try:
        return _decimal(numerator, option) / (_decimal(denominator, option) if slash else 1)
    except ArithmeticError:
        raise InputError(f"{option} must be a finite number, not {text!r}") from None


def _decimal(text: str, option: str) -> Fraction:
    number = Decimal(text)
    if not number.is_finite():
        raise ArithmeticError(text)
    if abs(number.adjusted()) > MAX_EXPONENT:
        raise InputError(
            f"{option} is past the limit: its size must lie between "
            f"1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}, and it is {text}"
        )
    return Fraction(number)


def whole(value: Number, option: str, *, least: int = 1, most: int | None = None) -> int:
    """Read a count, refusing fractions.

    >>> whole("1e3", "‹window›")
    1000
    """
    number = exact(value, option)
    if number.denominator != 1:
        raise InputError(f"{option} must be a whole number, not {value}")
    if number < least:
        raise InputError(f"{option} must be at least {least}, not {value}")
    if most is not None and number > most:
        raise InputError(f"{option} is past the limit of {most:,}: {value}")
    return int(number)


def positive(value: Number, option: str, *, or_zero: bool = False) -> float:
    """Read a finite number above zero."""
    number = exact(value, option)
    if number < 0 or (number == 0 and not or_zero):
        raise InputError(f"{option} must be {'0 or more' if or_zero else 'above 0'}, not {value}")
    return float(number)


def proportion(value: Number, option: str, *, or_zero: bool = False, or_one: bool = False) -> float:
    """Read a number between 0 and 1. The ends are refused unless allowed."""
    number = float(exact(value, option))
    if not (0 < number < 1 or (or_zero and number == 0) or (or_one and number == 1)):
        interval = f"{'[' if or_zero else '('}0, 1{']' if or_one else ')'}"
        raise InputError(f"{option} must lie in {interval}, not {value}")
    return number


def significant(value: float | str | Decimal, digits: int, direction: str) -> Decimal:
    """A number as it is spelled, cut to so many digits in one of `decimal`'s directions."""
    return Context(prec=digits, rounding=direction).plus(Decimal(str(value)))


def rounded(value: float, digits: int, direction: str) -> str:
    """The same, as text that an option reads back.

    >>> rounded(0.1, 2, "ROUND_CEILING"), rounded(45.01, 2, "ROUND_CEILING")
    ('0.1', '46')
    """
    number = significant(value, digits, direction).normalize()
    return f"{number:f}" if abs(number.adjusted()) < 16 else f"{number:e}"
