"""Estimating a true value from a table in which some records were injected."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonbound import blind
from poisonbound.blind.commands.options import DATA, SERIES, Categories, Injection, as_interval
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive, proportion
from poisonbound.core.options import REQUIRED, as_path, option, options_of, switch, with_options
from poisonbound.features.roles import Roles
from poisonbound.files.reading import Reading

if TYPE_CHECKING:
    from poisonbound.blind.answers import Rows

_COLUMN = option("COL", "The column of numbers.")
_LEVEL = option("CHANCE", "How often the interval must hold.", proportion, default=0.95)
_RANGE = option(
    "LOW HIGH",
    "Limits on every value, known beforehand. Against an arbitrary attacker, a mean and a "
    "regression need them.",
    as_interval,
)


@with_options
def mean(
    data: Any = DATA,
    *,
    column: str | None = _COLUMN,
    injection: Injection = options_of(Injection),
    value_range: tuple[float, float] | None = _RANGE,
    level: float = _LEVEL,
    family: str | None = option(
        "NAME",
        "The genuine values' distribution: any, bernoulli or gaussian. The last gives a far "
        "narrower interval if it is true, and is the default for a mimic.",
    ),
    sigma: float | None = option(
        "SD",
        "The genuine values' standard deviation, if they are Gaussian and it is known.",
        positive,
    ),
    within: tuple[float, float] | None = option(
        "LOW HIGH", "Limits on the true mean, known beforehand.", as_interval
    ),
    minimax: bool = switch(
        "Give the estimate with the least worst-case error, for 0/1 data or an arbitrary attacker."
    ),
    series: Sequence[str] = SERIES,
    reading: Reading = options_of(Reading),
) -> blind.Answer:
    """Estimate the mean of the genuine records.

    >>> round(mean([1] * 60 + [0] * 40, injected=0.5, decoys="uniform").value.estimate, 2)
    0.7
    """
    injected = injection.share()
    column, values, rows = _numbers(data, reading, series, column)
    coin = injection.decoys == "uniform" and value_range is None and np.isin(values, (0, 1)).all()
    answer = blind.estimate_mean(
        values,
        injected,
        decoys=blind.bernoulli(0.5) if coin else injection.number_law(value_range),
        attacker=injection.attacker,
        value_range=value_range,
        family=family,
        sigma=sigma,
        within=within,
        level=level,
        minimax=minimax,
    )
    return _named(answer, "mean", [column], rows, injection)


@with_options
def median(
    data: Any = DATA,
    *,
    column: str | None = _COLUMN,
    injection: Injection = options_of(Injection),
    value_range: tuple[float, float] | None = _RANGE,
    level: float = _LEVEL,
    series: Sequence[str] = SERIES,
    reading: Reading = options_of(Reading),
) -> blind.Answer:
    """Estimate the median of the genuine records, whatever their distribution."""
    injected, decoys = injection.share(), injection.number_law(value_range)
    column, values, rows = _numbers(data, reading, series, column)
    answer = blind.estimate_median(
        values,
        injected,
        decoys=decoys,
        attacker=injection.attacker,
        value_range=value_range,
        level=level,
    )
    return _named(answer, "median", [column], rows, injection)


@with_options
def counts(
    data: Any = DATA,
    *,
    column: str | None = option("COL", "The column of categories. A manifest names its own."),
    injection: Injection = options_of(Injection),
    given: Categories = options_of(Categories),
    manifest: Path | None = option(
        "FILE",
        "The manifest of a release, in place of ‹injected›, ‹decoys› and ‹categories›.",
        as_path,
    ),
    level: float = option(
        "CHANCE", "How often the intervals must hold, all together.", proportion, default=0.95
    ),
    minimax: bool = switch(
        "Give the estimates with the least worst-case error, which lean towards equal shares."
    ),
    series: Sequence[str] = SERIES,
    reading: Reading = options_of(Reading),
) -> blind.Answer:
    """Estimate each category's share of the genuine records."""
    from poisonbound.blind.commands.columns import read_places, skip
    from poisonbound.blind.commands.table import InputTable

    if manifest is not None:
        if injection != Injection() or given != Categories() or minimax:
            raise InputError(
                "‹manifest› settles the injection, the categories and the estimator; leave out "
                "‹injected›, ‹decoys›, ‹attacker›, ‹categories›, ‹bins› and ‹minimax›"
            )
        return _count_release(data, reading, series, column, manifest, level)
    injected = injection.share()
    table = InputTable.read(data, reading, series, column, named=[column or ""])
    column = column or table.only_column()
    names, cells = read_places(table, column, given)
    rows = skip(cells < 0, table, column)
    answer = blind.estimate_shares(
        np.bincount(cells + 1, minlength=len(names) + 1)[1:],
        injected,
        decoys=injection.category_law(len(names), names),
        attacker=injection.attacker,
        level=level,
        minimax=minimax,
        names=names,
    )
    return _named(answer, "category", names, rows, injection)


