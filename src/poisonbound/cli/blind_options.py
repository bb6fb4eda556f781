"""The options that ``estimate``, ``limits`` and ``decoys`` share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from poisonbound.blind.answers import Attacker, ordered_pair
from poisonbound.blind.distributions.univariate import (
    Categorical,
    Gaussian,
    Law,
    Uniform,
    bernoulli,
)
from poisonbound.cli.arguments import Names, split_values
from poisonbound.cli.reading import ReadingOptions
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact, proportion, whole
from poisonbound.features.feature import category_key

Pair = Annotated[tuple[str, str] | None, Parameter(allow_leading_hyphen=True)]
Range = Annotated[tuple[str, str] | None, Parameter(name="--range", allow_leading_hyphen=True)]

_LAWS = "uniform, uniform:LOW:HIGH, normal:MEAN:SD or bernoulli:P"
_YES = ("1", "true", "yes", "y")


@dataclass(frozen=True, kw_only=True)
class TableOptions(ReadingOptions):
    """How a file is written, and which of its series to use."""

    series: Annotated[
        Names,
        Parameter(
            metavar="NAME",
            help="A series of a Prometheus reply to use, or all to pool them. Repeatable.",
        ),
    ] = ()


@Parameter(name="*", group=Group("The injection"))
@dataclass(frozen=True, kw_only=True)
class InjectionOptions:
    """What is known about the injected records.

    Parameters
    ----------
    injected
        The share of injected records, from 0 to below 1. For an arbitrary attacker, an upper limit.
    decoys
        Their law, if known: uniform, uniform:LOW:HIGH, normal:MEAN:SD, bernoulli:P, or
        categorical:P1:P2:… in the order of the categories.
    attacker
        mimic: any law of the data's own family. With neither this nor --decoys, anything at all.
    """

    injected: str | None = None
    decoys: str | None = None
    attacker: str | None = None

    def share(self) -> float:
        """The injected share, checked together with the other two options."""
        if self.injected is None:
            raise InputError("give --injected, the share of injected records, such as 0.2")
        Attacker.given(self.decoys, self.attacker)
        return proportion(self.injected, "--injected", or_zero=True)

    def number_law(self, span: tuple[float, float] | None) -> Law | None:
        """The decoys' law among numbers. A bare ``uniform`` covers `span`."""
        if self.decoys is None:
            return None
        match self._parts():
            case ("uniform", []) if span is None:
                raise InputError("say where uniform decoys lie: --decoys uniform:LOW:HIGH")
            case ("uniform", []) if span is not None:
                return Uniform(*span)
            case ("uniform", [low, high]):
                return Uniform(low, high)
            case ("normal", [mean, sigma]):
                return Gaussian(mean, sigma)
            case ("bernoulli", [chance]):
                return bernoulli(chance)
            case ("categorical", _):
                raise InputError(
                    "categorical decoys go with categories; for numbers, give --decoys "
                    "uniform:LOW:HIGH or normal:MEAN:SD"
                )
        raise InputError(f"unknown --decoys {self.decoys!r}; choose from {_LAWS}")

    def category_law(self, cells: int, names: Sequence[str] = ("0", "1")) -> Categorical | None:
        """The decoys' law among categories. ``bernoulli:P`` is the chance of 1, true or yes."""
        if self.decoys is None:
            return None
        match self._parts():
            case ("uniform", []):
                return Categorical((1 / cells,) * cells)
            case ("categorical", chances) if len(chances) == cells:
                return Categorical(tuple(chances))
            case ("bernoulli", [chance]) if cells == 2:
                yes = [name.lower() in _YES for name in names]
                if chance == 0.5 or sum(yes) == 1:
                    return Categorical(bernoulli(chance).chances[:: -1 if yes[0] else 1])
        raise InputError(
            f"--decoys {self.decoys!r} does not give a chance to each of these {cells:,} "
            "categories; give uniform, or categorical:P1:P2:… in their order"
        )

    def _parts(self) -> tuple[str, list[float]]:
        name, *numbers = str(self.decoys).split(":")
        return name, [float(exact(each, "each number in --decoys")) for each in numbers]


def interval(pair: tuple[str, str] | None, option: str) -> tuple[float, float] | None:
    """An option's two ends, checked."""
    if pair is None:
        return None
    return ordered_pair((float(exact(pair[0], option)), float(exact(pair[1], option))), option)


def count(text: str | None, option: str, most: int, *, least: int = 1) -> int:
    """A count that this use of the command needs."""
    if text is None:
        raise InputError(f"give {option}")
    return whole(text, option, least=least, most=most)


def category_names(text: str) -> tuple[str, ...]:
    """The categories in ``A,B,…``."""
    names = [name.strip() for name in split_values(text, "--categories")]
    if len(names) < 2 or "" in names:
        raise InputError("--categories needs two or more names, none empty, parted by commas")
    name, times = Counter(map(category_key, names)).most_common(1)[0]
    if times > 1:
        raise InputError(f"--categories lists {name!r} {times} times")
    return tuple(names)
