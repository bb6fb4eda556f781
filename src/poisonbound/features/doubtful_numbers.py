"""Cells that would read as numbers, but may mean something else."""

import polars as pl

from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.features.numerals import cell_at, even_sample, is_missing, other_unit
from poisonbound.features.units import split_units


def require_unit(cells: pl.Series, unit: str, rows: Counts | None = None) -> None:
    """Refuse a plain number among numbers with a unit, as in ``512`` beside ``1.5K``."""
    for place in (split_units(cells)[1] == "").arg_true() if unit else ():
        raise InputError(
            f"{cell_at(cells, place, rows)}, {other_unit(unit)}; write every cell in one unit"
        )


def refuse_lists(cells: pl.Series) -> None:
    """Refuse a column of answers such as ``1``, ``2`` and ``1,2``, where a comma may join choices.

    In a list no choice comes twice, and those after a comma also start other answers.
    """
    answers = even_sample(cells)
    if answers.str.contains("[0-9]{3}|,0").any():  # The quick answer for the usual numbers.
        return
    answers = answers.unique(maintain_order=True)
    answers = answers.filter(~is_missing(answers))
    if not answers.str.contains(r"^[1-9]?[0-9](?:,[1-9]?[0-9])?$").all():
        return
    choices = [answer.split(",") for answer in answers]
    lists, firsts = [each for each in choices if len(each) > 1], {each[0] for each in choices}
    known = sum(each[1] in firsts for each in lists)
    if lists and 2 * known >= len(lists) and all(len(each) == len({*each}) for each in lists):
        place = int(cells.str.contains(",", literal=True).arg_true()[0])
        raise InputError(
            f"{cell_at(cells, place, None)}, which may be a number or a list of choices; give "
            "‹decimal=,› for a number, or name the column in ‹categorical›"
        )
