"""Work that the detectors of one audit share, kept as far as memory allows."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")

KEPT_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class Kept:
    """The most recently used results, up to `KEPT_CELLS` numbers in all.

    >>> kept = Kept()
    >>> kept.items("digits", 3, lambda: range(3)), kept.items("digits", 3, lambda: range(9))
    ([0, 1, 2], [0, 1, 2])
    """

    _entries: dict[Hashable, tuple[int, list[Any]]] = field(default_factory=dict)

    def items(
        self, key: Hashable, cells: int, make: Callable[[], Iterable[Item]]
    ) -> Iterable[Item]:
        """What `make` gives, which is `cells` large. Past half the limit, it is made each time."""
        if 2 * cells > KEPT_CELLS:
            return make()
        entry = self._entries.pop(key, None)
        while cells + sum(size for size, _ in self._entries.values()) > KEPT_CELLS:
            del self._entries[next(iter(self._entries))]
        self._entries[key] = entry = entry or (cells, list(make()))
        return entry[1]
