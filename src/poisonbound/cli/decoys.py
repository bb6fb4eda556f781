"""``poisonbound decoys``."""

from pathlib import Path

import numpy as np
from cyclopts import App

from poisonbound import blind
from poisonbound.blind.privacy.manifest import Manifest, release_digest
from poisonbound.blind.privacy.release_plan import Plan
from poisonbound.cli.arguments import Signed
from poisonbound.cli.blind_options import Range, TableOptions, count, interval
from poisonbound.cli.output import show, show_json
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_DESIGN_CELLS, MAX_RECORDS, MAX_SHARES
from poisonbound.core.numbers import exact, positive, proportion
from poisonbound.files.writing import (
    refuse_overwrite,
    refuse_to_replace_model,
    replacing,
    write_csv,
)
from poisonbound.report import decoys as report

app = App(name="decoys", help="Plan, mix and design decoys that protect privacy.")


@app.command
def plan(
    *,
    cells: str,
    epsilon: str | None = None,
    mode: str | None = None,
    delta: str | None = None,
    records: str | None = None,
    error: str | None = None,
    json: bool = False,
) -> None:
    """Size the decoys that protect each person, or that hide the population's shares.

    Parameters
    ----------
    cells
        The number of categories, at most 1e6.
    epsilon
        The privacy level ε, at most 30. Smaller is more private.
    mode
        replace swaps some values for decoys; add keeps every record and needs --delta.
    delta
        The privacy level δ, such as 1e-6.
    records
        The number of genuine records, at most 1e12. With --epsilon, adds the error to expect.
    error
        In place of --epsilon: hide each share to this root mean squared error. Needs --records.
    json
        Print one JSON document.
    """
    size = count(cells, "--cells", MAX_SHARES, least=2)
    if error is not None:
        if epsilon or delta or mode not in (None, "add"):
            raise InputError(
                "--error plans added decoys alone; leave out --epsilon, --delta, --mode"
            )
        genuine, wanted = count(records, "--records", MAX_RECORDS), positive(error, "--error")
        decoys = blind.decoys_to_hide(size, genuine, wanted)
        _print(
            report.hiding(size, genuine, decoys, blind.hiding_floor(size, genuine, decoys)), json
        )
        return
    if epsilon is None:
        raise InputError(
            "give --epsilon and --mode to protect each person, or --records and --error"
        )
    found = _plan(size, epsilon, mode, delta)
    noise = records and blind.release_error(found, count(records, "--records", MAX_RECORDS))
    _print(report.planned(found, noise or None), json)


def _plan(cells: int, epsilon: str, mode: str | None, delta: str | None) -> Plan:
    if mode is None:
        raise InputError("give --mode replace, or --mode add with --delta")
    slack = None if delta is None else proportion(delta, "--delta", or_zero=mode == "replace")
    return blind.plan_release(cells, positive(epsilon, "--epsilon"), mode, slack)


@app.command
def mix(
    file: Path,
    /,
    *,
    column: str,
    epsilon: str,
    out: Path,
    mode: str | None = None,
    delta: str | None = None,
    categories: Signed = None,
    bins: Signed = None,
    json: bool = False,
    reading: TableOptions = TableOptions(),
) -> None:
    """Write one column, mixed with secret decoys and shuffled, and a manifest for estimate counts.

    There is no seed, since known decoys can be subtracted. Every release spends ε and δ anew.

    Parameters
    ----------
    file
        A table with one row for each person.
    column
        The column to release. No other is written.
    epsilon
        The privacy level ε, at most 30. Smaller is more private.
    out
        The release, as CSV. Its manifest is this name plus .manifest.json.
    mode
        replace swaps some values for decoys; add keeps every record and needs --delta.
    delta
        The privacy level δ, such as 1e-6.
    categories
        A,B,…: every value that the column could hold, listed without looking at the data.
    bins
        E0,E1,…: edges that turn numbers into categories.
    json
        Print one JSON document.
    """
    import polars as pl

    from poisonbound.cli.blind_columns import read_places
    from poisonbound.cli.blind_table import InputTable

    beside = Path(f"{out}.manifest.json")
    refuse_overwrite([out, beside], [file])
    refuse_to_replace_model([out, beside])
    table = InputTable.read(file, reading, [column])
    names, cells = read_places(table, column, categories, bins)
    if (empty := np.flatnonzero(cells < 0)).size:
        raise InputError(
            f"{file}: row {empty[0] + 1} of column {column!r} is empty, and leaving rows out would "
            "show how many are; fill them with "
            + (
                "a category of their own, and add it to --categories"
                if categories
                else "a value that has a bin of its own in --bins"
            )
        )
    release = blind.mix(cells, _plan(len(names), epsilon, mode, delta))
    manifest = Manifest(
        column, names, len(release.cells), release.plan, release_digest(release.cells)
    )
    with replacing(beside) as manifest_file:
        manifest_file.write(manifest.encoded())
        write_csv(out, [pl.Series(column, names).gather(release.cells).to_frame()])
    _print(report.mixed(release.plan, manifest.rows, out, beside, table.cells.notes), json)


@app.command
def design(
    family: str,
    /,
    *,
    injected: str,
    value_range: Range = None,
    cells: str | None = None,
    sigma: str = "1",
    epsilon: str | None = None,
    truth: Signed = None,
    json: bool = False,
) -> None:
    """Find the decoys' law that leaves a learner the least to go on.

    Parameters
    ----------
    family
        bernoulli, categorical, gaussian, exponential or poisson.
    injected
        The share of records that are decoys.
    value_range
        LOW HIGH: where the family's mean may lie. Defaults, in the order above: 0 to 1, none,
        -1 to 1, 1 to 3, and 2 to 6.
    cells
        The number of cells, at most 2,000. Default: 200 for a continuous family, 10 categories.
    sigma
        The Gaussian family's standard deviation.
    epsilon
        Keep enough decoys in every cell for replacing to give this local privacy.
    truth
        The true mean, if the attacker knows it: adds the two informed attacks.
    json
        Print one JSON document.
    """
    share = proportion(injected, "--injected")
    size = None if cells is None else count(cells, "--cells", MAX_DESIGN_CELLS, least=2)
    rarest = (
        0.0 if epsilon is None else blind.least_decoy_chance(share, positive(epsilon, "--epsilon"))
    )
    informed = None
    if family == "categorical":
        if truth or value_range:
            raise InputError("categories have no mean; leave out --truth and --range")
        values = np.arange(size or 10, dtype=float)
        found = blind.design_categories(len(values), share, rarest)
    else:
        ends = interval(value_range, "--range")
        laws = blind.CellFamily.of(family, ends, size, positive(sigma, "--sigma"))
        values, found = laws.values, laws.blind(share, rarest)
        if truth is not None:
            known = float(exact(truth, "--truth"))
            informed = laws.least_informative(known, share, rarest), laws.disguise(known, share)
    privacy = blind.replace_epsilon(1 - share, float(found.law.min()))
    _print(report.designed(values, found, privacy, informed), json)


def _print(found: report.Report, json: bool) -> None:
    if json:
        show_json(found.document)
    else:
        show(found.lines)
