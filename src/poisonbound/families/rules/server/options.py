"""The options that say which server is read, and how to log in to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from poisonbound.core.errors import InputError
from poisonbound.core.options import OptionGroup, as_path, option
from poisonbound.families.rules.audit.settings import length
from poisonbound.features.quoting import quoted

TOKEN, PASSWORD, HEADERS = (f"POISONBOUND_{name}" for name in ("TOKEN", "PASSWORD", "HEADERS"))
"""The environment variables that hold a secret when its file is not given."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_SECOND = 2**63 // 10**9
"""Prometheus counts nanoseconds in 64 bits."""


def _moment(given: object, name: str) -> int:
    """A time in milliseconds since 1970.

    >>> _moment("1970-01-01T02:00+01:00", "‹end›"), _moment(1.5, "‹end›")
    (3600000, 1500)
    """
    try:
        seconds = float(str(given))
    except ValueError:
        try:
            time = datetime.fromisoformat(str(given))
            seconds = (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) / timedelta(seconds=1)
        except ValueError:
            seconds = math.nan
    if not 1 <= seconds < _LAST_SECOND:
        raise InputError(
            f"{name} must be a time such as 2026-03-04T12:00:00Z, or seconds since 1970, "
            f"not {quoted(str(given))}"
        )
    return round(seconds * 1000)


@dataclass(frozen=True, repr=False)
class ServerOptions(OptionGroup):
    """Times and durations are in milliseconds once they are read. The URL may hold a password."""

    title = "A running Prometheus"

    prometheus: str | None = option(
        "URL", "Fetch the history from this server, and its rules too if none are given."
    )
    end: int | None = option(
        "TIME", "When the history ends, in UTC unless it names an offset. Default: now.", _moment
    )
    history: int | None = option(
        "DURATION", "How much to fetch. Default: a week, or twice what the rules look back.", length
    )
    scrape_interval: int | None = option(
        "DURATION",
        "The step at which an expression is fetched, if its rules run less often. Default: the "
        "server's global scrape interval.",
        length,
    )
    token_file: Path | None = option(
        "FILE", f"A file with a bearer token. Default: the variable {TOKEN}.", as_path
    )
    user: str | None = option("NAME", "The user, for basic authentication.")
    password_file: Path | None = option(
        "FILE", f"A file with that user's password. Default: the variable {PASSWORD}.", as_path
    )
    header: Sequence[str] = option(
        "HEADER", "An extra header, such as 'X-Scope-OrgID: team-a'.", repeatable=True
    )
    header_file: Path | None = option(
        "FILE", f"A file with one such header a line. Default: the variable {HEADERS}.", as_path
    )
    ca_file: Path | None = option(
        "FILE", "The certificates, in PEM, of a private certificate authority.", as_path
    )
    timeout: int | None = option("DURATION", "The longest wait for one reply. Default: 2m.", length)

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value not in (None, ())]
        if given and self.prometheus is None:
            raise InputError(f"‹{given[0]}› goes with ‹prometheus›")

    @property
    def files(self) -> list[Path]:
        """The files that are read, which no output may replace."""
        return [value for value in vars(self).values() if isinstance(value, Path)]
