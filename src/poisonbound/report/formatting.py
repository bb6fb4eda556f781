"""Numbers as people read them. A floor is rounded down, and an attack up."""

from datetime import UTC, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from poisonbound.core.numbers import significant

LONGEST_EXACT = 10**12


def count(value: int, *, up: bool = False) -> str:
    """A count in full, or to three digits once it is too long to read.

    >>> count(1234567), count(10**40 - 1), count(10**40 + 1, up=True)
    ('1,234,567', '9.99e+39', '1.01e+40')
    """
    return f"{value:,}" if value < LONGEST_EXACT else f"{_three_digits(Decimal(value), up):e}"


def share(value: float, *, up: bool = False) -> str:
    """A share of the traffic as a percentage.

    >>> share(0.12999), share(0.12901, up=True), share(1.0)
    ('12.9%', '13%', '100%')
    """
    return f"{_three_digits(Decimal(str(value)) * 100, up).normalize():f}%"


def figure(value: float, rounding: str = ROUND_HALF_EVEN, digits: int = 4) -> str:
    """A number to a few digits, rounded in the given direction.

    >>> figure(0.123456, ROUND_FLOOR), figure(0.123411, ROUND_CEILING), figure(-1e999)
    ('0.1234', '0.1235', '-inf')
    """
    rounded = significant(f"{value:.15g}", digits, rounding)
    return f"{float(rounded) + 0:.{max(digits, 7)}g}"


def rate(value: float | None) -> str:
    """A measured rate as a percentage."""
    return "not measured" if value is None else f"{value:.1%}"


def moment(seconds: float) -> str:
    """A time in the data, given in seconds since 1970.

    >>> moment(86400.0)
    '1970-01-02 00:00'
    """
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"


def plural(number: int, noun: str) -> str:
    """A count with its noun."""
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def _three_digits(value: Decimal, up: bool) -> Decimal:
    return significant(value, 3, ROUND_CEILING if up else ROUND_FLOOR)
