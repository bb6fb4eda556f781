"""Hashing cannot be undone, so the strings behind hashed text are kept beside their vectors."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from poisonbound.core.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class KnownStrings:
    """A string for each block of hashed text that it has been told of.

    >>> from poisonbound.features.hashing import hash_text
    >>> phrases = KnownStrings()
    >>> phrases.add(hash_text(["disk full"]), ["disk full"])
    >>> [phrases.spell(block) for block in hash_text(["disk full", "disk empty"])]
    ['disk full', None]
    """

    _strings: dict[bytes, str] = field(default_factory=dict, repr=False)

    def add(self, blocks: Matrix, strings: Iterable[str]) -> None:
        """Note the string of each block. Where two hash alike, the first stays."""
        for block, string in zip(blocks, strings, strict=True):
            self._strings.setdefault(_digest(block), string)

    def spell(self, block: Vector) -> str | None:
        """A string that hashes to this block, if one is known."""
        return self._strings.get(_digest(block))

    def copy(self) -> "KnownStrings":
        """An independent copy."""
        return KnownStrings(dict(self._strings))


def _digest(block: Vector) -> bytes:
    return hashlib.blake2b(block.tobytes(), digest_size=16).digest()
