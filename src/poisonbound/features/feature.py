"""One column of a table, and the coordinates that stand for it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

from poisonbound.features.hashing import TEXT_WIDTH


@dataclass(frozen=True)
class Feature:
    """A number (one coordinate), a category (one-hot) or a text (hashed).

    A category has one more coordinate than `categories`, for any value not among them.
    A number may have a `unit`. `decimal` is the decimal mark of the file that it was fitted on,
    if that file showed one.
    """

    name: str
    kind: Literal["number", "category", "text"] = "number"
    categories: tuple[str, ...] = ()
    integer: bool = False
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    decimal: str | None = field(default=None, compare=False)

    @property
    def width(self) -> int:
        """How many coordinates it takes."""
        return {"number": 1, "category": len(self.categories) + 1, "text": TEXT_WIDTH}[self.kind]

    @property
    def coordinate_names(self) -> list[str]:
        """A name for each of its coordinates."""
        if self.kind == "category":
            return [f"{self.name}={value}" for value in (*self.categories, "(unseen)")]
        if self.kind == "text":
            return [f"{self.name}#{place}" for place in range(TEXT_WIDTH)]
        return [self.name]

    def place(self, value: str) -> int:
        """Which of a category's coordinates a value sets. ``80.0`` is the category ``80``."""
        key = category_key(value)
        if key in self._places:
            return self._places[key]
        spelled = key.removesuffix(".0") if key.endswith(".0") else key + ".0"
        numeral = key.removesuffix(".0").lstrip("-").isdigit()
        return self._places.get(spelled, len(self.categories)) if numeral else len(self.categories)

    def to_json(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold. An open end is None."""
        low, high = (end if math.isfinite(end) else None for end in (self.low, self.high))
        return asdict(self) | {"categories": list(self.categories), "low": low, "high": high}

    @staticmethod
    def from_json(document: Mapping[str, Any]) -> "Feature":
        """The inverse of `to_json`. A model of format 1 has no unit and no decimal mark."""
        low, high = document["low"], document["high"]
        return Feature(
            document["name"],
            document["kind"],
            tuple(document["categories"]),
            document["integer"],
            -math.inf if low is None else low,
            math.inf if high is None else high,
            document.get("unit", ""),
            document.get("decimal"),
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.categories)}


def category_key(value: str) -> str:
    """A category without its padding. Programs spell accents, true and false in their own ways."""
    value = normalize("NFC", value.strip())
    return value.lower() if value.lower() in ("true", "false") else value
