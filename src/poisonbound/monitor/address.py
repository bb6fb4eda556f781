"""The address that ``watch`` listens on."""

import re
from typing import Any, NamedTuple

from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:(?:\[(?P<six>[\w:.%]+)\]|(?P<host>[\w.-]*)):)?(?P<port>[0-9]{1,5})")


class Address(NamedTuple):
    """A host and a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def read_address(value: Any, name: str) -> Address:
    """``HOST:PORT``, or a port on loopback.

    >>> [str(read_address(each, "‹listen›")) for each in (9100, ":9100", "[::1]:9100")]
    ['127.0.0.1:9100', '127.0.0.1:9100', '[::1]:9100']
    """
    found = _ADDRESS.fullmatch(str(value))
    if not found or int(found["port"]) > 65535:
        raise InputError(f"{name} must be a port up to 65535, or HOST:PORT, not {quoted(value)}")
    return Address(found["six"] or found["host"] or LOOPBACK, int(found["port"]))
