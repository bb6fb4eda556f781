"""A table's columns as questions, each with the estimator that answers it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from poisonbound.blind.answers import Answer, NotEstimableError, checked
from poisonbound.blind.commands.columns import (
    Regressors,
    read_places,
    read_seen_categories,
    read_values,
    skip,
)
from poisonbound.blind.commands.options import Categories, Injection
from poisonbound.blind.commands.survey import Question, Respondents
from poisonbound.blind.commands.table import InputTable
from poisonbound.blind.distributions.univariate import Categorical
from poisonbound.blind.estimators.least_squares import RedundantColumnError
from poisonbound.blind.estimators.shares import estimate_shares
from poisonbound.blind.estimators.weights import Tally
from poisonbound.core.arrays import Vector
from poisonbound.core.errors import InputError

Estimator = Callable[..., Answer]
"""An estimator that still needs its data, `injected`, `level` and `weights`."""
_ALL_SEEN = "the categories in the data are all that there are; if not, give ‹categories›"


def of_numbers(
    table: InputTable,
    column: str,
    quantity: str,
    value_range: tuple[float, float] | None,
    estimator_for: Callable[[Vector], Estimator],
) -> Question:
    """A mean or a median. The estimator may depend on the whole column's values."""
    values, answered, notes = read_values(table, column)
    given = values if answered.all() else values[answered]
    estimator = estimator_for(checked(given, value_range) if given.size else given)

    def estimate(who: Respondents) -> tuple[Answer, Sequence[str]]:
        answer = estimator(values[who.rows], who.injected, level=who.level, weights=who.weights)
        return answer, [column]

    return Question(quantity, column, answered, estimate, notes)


def of_categories(
    table: InputTable, column: str, given: Categories, injection: Injection, minimax: bool
) -> Question:
    """The shares of the user's categories, or of those in the data."""
    from_data = given == Categories()
    if from_data:
        _require_no_list(table, injection)
    names, cells = (
        read_seen_categories(table, column) if from_data else read_places(table, column, given)
    )
    decoys, answered = injection.category_law(len(names), names), cells >= 0

    def estimate(who: Respondents) -> tuple[Answer, Sequence[str]]:
        answer = estimate_shares(
            Tally.of(cells[who.rows], len(names), who.weights),
            who.injected,
            decoys=decoys,
            attacker=injection.attacker,
            level=who.level,
            minimax=minimax,
            names=names,
        )
        return replace(answer, assumptions=(*answer.assumptions, *[_ALL_SEEN] * from_data)), names

    return Question("category", column, answered, estimate, skip(~answered, table, column))


def _require_no_list(table: InputTable, injection: Injection) -> None:
    if isinstance(table.path, Path) and (beside := Path(f"{table.path}.manifest.json")).exists():
        raise InputError(
            f"{table.path} is a private release, whose categories are never taken from the data; "
            f"give ‹manifest={shlex.quote(str(beside))}›"
        )
    decoys = injection.decoys
    if isinstance(decoys, Categorical) or str(decoys).startswith("categorical"):
        raise InputError("give ‹categories› A,B,…, to say which chance in ‹decoys› is whose")


def of_regression(read: Regressors, response: str, estimator: Estimator) -> Question:
    """The coefficients. A category that no row of a subgroup has gets none there."""
    places = np.cumsum(read.answered) - 1

    def estimate(who: Respondents) -> tuple[Answer, Sequence[str]]:
        rows = who.rows if isinstance(who.rows, slice) else places[who.rows]
        design, is_dummy = read.design[rows], [read.sources.get(x, x) != x for x in read.names]
        kept = design.any(axis=0) | ~np.array(is_dummy)
        names = [name for name, keep in zip(read.names, kept, strict=True) if keep]
        data = design if kept.all() else design[:, kept], read.responses[rows], who.injected
        try:
            return estimator(*data, level=who.level, weights=who.weights, names=names), names
        except RedundantColumnError as error:
            source = shlex.quote(read.sources[str(error.column)])
            raise NotEstimableError(f"{error.message} with ‹ignore={source}›") from None

    return Question("coefficient", response, read.answered, estimate, read.notes, read.kinds)
