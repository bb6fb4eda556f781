"""Planning, mixing and designing decoys that protect privacy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonbound import blind
from poisonbound.blind.commands.options import DATA, SERIES, Categories, as_interval
from poisonbound.blind.commands.results import (
    DecoyDesign,
    DecoyFamily,
    HidingPlan,
    PrivacyPlan,
    WrittenRelease,
)
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_DESIGN_CELLS, MAX_HYPOTHESES, MAX_RECORDS, MAX_SHARES
from poisonbound.core.numbers import Number, exact, positive, proportion, whole
from poisonbound.core.options import (
    REQUIRED,
    OptionGroup,
    as_given,
    as_path,
    option,
    options_of,
    switch,
    with_options,
)
from poisonbound.files.reading import Reading
from poisonbound.files.writing import (
    refuse_overwrite,
    refuse_to_replace_model,
    replacing,
    write_csv,
)

if TYPE_CHECKING:
    import polars as pl

    from poisonbound.blind.privacy.release_plan import Plan

_USUAL_RECORDS = 10_000
"""The modes are compared at this size if none is given."""
_WRITTEN_AT_ONCE = 10**7


@dataclass(frozen=True)
class Privacy(OptionGroup):
    """The protection that each person gets."""

    title = "Privacy"

    epsilon: float | None = option(
        "EPSILON", "The privacy level ε, at most 30. Smaller is more private.", positive
    )
    mode: str | None = option(
        "MODE",
        "replace swaps some values for decoys; subset hides each value in a set of decoys, which "
        "suits many categories; add keeps every record and needs ‹delta›.",
    )
    delta: Number | None = option("DELTA", "The privacy level δ, such as 1e-6.", as_given)

    def slack(self) -> float | None:
        """δ, checked."""
        if self.delta is None:
            return None
        return proportion(self.delta, "‹delta›", or_zero=self.mode != "add")

    def plan(self, cells: int) -> Plan:
        """The decoys that give it among so many categories."""
        if self.epsilon is None:
            raise InputError("give ‹epsilon› and ‹mode› to protect each person")
        if self.mode is None:
            raise InputError(
                "give ‹mode=replace›, ‹mode=subset›, or ‹mode=add› with ‹delta›; decoys plan "
                "recommends one"
            )
        return blind.plan_release(cells, self.epsilon, self.mode, self.slack())


@with_options
def plan(
    *,
    cells: int = option(
        "N",
        "The number of categories, at most 1e6.",
        partial(whole, least=2, most=MAX_SHARES),
        default=REQUIRED,
    ),
    privacy: Privacy = options_of(Privacy),
    records: int | None = option(
        "N",
        "The number of genuine records, at most 1e12. With ‹epsilon›, adds the error to expect.",
        partial(whole, most=MAX_RECORDS),
    ),
    error: float | None = option(
        "RMSE",
        "In place of ‹epsilon›: hide each share to this root mean squared error. Needs ‹records›.",
        positive,
    ),
) -> PrivacyPlan | HidingPlan:
    """Size the decoys that protect each person, or that hide the population's shares.

    The modes are compared, and without `mode` the plan is that of the recommended one.

    >>> round(plan(cells=2, epsilon=1, mode="replace").plan.keep, 3)
    0.462
    """
    if error is None:
        if privacy.epsilon is None:
            raise InputError(
                "give ‹epsilon› and ‹mode› to protect each person, or ‹records› and ‹error›"
            )
        people = records or _USUAL_RECORDS
        modes = blind.compare_modes(cells, privacy.epsilon, people, privacy.slack())
        found = privacy.plan(cells) if privacy.mode is not None else modes[0].plan
        error = blind.release_error(found, records) if records else None
        return PrivacyPlan(found, error, modes, people)
    if privacy not in (Privacy(), Privacy(mode="add")):
        raise InputError("‹error› plans added decoys alone; leave out ‹epsilon›, ‹delta›, ‹mode›")
    if records is None:
        raise InputError("give ‹records›")
    decoys = blind.decoys_to_hide(cells, records, error)
    return HidingPlan(cells, records, decoys, blind.hiding_floor(cells, records, decoys))


@with_options
def mix(
    data: Any = DATA,
    *,
    column: str = option(
        "COL",
        "The column to release, with one row for each person. No other is written.",
        default=REQUIRED,
    ),
    out: Path = option(
        "FILE.csv",
        "The release. Its manifest is this name plus .manifest.json.",
        as_path,
        default=REQUIRED,
    ),
    privacy: Privacy = options_of(Privacy, epsilon=REQUIRED),
    given: Categories = options_of(Categories),
    series: Sequence[str] = SERIES,
    reading: Reading = options_of(Reading),
) -> WrittenRelease:
    """Write one column, mixed with secret decoys and shuffled, and a manifest to estimate from.

    There is no seed, since known decoys can be subtracted. Every release spends ε and δ anew.
    """
    from poisonbound.blind.commands.columns import read_places
    from poisonbound.blind.commands.table import InputTable
    from poisonbound.blind.privacy.manifest import Manifest, release_digest
    from poisonbound.files.source import file_of

    beside = Path(f"{out}.manifest.json")
    refuse_overwrite([out, beside], [file_of(data, reading)])
    refuse_to_replace_model([out, beside])
    table = InputTable.read(data, reading, series, column, named=[column])
    names, cells = read_places(table, column, given)
    if (empty := np.flatnonzero(cells < 0)).size:
        raise InputError(
            f"{table.path}: row {empty[0] + 1} of column {column!r} is empty, and leaving rows out "
            "would show how many are; fill them with "
            + (
                "a category of their own, and add it to ‹categories›"
                if given.categories
                else "a value that has a bin of its own in ‹bins›"
            )
        )
    release = blind.mix(cells, privacy.plan(len(names)))
    manifest = Manifest(
        column, names, len(release.cells), release.plan, release_digest(release.cells)
    )
    with replacing(beside) as manifest_file:
        manifest_file.write(manifest.encoded())
        write_csv(out, _frames(release, column, names))
    return WrittenRelease(release.plan, manifest.rows, out, beside, table.cells.notes)


def _frames(release: blind.Release, column: str, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """A row for each released value. Sets are numbered in their shuffled order."""
    import polars as pl

    for start in range(0, len(release.cells), _WRITTEN_AT_ONCE):
        values = pl.Series(column, names).gather(release.cells[start : start + _WRITTEN_AT_ONCE])
        if release.plan.mode == "subset":
            sets = (start + np.arange(len(values))) // release.plan.set_size + 1
            yield pl.DataFrame({"set" if column != "set" else "set number": sets, column: values})
        else:
            yield values.to_frame()


@with_options
def design(
    family: str = option(
        "FAMILY",
        "The genuine records' distribution: bernoulli, categorical, gaussian, exponential or "
        "poisson.",
        default=REQUIRED,
    ),
    *,
    injected: float = option(
        "SHARE", "The share of records that are decoys.", proportion, default=REQUIRED
    ),
    value_range: tuple[float, float] | None = option(
        "LOW HIGH",
        "Where the family's mean may lie. Defaults, in the order of the families: 0 to 1, none, "
        "-1 to 1, 1 to 3, and 2 to 6.",
        as_interval,
    ),
    cells: int | None = option(
        "N",
        "The number of cells, at most 2,000. Default: 200 for a continuous family, 10 categories.",
        partial(whole, least=2, most=MAX_DESIGN_CELLS),
    ),
    sigma: float = option("SD", "The Gaussian family's standard deviation.", positive, default=1),
    epsilon: float | None = option(
        "EPSILON",
        "Keep enough decoys in every cell for replacing to give this local privacy.",
        positive,
    ),
    truth: Number | None = option(
        "MEAN", "The true mean, if the attacker knows it. Adds the two informed attacks.", exact
    ),
    blind_learner: bool = switch(
        "The learner is not told which distribution is used. Gives one for each true value."
    ),
) -> DecoyDesign | DecoyFamily:
    """Find the distribution of decoys that tells a learner the least."""
    if family == "categorical" and (truth is not None or value_range):
        raise InputError("categories have no mean; leave out ‹truth› and ‹range›")
    laws = (
        None if family == "categorical" else blind.CellFamily.of(family, value_range, cells, sigma)
    )
    if blind_learner:
        if epsilon is not None or truth is not None:
            raise InputError(
                "‹blind_learner› covers every true value and gives no privacy; leave out ‹truth› "
                "and ‹epsilon›"
            )
        return _family(laws, cells or 10, injected)
    rarest = 0.0 if epsilon is None else blind.least_decoy_chance(injected, epsilon)
    informed = None
    if laws is None:
        values = np.arange(cells or 10, dtype=float)
        found = blind.design_categories(len(values), injected, rarest)
    else:
        values, found = laws.values, laws.blind(injected, rarest)
        if truth is not None:
            known = float(truth)
            informed = (
                laws.least_informative(known, injected, rarest),
                laws.disguise(known, injected),
            )
    privacy = blind.replace_epsilon(1 - injected, float(found.law.min()))
    return DecoyDesign(values, found, privacy, informed)


def _family(laws: blind.CellFamily | None, cells: int, injected: float) -> DecoyFamily:
    """With categories, each hypothesis puts everyone in one of them."""
    if laws is None:
        places = np.arange(whole(cells, "‹cells›", most=MAX_HYPOTHESES), dtype=float)
        return DecoyFamily(places, places, blind.design_family(np.eye(cells), injected))
    found = blind.design_family(laws.laws(laws.hypotheses), injected)
    return DecoyFamily(laws.values, laws.hypotheses, found)
