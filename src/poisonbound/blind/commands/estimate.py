"""Estimating a true value from a table in which some records were injected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonbound import blind
from poisonbound.blind.commands.options import (
    DATA,
    SERIES,
    Categories,
    Survey,
    UncertainInjection,
    as_interval,
)
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive, proportion
from poisonbound.core.options import REQUIRED, as_path, option, options_of, switch, with_options
from poisonbound.features.roles import Roles, require_column
from poisonbound.files.file_errors import naming
from poisonbound.files.reading import Reading

if TYPE_CHECKING:
    from poisonbound.blind.commands.table import InputTable

_COLUMN = option("COL", "A column of numbers.", repeatable=True)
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
    column: Sequence[str] = _COLUMN,
    injection: UncertainInjection = options_of(UncertainInjection),
    survey: Survey = options_of(Survey),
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
) -> blind.Answer | blind.Answers:
    """Estimate the mean of the genuine records.

    >>> round(mean([1] * 60 + [0] * 40, injected=0.5, decoys="uniform").value.estimate, 2)
    0.7
    """
    from poisonbound.blind.commands.questions import of_numbers
    from poisonbound.blind.commands.survey import ask

    def estimator_for(values: Any) -> Any:
        is_bare = injection.decoys == "uniform" and value_range is None
        coin = is_bare and np.isin(values, (0, 1)).all()
        return partial(
            blind.estimate_mean,
            decoys=blind.bernoulli(0.5) if coin else injection.number_law(value_range),
            attacker=injection.attacker,
            value_range=value_range,
            family=family,
            sigma=sigma,
            within=within,
            minimax=minimax,
        )

    injected = injection.share()
    table, columns = _read(data, reading, series, survey, column)
    questions = [of_numbers(table, each, "mean", value_range, estimator_for) for each in columns]
    return ask(table, questions, survey, injected, level)


@with_options
def median(
    data: Any = DATA,
    *,
    column: Sequence[str] = _COLUMN,
    injection: UncertainInjection = options_of(UncertainInjection),
    survey: Survey = options_of(Survey),
    value_range: tuple[float, float] | None = _RANGE,
    level: float = _LEVEL,
    series: Sequence[str] = SERIES,
    reading: Reading = options_of(Reading),
) -> blind.Answer | blind.Answers:
    """Estimate the median of the genuine records, whatever their distribution."""
    from poisonbound.blind.commands.questions import of_numbers
    from poisonbound.blind.commands.survey import ask

    injected, decoys = injection.share(), injection.number_law(value_range)
    estimator = partial(
        blind.estimate_median, decoys=decoys, attacker=injection.attacker, value_range=value_range
    )
    table, columns = _read(data, reading, series, survey, column)
    questions = [of_numbers(table, x, "median", value_range, lambda _: estimator) for x in columns]
    return ask(table, questions, survey, injected, level)


@with_options
def counts(
    data: Any = DATA,
    *,
    column: Sequence[str] = option(
        "COL", "A column of categories. A manifest names its own.", repeatable=True
    ),
    injection: UncertainInjection = options_of(UncertainInjection),
    survey: Survey = options_of(Survey),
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
) -> blind.Answer | blind.Answers:
    """Estimate each category's share of the genuine records."""
    from poisonbound.blind.commands.questions import of_categories
    from poisonbound.blind.commands.survey import ask

    if manifest is not None:
        if injection != UncertainInjection() or given != Categories() or minimax:
            raise InputError(
                "‹manifest› settles the injection, the categories and the estimator; leave out "
                "‹injected›, ‹decoys›, ‹attacker›, ‹categories›, ‹bins› and ‹minimax›"
            )
        if survey != Survey() or len(column) > 1:
            raise InputError(
                "a release is one column with no gaps; with ‹manifest›, leave out ‹weights›, "
                "‹by›, ‹missing›, ‹uneven› and any second ‹column›"
            )
        return _count_release(data, reading, series, next(iter(column), None), manifest, level)
    injected = injection.share()
    table, columns = _read(data, reading, series, survey, column, pooled=column)
    questions = [of_categories(table, each, given, injection, minimax) for each in columns]
    return ask(table, questions, survey, injected, level)


