"""Plans, releases and designs of decoys, as JSON and as lines for a terminal."""

import math
import shlex
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonbound.blind.commands.results import (
    DecoyDesign,
    DecoyFamily,
    HidingPlan,
    PrivacyPlan,
    WrittenRelease,
)
from poisonbound.blind.error_limits.worst_injection import Design
from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Vector
from poisonbound.core.limits import MAX_RELEASE
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.view import View

if TYPE_CHECKING:
    import polars as pl

_CONDITIONS = (
    "decoys are uniform, independent and secret, and nothing tells them from genuine records",
    "the categories were chosen without looking at the data, and nothing else is released",
    "each person has one record, and their number is public",
    "there is one release: over several, ε and δ add up",
)
_MOST_ROWS = 20
_MOST_COLUMNS = 10
_LEFT_OUT = {
    Mode.SUBSET: "Here the best set holds one category, so subset is the same as replace.",
    Mode.ADD: "add is often the most accurate. It needs a ‹delta›, and someone who is trusted with "
    f"the true answers; it is compared if its decoys number at most {MAX_RELEASE:,}.",
}


class PrivacyPlanView(View[PrivacyPlan]):
    """The decoys that protect each person, and what they cost in accuracy."""

    def lines(self) -> Iterator[str]:
        yield from paragraph(_promise(self.result.plan), style="heading")
        if (error := self.result.error) is not None:
            yield f"Each debiased share has an RMSE of at most {figure(error, ROUND_CEILING)}."
        yield from ("", *table_lines(self._comparison()), "", *assumed(_CONDITIONS))

    def document(self) -> dict[str, object]:
        found = self.result
        modes = {
            str(each.plan.mode): _size(each.plan)
            | {"rows": each.rows, "error": each.error, "summed_error": each.summed_error}
            for each in found.modes
        }
        return {
            **_plan_document(found.plan),
            **({} if found.error is None else {"error": found.error}),
            "recommended": found.modes[0].plan.mode,
            "compared_records": found.records,
            "modes": modes,
        }

    def _comparison(self) -> TextTable:
        modes, best = self.result.modes, self.result.modes[0].plan.mode
        rows = tuple(
            (
                str(each.plan.mode),
                "central" if each.plan.mode is Mode.ADD else "local",
                f"{each.rows:,}" + " (too many to write)" * (not each.fits),
                figure(each.error, ROUND_CEILING),
                figure(each.summed_error, ROUND_CEILING),
            )
            for each in modes
        )
        notes = (
            "Errors are worst cases before shrinking, which usually lowers the summed error.",
            *(note for mode, note in _LEFT_OUT.items() if all(mode != row[0] for row in rows)),
        )
        title = f"For {self.result.records:,} records, ‹mode={best}› is recommended"
        header = ("mode", "privacy", "rows", "RMSE of a share", "summed squared error")
        return TextTable(title, header, rows, notes)


class WrittenReleaseView(View[WrittenRelease]):
    """What was written, and how to read it."""

    def lines(self) -> Iterator[str]:
        release = self.result
        yield f"Wrote {release.rows:,} shuffled rows to {release.out}."
        for text in (_promise(release.plan), *release.notes):
            yield from paragraph(text)
        out, manifest = shlex.quote(str(release.out)), shlex.quote(str(release.manifest))
        yield f"To read it: poisonbound estimate counts {out} --manifest {manifest}"
        yield from ("", *assumed(_CONDITIONS))

    def document(self) -> dict[str, object]:
        release = self.result
        files = {"out": str(release.out), "manifest": str(release.manifest)}
        return {
            **_plan_document(release.plan),
            "rows": release.rows,
            **files,
            "notes": release.notes,
        }


def _size(plan: Plan) -> dict[str, object]:
    if plan.mode is Mode.ADD:
        return {"decoys": plan.decoys}
    return {"keep": plan.keep, **({"set_size": plan.set_size} if plan.mode is Mode.SUBSET else {})}


def _plan_document(plan: Plan) -> dict[str, object]:
    levels = {"mode": plan.mode, "cells": plan.cells, "epsilon": plan.epsilon, "delta": plan.delta}
    return {**_size(plan), **levels, "assumptions": _CONDITIONS}


def _promise(plan: Plan) -> str:
    if plan.mode is Mode.ADD:
        return (
            f"{plan.decoys:,} decoys over {plan.cells:,} categories, added and shuffled in, give "
            f"central privacy with ε = {plan.epsilon:.15g} and δ = {plan.delta:.15g}, however many "
            "records there are."
        )
    hiding = f"then hiding it in a set of {plan.set_size:,}, " * (plan.set_size > 1)
    return (
        f"Keeping each value with chance {figure(plan.keep, ROUND_FLOOR, 6)}, and else drawing "
        f"it from all {plan.cells:,} categories, {hiding}gives local privacy with "
        f"ε = {plan.epsilon:.15g}."
    )


