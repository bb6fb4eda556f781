"""The options that ``estimate``, ``limits`` and ``decoys`` share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from poisonbound import blind
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact, proportion
from poisonbound.core.options import REQUIRED, OptionGroup, as_given, as_values, option, wrong_type
from poisonbound.features.feature import category_key

_LAWS = "uniform, uniform:LOW:HIGH, normal:MEAN:SD or bernoulli:P"
_YES = ("1", "true", "yes", "y")


def as_interval(pair: Any, name: str) -> tuple[float, float]:
    """An option's two ends, checked."""
    from poisonbound.blind.answers import ordered_pair

    if isinstance(pair, str) or len(ends := as_values(pair, name)) != 2:
        raise InputError(f"{name} needs two numbers, the low end and the high end")
    return ordered_pair((float(exact(ends[0], name)), float(exact(ends[1], name))), name)


def _as_categories(given: Any, option: str) -> tuple[str, ...]:
    names = [name.strip() for name in as_values(given, option)]
    if len(names) < 2 or "" in names:
        raise InputError(f"{option} needs two or more names, none empty, separated by commas")
    name, times = Counter(map(category_key, names)).most_common(1)[0]
    if times > 1:
        raise InputError(f"{option} lists {name!r} {times} times")
    return tuple(names)


def _as_decoys(given: Any, name: str) -> str | blind.Law:
    if not isinstance(given, str | blind.Law):
        raise wrong_type(given, name, "text such as 'uniform:0:10', or a blind.Law")
    return given


DATA = option(
    "FILE",
    "A table. Python also takes a data frame, or the values of one column.",
    as_given,
    default=REQUIRED,
)
SERIES = option(
    "NAME", "A series of a Prometheus reply to use, or all to pool them.", repeatable=True
)


@dataclass(frozen=True)
class Categories(OptionGroup):
    """The values that a column may hold."""

    title = "The categories"

    categories: Sequence[str] | None = option(
        "A,B,…",
        "Every value that the column could hold, listed without looking at the data.",
        _as_categories,
    )
    bins: Sequence[Any] | None = option(
        "E0,E1,…", "Edges that turn numbers into categories.", as_values
    )


@dataclass(frozen=True)
class Injection(OptionGroup):
    """What is known about the injected records."""

    title = "The injection"

    injected: float | None = option(
        "SHARE",
        "The share of injected records, from 0 to below 1. For an arbitrary attacker, an upper "
        "limit.",
        partial(proportion, or_zero=True),
    )
    decoys: Any = option(
        "DISTRIBUTION",
        "Their distribution, if known: uniform, uniform:LOW:HIGH, normal:MEAN:SD, bernoulli:P, or "
        "categorical:P1:P2:… in the order of the categories.",
        _as_decoys,
    )
    attacker: str | None = option(
        "KIND",
        "mimic: the injected records follow some distribution of the data's own family. With "
        "neither this nor ‹decoys›, they may be anything.",
    )

    def share(self) -> float:
        """The injected share, checked together with the other two options."""
        from poisonbound.blind.answers import Attacker

        if self.injected is None:
            raise InputError("give ‹injected›, the share of injected records, such as 0.2")
        Attacker.given(self.decoys, self.attacker)
        return self.injected

    def number_law(self, span: tuple[float, float] | None) -> blind.Law | None:
        """The decoys' distribution among numbers. A bare ``uniform`` covers `span`."""
        if self.decoys is None or isinstance(self.decoys, blind.Law):
            return self.decoys
        match self._parts():
            case ("uniform", []) if span is None:
                raise InputError("say where uniform decoys lie: ‹decoys=uniform:LOW:HIGH›")
            case ("uniform", []) if span is not None:
                return blind.Uniform(*span)
            case ("uniform", [low, high]):
                return blind.Uniform(low, high)
            case ("normal", [mean, sigma]):
                return blind.Gaussian(mean, sigma)
            case ("bernoulli", [chance]):
                return blind.bernoulli(chance)
            case ("categorical", _):
                raise InputError(
                    "categorical decoys go with categories; for numbers, give ‹decoys› "
                    "uniform:LOW:HIGH or normal:MEAN:SD"
                )
        raise InputError(f"unknown ‹decoys› {self.decoys!r}; choose from {_LAWS}")

    def category_law(
        self, cells: int, names: Sequence[str] = ("0", "1")
    ) -> blind.Categorical | None:
        """The decoys' chance of each category. ``bernoulli:P`` is the chance of 1, true or yes."""
        if self.decoys is None or isinstance(self.decoys, blind.Categorical):
            return self.decoys
        match self._parts():
            case ("uniform", []):
                return blind.Categorical((1 / cells,) * cells)
            case ("categorical", chances) if len(chances) == cells:
                return blind.Categorical(tuple(chances))
            case ("bernoulli", [chance]) if cells == 2:
                yes = [name.lower() in _YES for name in names]
                if chance == 0.5 or sum(yes) == 1:
                    return blind.Categorical(
                        blind.bernoulli(chance).chances[:: -1 if yes[0] else 1]
                    )
        raise InputError(
            f"‹decoys› {self.decoys!r} does not give a chance to each of these {cells:,} "
            "categories; give uniform, or categorical:P1:P2:… in their order"
        )

    def _parts(self) -> tuple[str, list[float]]:
        name, *numbers = str(self.decoys).split(":")
        return name, [float(exact(each, "each number in ‹decoys›")) for each in numbers]