def _count_release(
    data: Any, reading: Reading, series: Sequence[str], column: str | None, path: Path, level: float
) -> blind.Answer:
    from poisonbound.blind.answers import Estimated, Rows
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
    notes = manifest.check(cells, Path(table.path), path)
    rows = Rows(len(cells) // manifest.plan.set_size, notes=notes)
    tally = np.bincount(cells, minlength=len(names))
    answer = blind.estimate_release(tally, manifest.plan, level=level, names=names)
    of = Estimated("category", tuple(names), rows, column=column)
    return replace(answer, of=of, read_from=(Path(table.path), path))


@with_options
def regression(
    data: Any = DATA,
    *,
    response: str = option("COL", "The column to predict.", default=REQUIRED),
    injection: UncertainInjection = options_of(UncertainInjection),
    survey: Survey = options_of(Survey),
    value_range: tuple[float, float] | None = _RANGE,
    level: float = _LEVEL,
    family: str | None = option(
        "NAME",
        "gaussian, if the noise is known to be Gaussian and of one size. It narrows the intervals.",
    ),
    minimax: bool = switch(
        "Against an arbitrary attacker, give the fit of least absolute error, not the naive one."
    ),
    whole_rows: bool = switch(
        "The injected rows' features are fake too. ‹decoys› then describes their responses; "
        "without it the fit has no intervals."
    ),
    series: Sequence[str] = SERIES,
    roles: Roles = options_of(Roles, "ignore", "categorical", "number"),
    reading: Reading = options_of(Reading),
) -> blind.Answer | blind.Answers:
    """Fit a linear model on the other columns, where some responses were injected."""
    from poisonbound.blind.commands.columns import read_regressors
    from poisonbound.blind.commands.fitting import fit_responses, fit_whole_rows
    from poisonbound.blind.commands.questions import of_regression
    from poisonbound.blind.commands.survey import ask

    injected, decoys = injection.share(), injection.number_law(value_range)
    for name, given in {
        "‹weights›": survey.weights,
        "‹family›": family,
        "‹minimax›": minimax,
    }.items():
        if whole_rows and given:
            raise InputError(f"{name} cannot be combined with ‹whole_rows›; leave one of them out")
    estimator = partial(
        fit_whole_rows if whole_rows else fit_responses,
        decoys=decoys,
        attacker=injection.attacker,
        value_range=value_range,
        family=family,
        minimax=minimax,
    )
    table, _ = _read(data, reading, series, survey, [response], list(roles.options()), whole=True)
    read = read_regressors(table, response, roles, survey.columns.values())
    return ask(table, [of_regression(read, response, estimator)], survey, injected, level)


def _read(
    data: Any,
    reading: Reading,
    series: Sequence[str],
    survey: Survey,
    columns: Sequence[str],
    pooled: Sequence[str] = (),
    *,
    whole: bool = False,
) -> tuple[InputTable, list[str]]:
    """The table and the columns asked about. Missing codes apply to those, or to the `whole`."""
    from poisonbound.blind.commands.table import InputTable

    named = survey.columns
    table = InputTable.read(
        data, reading, series, next(iter(columns), None), [*pooled, *named.values()]
    )
    asked, present = (
        list(dict.fromkeys(columns)) or [table.only_column()],
        table.cells.frame.columns,
    )
    with naming(table.path):
        for asker, name in [*(("", each) for each in asked), *named.items()]:
            require_column(name, present, asker)
    for asker, name in named.items():
        if [*asked, *named.values()].count(name) > 1:
            raise InputError(f"column {name!r} is given to {asker}, so it can have no other role")
    coded = [x for x in present if x != survey.weights and (whole or x in (*asked, survey.by))]
    return table.with_missing(survey.missing, coded), asked