def _count_release(
    data: Any, reading: Reading, series: Sequence[str], column: str | None, path: Path, level: float
) -> blind.Answer:
    from poisonbound.blind.answers import Rows
    from poisonbound.blind.commands.columns import read_categories
    from poisonbound.blind.commands.table import InputTable
    from poisonbound.blind.privacy.manifest import read_manifest
    from poisonbound.files.source import file_of

    manifest = read_manifest(path)
    if file_of(data, reading):  # A release's categories may look like separators or headers.
        header = 1 if reading.header_row is None else reading.header_row
        reading = replace(reading, separator=reading.separator or ",", header_row=header)
    names, column = manifest.categories, column or manifest.column
    table = InputTable.read(data, reading, series, column)
    cells = read_categories(table, column, names)
    cells = cells[cells >= 0]
    rows = Rows(len(cells), notes=manifest.check(cells, Path(table.path), path))
    tally = np.bincount(cells, minlength=len(names))
    answer = blind.estimate_release(tally, manifest.plan, level=level, names=names)
    return _named(answer, "category", names, rows, Injection(decoys="uniform"))


@with_options
def regression(
    data: Any = DATA,
    *,
    response: str = option("COL", "The column to predict.", default=REQUIRED),
    injection: Injection = options_of(Injection),
    value_range: tuple[float, float] | None = _RANGE,
    level: float = _LEVEL,
    family: str | None = option(
        "NAME",
        "gaussian, if the noise is known to be Gaussian and of one size. It narrows the intervals.",
    ),
    minimax: bool = switch(
        "Against an arbitrary attacker, give the fit of least absolute error, not the naive one."
    ),
    series: Sequence[str] = SERIES,
    roles: Roles = options_of(Roles, "ignore", "categorical", "number"),
    reading: Reading = options_of(Reading),
) -> blind.Answer:
    """Fit a linear model on the other columns, where some responses were injected."""
    from poisonbound.blind.commands.columns import read_regressors
    from poisonbound.blind.commands.table import InputTable
    from poisonbound.blind.estimators.least_squares import RedundantColumnError

    injected, decoys = injection.share(), injection.number_law(value_range)
    table = InputTable.read(data, reading, series, named=roles.options())
    read = read_regressors(table, response, roles)
    try:
        answer = blind.estimate_regression(
            read.design,
            read.responses,
            injected,
            decoys=decoys,
            attacker=injection.attacker,
            value_range=value_range,
            family=family,
            level=level,
            minimax=minimax,
            names=read.names,
        )
    except RedundantColumnError as error:
        source = shlex.quote(read.sources[str(error.column)])
        raise InputError(f"{error.message} with ‹ignore={source}›") from None
    return _named(answer, "coefficient", read.names, read.rows, injection, read.kinds)


def _numbers(
    data: Any, reading: Reading, series: Sequence[str], column: str | None
) -> tuple[str, Any, Rows]:
    from poisonbound.blind.commands.columns import read_values
    from poisonbound.blind.commands.table import InputTable

    table = InputTable.read(data, reading, series, column)
    column = column or table.only_column()
    return column, *read_values(table, column)


def _named(
    answer: blind.Answer,
    quantity: str,
    names: Sequence[str],
    rows: Rows,
    injection: Injection,
    kinds: dict[str, str] | None = None,
) -> blind.Answer:
    from poisonbound.blind.answers import Attacker, Estimated

    arbitrary = Attacker.given(injection.decoys, injection.attacker) is Attacker.ARBITRARY
    return replace(answer, of=Estimated(quantity, tuple(names), rows, arbitrary, kinds))
