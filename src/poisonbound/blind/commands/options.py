"""The options that ``estimate``, ``limits`` and ``decoys`` share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from poisonbound import blind
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import exact, proportion
from poisonbound.core.options import (
    REQUIRED,
    OptionGroup,
    as_given,
    as_values,
    option,
    switch,
    wrong_type,
)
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
        "Every value that the column could hold. An estimate takes them from the data by default; "
        "for a release, list them without looking at it.",
        _as_categories,
    )
    bins: Sequence[Any] | None = option(
        "E0,E1,…", "Edges that turn numbers into categories.", as_values
    )


@dataclass(frozen=True)
class Injection(OptionGroup):
    """What is known about the injected records."""

    title = "The injection"

    injected: Any = option(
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

    def share(self) -> Any:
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


@dataclass(frozen=True)
class UncertainInjection(Injection):
    """The same, where the share may be a range."""

    injected: Any = option(
        "LOW:HIGH",
        "The range in which the share of injected records lies, such as 0.1:0.2, or one share if "
        "it is known exactly. For an arbitrary attacker only the upper limit counts. Python also "
        "takes a pair.",
        ShareRange.of,
    )


@dataclass(frozen=True)
class Survey(OptionGroup):
    """How the rows of a survey are weighted, divided and left unanswered."""

    title = "The survey"

    weights: str | None = option("COL", "The column of survey weights.")
    by: str | None = option("COL", "Give an answer for each value of this column.")
    missing: Sequence[Any] = option(
        "CODE",
        "A value that means no answer, such as 99. With it, any share of the rows may have none.",
        lambda code, _: str(code).strip(),
        repeatable=True,
    )
    uneven: bool = switch(
        "The injected share is that of the whole file. The injected rows may crowd into one "
        "subgroup, or answer the questions that others skip."
    )

    @property
    def columns(self) -> dict[str, str]:
        """The column that each option names."""
        named = {"‹weights›": self.weights, "‹by›": self.by}
        return {asker: column for asker, column in named.items() if column is not None}

    def assumptions(self) -> list[str]:
        """What it assumes to estimate from a part of the rows."""
        parts = ["in each subgroup"] * bool(self.by) + ["among those who answered"] * bool(
            self.missing
        )
        if self.uneven:
            return ["the share above allows for any part of the file's injected rows to be here"]
        return [f"that share holds {' and '.join(parts)}; if it may not, add ‹uneven›"] * bool(
            parts
        )