class HidingPlanView(View[HidingPlan]):
    """The decoys that hide the population's shares."""

    def lines(self) -> Iterator[str]:
        plan = self.result
        yield from paragraph(
            f"With {plan.decoys:,} decoys added, it is proved that every estimator of a share has "
            f"a worst-case RMSE of at least {figure(plan.floor**0.5, ROUND_FLOOR)}.",
            style="heading",
        )
        yield from ("", *assumed(self.document()["assumptions"]))

    def document(self) -> dict[str, Any]:
        plan = self.result
        assumptions = (
            f"exactly {plan.records:,} independent genuine records, and decoys uniform on "
            f"{plan.cells:,} cells",
            "the error is for one share, at the true shares that are hardest to learn",
        )
        return {"decoys": plan.decoys, "floor": plan.floor, "assumptions": assumptions}


class DecoyDesignView(View[DecoyDesign]):
    """The distribution of a blind attacker's decoys, and the two of an informed attacker."""

    def lines(self) -> Iterator[str]:
        blind, epsilon = self.result.blind, self.result.epsilon
        notes = [
            "Blind: the KL divergence summed over pairs of hypotheses is "
            f"{figure(blind.objective)}, against {figure(blind.uniform)} under uniform decoys. No "
            f"distribution does better by more than {figure(blind.gap, ROUND_CEILING, 2)}. The sum "
            "is not a bound on the error.",
            "Replacing values by these decoys gives local privacy with "
            f"ε = {figure(epsilon, ROUND_CEILING)}, if the genuine values too are released only as "
            "these cells."
            if math.isfinite(epsilon)
            else "These decoys leave cells empty, so they give no privacy; ‹epsilon› fills them.",
        ]
        if self.result.informed is not None:
            told, untold = self.result.informed
            notes += [
                f"Learner told: a record's information at the truth is {figure(told.objective)}, "
                f"against {figure(told.uniform)} under uniform decoys. If the distribution itself "
                "gives the truth away, this protects nothing.",
                "Learner not told: the cells could equally come from a mean of "
                f"{untold.rival:.6g}. At one of the two the squared error is at least "
                f"{figure(untold.floor, ROUND_FLOOR)}, however many records there are. These "
                "decoys give no privacy.",
            ]
        return table_lines(_law_table(self.result.values, self._chances(), notes))

    def document(self) -> dict[str, object]:
        design = self.result
        epsilon = design.epsilon if math.isfinite(design.epsilon) else None
        document = _design_document(design.blind)
        document |= {"values": design.values.tolist(), "epsilon": epsilon}
        if design.informed is not None:
            told, untold = design.informed
            disguise = {"law": untold.law.tolist(), "rival": untold.rival, "floor": untold.floor}
            document |= {"least_informative": _design_document(told), "disguise": disguise}
        return document

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({"value": self.result.values, **self._chances()})

    def _chances(self) -> dict[str, Vector]:
        chances = {"blind": self.result.blind.law}
        if informed := self.result.informed:
            chances |= {"learner told": informed[0].law, "learner not told": informed[1].law}
        return chances


class DecoyFamilyView(View[DecoyFamily]):
    """A distribution of decoys for each true value, against a learner who is not told which."""

    def lines(self) -> Iterator[str]:
        family, chances = self.result.family, self._chances()
        notes = [
            "Each column holds the decoys that go with that true value"
            + (f" (the first {_MOST_COLUMNS})." if len(chances) > _MOST_COLUMNS else "."),
            f"The KL divergence summed over pairs of true values is {figure(family.objective)}, "
            f"against {figure(family.uniform)} under uniform decoys. No family does better by more "
            f"than {figure(family.gap, ROUND_CEILING, 2)}. The sum is not a bound on the error.",
            f"From an injected share of {figure(family.confusing_share, ROUND_CEILING)}, no number "
            "of records tells these true values apart. These decoys give no privacy.",
        ]
        shown = dict(list(chances.items())[:_MOST_COLUMNS])
        return table_lines(_law_table(self.result.values, shown, notes))

    def document(self) -> dict[str, object]:
        found = self.result
        cells = {"values": found.values.tolist(), "hypotheses": found.hypotheses.tolist()}
        return vars(found.family) | {"laws": found.family.laws.tolist()} | cells

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame({"value": self.result.values, **self._chances()})

    def _chances(self) -> dict[str, Vector]:
        names = [f"{each:.12g}" for each in self.result.hypotheses]
        return dict(zip(names, self.result.family.laws, strict=True))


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
    title = "To tell a learner the least, draw the decoys with these chances" + (
        " (‹json› lists every cell)" if len(rows) < len(values) else ""
    )
    return TextTable(title, ("cells", *laws), rows, tuple(notes), names=1)
