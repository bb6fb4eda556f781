"""Lengths of time, as users type them and as they like to read them."""

import re
from fractions import Fraction

from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact

_SECONDS = {
    name: seconds
    for seconds, names in {
        Fraction(1, 1000): "ms",
        Fraction(1): "s sec second seconds",
        Fraction(60): "m min minute minutes",
        Fraction(3600): "h hour hours",
        Fraction(86400): "d day days",
        Fraction(604800): "w week weeks",
    }.items()
    for name in names.split()
}
_PART = rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS)})(?![a-z]) ?"
_WORDS = (("year", 365 * 86400), ("day", 86400), ("h", 3600), ("min", 60), ("s", 1))


def is_duration(value: object) -> bool:
    """Whether a value ends in a unit, and so is not meant as a count.

    >>> is_duration("6h"), is_duration("1e3"), is_duration(72)
    (True, False, False)
    """
    return isinstance(value, str) and re.search(r"\d ?[A-Za-z]+$", value.strip()) is not None


def parse_duration(text: str, option: str = "‹window›") -> float:
    """The seconds in a duration.

    >>> parse_duration("6h"), parse_duration("1h30m"), parse_duration("2d")
    (21600.0, 5400.0, 172800.0)
    """
    if not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise InputError(f"{option} is not a duration such as 30s, 90m, 6h, 2d or 1w: {text!r}")
    seconds = sum(exact(count, option) * _SECONDS[unit] for count, unit in re.findall(_PART, text))
    if seconds == 0:
        raise InputError(f"{option} must be longer than {text}")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """A duration in its two largest units, rounded down so that a floor stays a floor.

    >>> format_duration(15000), format_duration(90000), format_duration(0.25)
    ('4 h 10 min', '1 day 1 h', '0.25 s')
    """
    if seconds < 1:
        return f"{int(seconds * 1e6) / 1e6:g} s"
    first = next(place for place, (_, size) in enumerate(_WORDS) if seconds >= size)
    rest, parts = int(seconds), []
    for word, size in _WORDS[first : first + 2]:
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count:,} {word}{'s' if count > 1 and size >= 86400 else ''}")
    return " ".join(parts)
