"""``poisonbound estimate``."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from cyclopts import App

from poisonbound import blind
from poisonbound.blind.answers import Attacker
from poisonbound.blind.estimators.least_squares import RedundantColumnError
from poisonbound.blind.privacy.manifest import read_manifest
from poisonbound.cli import blind_columns as columns
from poisonbound.cli.arguments import Names, Signed
from poisonbound.cli.blind_options import InjectionOptions, Pair, Range, TableOptions, interval
from poisonbound.cli.blind_table import InputTable
from poisonbound.cli.output import show, show_json, warn
from poisonbound.core.errors import InputError
from poisonbound.core.numbers import positive, proportion
from poisonbound.features.roles import Roles
from poisonbound.report.estimates import answer_document, answer_lines, estimate_document

app = App(name="estimate", help="Estimate a true value from data with injected records.")


@app.command
def mean(
    file: Path,
    /,
    *,
    column: str,
    value_range: Range = None,
    level: str = "0.95",
    family: str | None = None,
    sigma: str | None = None,
    within: Pair = None,
    minimax: bool = False,
    json: bool = False,
    injection: InjectionOptions = InjectionOptions(),
    reading: TableOptions = TableOptions(),
) -> None:
    """Estimate the mean of the genuine records.

    Parameters
    ----------
    file
        A table.
    column
        The column of numbers.
    value_range
        LOW HIGH: limits on every value, known beforehand. An arbitrary attacker needs them.
    level
        How often the interval must hold.
    family
        any, bernoulli or gaussian. The last is far sharper if true, and the default for a mimic.
    sigma
        The genuine values' standard deviation, if they are Gaussian and it is known.
    within
        LOW HIGH: limits on the true mean, known beforehand.
    minimax
        Give the estimate with the least worst-case error, for 0/1 data or an arbitrary attacker.
    json
        Print one JSON document.
    """
    injected, ends = injection.share(), interval(value_range, "--range")
    chance = proportion(level, "--level")
    values, rows = columns.read_values(InputTable.read(file, reading), column)
    coin = injection.decoys == "uniform" and ends is None and np.isin(values, (0, 1)).all()
    decoys = blind.bernoulli(0.5) if coin else injection.number_law(ends)
    answer = blind.estimate_mean(
        values,
        injected,
        decoys=decoys,
        attacker=injection.attacker,
        value_range=ends,
        family=family,
        sigma=None if sigma is None else positive(sigma, "--sigma"),
        within=interval(within, "--within"),
        level=chance,
        minimax=minimax,
    )
    _report(answer, "mean of", [column], rows, injection, json)


@app.command
def median(
    file: Path,
    /,
    *,
    column: str,
    value_range: Range = None,
    level: str = "0.95",
    json: bool = False,
    injection: InjectionOptions = InjectionOptions(),
    reading: TableOptions = TableOptions(),
) -> None:
    """Estimate the median of the genuine records, whatever their law.

    Parameters
    ----------
    file
        A table.
    column
        The column of numbers.
    value_range
        LOW HIGH: limits on every value, known beforehand.
    level
        How often the interval must hold.
    json
        Print one JSON document.
    """
    injected, ends = injection.share(), interval(value_range, "--range")
    decoys, chance = injection.number_law(ends), proportion(level, "--level")
    values, rows = columns.read_values(InputTable.read(file, reading), column)
    answer = blind.estimate_median(
        values, injected, decoys=decoys, attacker=injection.attacker, value_range=ends, level=chance
    )
    _report(answer, "median of", [column], rows, injection, json)


@app.command
def counts(
    file: Path,
    /,
    *,
    column: str | None = None,
    categories: Signed = None,
    bins: Signed = None,
    manifest: Path | None = None,
    level: str = "0.95",
    minimax: bool = False,
    json: bool = False,
    injection: InjectionOptions = InjectionOptions(),
    reading: TableOptions = TableOptions(),
) -> None:
    """Estimate each category's share of the genuine records.

    Parameters
    ----------
    file
        A table, or a release from decoys mix.
    column
        The column of categories. A manifest names its own.
    categories
        A,B,…: every value that the column may hold.
    bins
        E0,E1,…: edges that turn numbers into categories.
    manifest
        The manifest of a release, in place of --injected, --decoys and --categories.
    level
        How often the intervals must hold, all together.
    minimax
        Give the estimates with the least worst-case error, which lean towards equal shares.
    json
        Print one JSON document.
    """
    chance = proportion(level, "--level")
    if manifest is not None:
        if injection != InjectionOptions() or categories or bins or minimax:
            raise InputError(
                "--manifest settles the injection, the categories and the estimator; leave out "
                "--injected, --decoys, --attacker, --categories, --bins and --minimax"
            )
        _count_release(file, manifest, column, chance, reading, json)
        return
    injected = injection.share()
    if column is None:
        raise InputError("give --column")
    table = InputTable.read(file, reading, [column])
    names, cells = columns.read_places(table, column, categories, bins)
    rows = columns.skip(cells < 0, table, column)
    answer = blind.estimate_shares(
        np.bincount(cells + 1, minlength=len(names) + 1)[1:],
        injected,
        decoys=injection.category_law(len(names), names),
        attacker=injection.attacker,
        level=chance,
        minimax=minimax,
        names=names,
    )
    _report(answer, "category", names, rows, injection, json, "categories")


def _count_release(
    file: Path, path: Path, column: str | None, level: float, reading: TableOptions, json: bool
) -> None:
    manifest = read_manifest(path)
    # A release's layout is known, and its categories may look like separators or headers.
    reading = replace(
        reading, separator=reading.separator or ",", header_row=reading.header_row or "1"
    )
    names = manifest.categories
    table = InputTable.read(file, reading)
    cells = columns.read_categories(table, column or manifest.column, names)
    cells = cells[cells >= 0]
    rows = columns.Rows(len(cells), notes=manifest.check(cells, file, path))
    tally = np.bincount(cells, minlength=len(names))
    answer = blind.estimate_release(tally, manifest.plan, level=level, names=names)
    known = InjectionOptions(decoys="uniform")
    _report(answer, "category", names, rows, known, json, "categories")


@app.command
def regression(
    file: Path,
    /,
    *,
    response: str,
    value_range: Range = None,
    level: str = "0.95",
    family: str | None = None,
    minimax: bool = False,
    ignore: Names = (),
    categorical: Names = (),
    number: Names = (),
    json: bool = False,
    injection: InjectionOptions = InjectionOptions(),
    reading: TableOptions = TableOptions(),
) -> None:
    """Fit a linear model on the other columns, where some responses were injected.

    Parameters
    ----------
    file
        A table.
    response
        The column to predict.
    value_range
        LOW HIGH: limits on every response, known beforehand. An arbitrary attacker needs them.
    level
        How often each interval must hold.
    family
        gaussian, if the noise is known to be Gaussian and of one size. It narrows the intervals.
    minimax
        Against an arbitrary attacker, give the fit of least absolute error, not the naive one.
    ignore
        A column to leave out. Repeatable.
    categorical
        A column to take as categories. Repeatable.
    number
        A column to take as numbers, whatever its name. Repeatable.
    json
        Print one JSON document.
    """
    injected, ends = injection.share(), interval(value_range, "--range")
    decoys, chance = injection.number_law(ends), proportion(level, "--level")
    roles = Roles(ignore=ignore, categorical=categorical, number=number)
    table = InputTable.read(file, reading, roles.options())
    data = columns.read_regressors(table, response, roles)
    try:
        answer = blind.estimate_regression(
            data.design,
            data.responses,
            injected,
            decoys=decoys,
            attacker=injection.attacker,
            value_range=ends,
            family=family,
            level=chance,
            minimax=minimax,
            names=data.names,
        )
    except RedundantColumnError as error:
        source = data.sources[str(error.column)]
        raise InputError(f"{error} with {shlex.quote(f'--ignore={source}')}") from None
    _report(
        answer, "coefficient", data.names, data.rows, injection, json, "coefficients", data.kinds
    )


def _report(
    answer: blind.Answer,
    what: str,
    names: Sequence[str],
    rows: columns.Rows,
    injection: InjectionOptions,
    json: bool,
    key: str | None = None,
    kinds: Mapping[str, str] | None = None,
) -> None:
    if not json:
        unknown = Attacker.given(injection.decoys, injection.attacker) is Attacker.ARBITRARY
        show(answer_lines(answer, what, names, rows.used, rows.notes, interval_first=unknown))
        return
    for contradiction in answer.contradictions:
        warn(f"warning: {contradiction}")
    each = dict(zip(names, map(estimate_document, answer.estimates), strict=True))
    read = {"rows": rows.used + rows.skipped, "skipped_rows": rows.skipped, "notes": rows.notes}
    values = each[names[0]] if key is None else {key: each}
    show_json(
        {**values, **answer_document(answer), "input": read | ({"columns": kinds} if kinds else {})}
    )
