"""Plans, releases and designs of decoys, as JSON and as lines for a terminal."""

import math
import shlex
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR
from pathlib import Path

import numpy as np

from poisonbound.blind.error_limits.worst_injection import Design, Disguise
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Vector
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines

_CONDITIONS = (
    "decoys are uniform, independent and secret, and nothing tells them from genuine records",
    "the categories were chosen without looking at the data, and nothing else is released",
    "each person has one record, and their number is public",
    "there is one release: over several, ε and δ add up",
)
_MOST_ROWS = 20


@dataclass(frozen=True)
class Report:
    """One answer, for programs and for people."""

    document: dict[str, object]
    lines: list[str]


def planned(plan: Plan, error: float | None) -> Report:
    """The decoys that protect each person, and what they cost in accuracy."""
    lines = paragraph(_promise(plan))
    document = _plan_document(plan)
    if error is not None:
        lines.append(f"Each estimated share has an RMSE of at most {figure(error, ROUND_CEILING)}.")
        document["error"] = error
    return Report(document, [*lines, "", *assumed(_CONDITIONS)])


def mixed(plan: Plan, rows: int, out: Path, manifest: Path, notes: tuple[str, ...]) -> Report:
    """What was written, and how to read it."""
    command = shlex.join(
        ["poisonbound", "estimate", "counts", str(out), "--manifest", str(manifest)]
    )
    lines = [f"Wrote {rows:,} shuffled rows to {out}.", *paragraph(_promise(plan))]
    lines += [line for note in notes for line in paragraph(note)]
    return Report(
        _plan_document(plan)
        | {"rows": rows, "out": str(out), "manifest": str(manifest), "notes": notes},
        [*lines, f"To read it: {command}", "", *assumed(_CONDITIONS)],
    )


def _plan_document(plan: Plan) -> dict[str, object]:
    size = {"decoys": plan.decoys} if plan.mode is Mode.ADD else {"keep": plan.keep}
    levels = {"mode": plan.mode, "cells": plan.cells, "epsilon": plan.epsilon, "delta": plan.delta}
    return {**size, **levels, "assumptions": _CONDITIONS}


def _promise(plan: Plan) -> str:
    if plan.mode is Mode.ADD:
        return (
            f"{plan.decoys:,} decoys over {plan.cells:,} categories, added and shuffled in, give "
            f"central privacy with ε = {plan.epsilon:.15g} and δ = {plan.delta:.15g}, however many "
            "records there are."
        )
    return (
        f"Keeping each value with chance {figure(plan.keep, ROUND_FLOOR, 6)}, and else drawing "
        f"it from all {plan.cells:,} categories, gives local privacy with ε = {plan.epsilon:.15g}."
    )


def hiding(cells: int, records: int, decoys: int, floor: float) -> Report:
    """The decoys that hide the population's shares."""
    assumptions = (
        f"exactly {records:,} independent genuine records, and decoys uniform on {cells:,} cells",
        "the error is for one share, at the true shares that are hardest to learn",
    )
    lines = paragraph(
        f"With {decoys:,} decoys added, it is proved that every estimator of a share has a "
        f"worst-case RMSE of at least {figure(floor**0.5, ROUND_FLOOR)}."
    )
    document = {"decoys": decoys, "floor": floor, "assumptions": assumptions}
    return Report(document, [*lines, "", *assumed(assumptions)])


def designed(
    values: Vector, blind: Design, epsilon: float, informed: tuple[Design, Disguise] | None
) -> Report:
    """The blind attacker's law, and the informed attacker's two."""
    private = math.isfinite(epsilon)
    document = _design_document(blind)
    document |= {"values": values.tolist(), "epsilon": epsilon if private else None}
    laws = {"blind": blind.law}
    notes = [
        f"Blind: the KL divergence summed over pairs of hypotheses is {figure(blind.objective)}, "
        f"against {figure(blind.uniform)} under uniform decoys. No law does better by more than "
        f"{figure(blind.gap, ROUND_CEILING, 2)}. The sum is no floor on the error.",
        f"Replacing by this law gives local privacy with ε = {figure(epsilon, ROUND_CEILING)}, if "
        "the genuine values too are released only as these cells."
        if private
        else "This law leaves cells empty, so it gives no privacy; --epsilon fills them.",
    ]
    if informed is not None:
        told, untold = informed
        laws |= {"learner told": told.law, "learner not told": untold.law}
        document["least_informative"] = _design_document(told)
        document["disguise"] = {
            "law": untold.law.tolist(),
            "rival": untold.rival,
            "floor": untold.floor,
        }
        notes += [
            f"Learner told: a record's information at the truth is {figure(told.objective)}, "
            f"against {figure(told.uniform)} under uniform decoys. If the law itself gives the "
            "truth away, this protects nothing.",
            f"Learner not told: the cells could equally come from a mean of {untold.rival:.6g}. "
            f"At one of the two the squared error is at least {figure(untold.floor, ROUND_FLOOR)}, "
            "however many records there are. This law gives no privacy.",
        ]
    return Report(document, list(table_lines(_law_table(values, laws, notes))))


def _design_document(design: Design) -> dict[str, object]:
    return vars(design) | {"law": design.law.tolist()}


def _law_table(values: Vector, laws: dict[str, Vector], notes: list[str]) -> TextTable:
    groups = np.array_split(np.arange(len(values)), min(len(values), _MOST_ROWS))
    rows = tuple(
        (
            " to ".join(dict.fromkeys(map(figure, values[group[[0, -1]]]))),
            *(f"{law[group].sum():.4f}" for law in laws.values()),
        )
        for group in groups
    )
    title = "The decoys' chances" + (
        " (--json lists every cell)" if len(rows) < len(values) else ""
    )
    return TextTable(title, ("cells", *laws), rows, tuple(notes), names=1)
