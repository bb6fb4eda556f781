"""Asking each question of a survey, in each subgroup, with the rows' weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from poisonbound.blind.answers import Answer, Answers, Estimated, NotEstimableError, Rows
from poisonbound.blind.commands.options import Survey
from poisonbound.blind.commands.subgroups import read_subgroups, read_weights
from poisonbound.blind.commands.table import InputTable
from poisonbound.blind.estimators.any_share import FOR_NARROWING
from poisonbound.blind.estimators.weights import Tally, effective_count
from poisonbound.blind.share_range import ShareRange
from poisonbound.core.arrays import Counts, Flags, Vector

FEWEST_ROWS = 10
"""A subgroup with fewer answers is not estimated."""


@dataclass(frozen=True, eq=False)
class Respondents:
    """The `rows` to estimate from, numbered from 0, and what an estimator must know of them."""

    rows: Counts | slice
    weights: Vector | None
    injected: ShareRange
    level: float


@dataclass(frozen=True, eq=False)
class Question:
    """A column, the rows that `answered`, and its estimator, which also names its estimates."""

    quantity: str
    column: str
    answered: Flags
    estimate: Callable[[Respondents], tuple[Answer, Sequence[str]]]
    notes: tuple[str, ...]
    kinds: dict[str, str] | None = None


def ask(
    table: InputTable,
    questions: Sequence[Question],
    survey: Survey,
    injected: ShareRange,
    level: float,
) -> Answer | Answers:
    """One answer, or one for each subgroup and question."""
    read_from = (table.path,) if isinstance(table.path, Path) else ()
    everyone = Respondents(slice(None), read_weights(table, survey.weights), injected, level)

    def within(rows: Counts | slice) -> Answer | Answers:
        work = {x.column: partial(_answer, x, survey, everyone, rows) for x in questions}
        if len(questions) == 1:
            return work[questions[0].column]()
        answers, errors = _each(work, "column")
        return Answers(columns=answers, errors=errors)

    if survey.by is None:
        return replace(within(slice(None)), read_from=read_from)
    subgroups = read_subgroups(table, survey.by)
    answers, errors = _each({x: partial(within, rows) for x, rows in subgroups.items()}, "subgroup")
    return Answers(by=survey.by, groups=answers, errors=errors, read_from=read_from)


def _each(
    work: Mapping[str, Callable[[], Answer | Answers]], what: str
) -> tuple[dict[str, Answer | Answers], dict[str, str]]:
    """A part that cannot be estimated does not stop the others."""
    answers, errors = {}, {}
    for name, estimate in work.items():
        try:
            answers[name] = estimate()
        except NotEstimableError as error:
            errors[name] = error.message
    if not answers:
        name, cause = next(iter(errors.items()))
        raise NotEstimableError(f"no {what} can be estimated; for {name!r}: {cause}")
    return answers, errors


def _answer(
    question: Question, survey: Survey, everyone: Respondents, rows: Counts | slice
) -> Answer:
    answered, weights = question.answered[rows], everyone.weights
    usable = answered if weights is None else answered & (weights[rows] > 0)
    used = int(np.count_nonzero(usable))
    if used < (1 if survey.by is None else FEWEST_ROWS):
        raise NotEstimableError(
            f"too few answers to estimate ({used:,}; a subgroup needs {FEWEST_ROWS})"
            if survey.by
            else f"no row has an answer in {question.column!r}"
            + " and a weight" * bool(answered.any())
        )
    if used < len(usable):
        rows = np.flatnonzero(usable) if isinstance(rows, slice) else rows[usable]
    own = replace(everyone, rows=rows, weights=None if weights is None else weights[rows])
    if survey.uneven and used < len(question.answered):
        own = _with_any_part(own, everyone, len(question.answered))
    answer, names = question.estimate(own)
    effective = None if own.weights is None else effective_count(own.weights)
    counted = Rows(used, len(usable) - used, question.notes, effective)
    of = Estimated(question.quantity, tuple(names), counted, question.kinds, question.column)
    assumptions = (*answer.assumptions, *survey.assumptions())
    return replace(answer, of=of, level=everyone.level, assumptions=assumptions)


def _with_any_part(own: Respondents, everyone: Respondents, rows: int) -> Respondents:
    """The shares that these rows have if any part of the file's injected records is among them."""
    inside, stated = np.zeros(rows, np.int64), everyone.injected
    inside[own.rows] = 1
    weights = None if everyone.weights is None else np.maximum(everyone.weights, 1e-100)
    tally, miss = Tally.of(inside, 2, weights), (1 - own.level) * FOR_NARROWING
    least = 1 - float(tally.upper(miss)[0])
    if stated.high >= 0.999 * least:
        raise NotEstimableError(
            f"too small to estimate with ‹uneven›: these answers are {tally.shares[1]:.1%} of the "
            "data, so all of them could be injected"
        )
    shares = ShareRange(0.0, 0.999, stated.middle).within(
        1 - (1 - stated.low) / least, stated.high / least, tally.basis
    )
    return replace(own, injected=shares, level=own.level + miss)
