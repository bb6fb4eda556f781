"""``poisonbound fit`` and ``poisonbound reanchor``."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from poisonbound.cli.arguments import POLICIES, Names, Signed
from poisonbound.cli.detector_options import DETECTOR, DetectorOptions, GuardOptions
from poisonbound.cli.output import show, show_json
from poisonbound.cli.progress import showing_progress
from poisonbound.cli.reading import ColumnOptions, ReadingOptions, Source, read_input, source_of
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_WINDOW
from poisonbound.core.numbers import positive, whole
from poisonbound.families.sphere.family import Policies
from poisonbound.features.roles import Roles
from poisonbound.files.writing import refuse_overwrite

if TYPE_CHECKING:
    from poisonbound.families.sphere.detector import Hypersphere
    from poisonbound.files.cells import Cells


def fit(
    file: Path,
    /,
    *,
    out: Path,
    json: bool = False,
    policy: Annotated[str, Parameter(help=f"{POLICIES}.", group=DETECTOR)] = "average-out",
    learns: Annotated[str, Parameter(group=DETECTOR)] = "clipped",
    detector_options: DetectorOptions = DetectorOptions(),
    guard_options: GuardOptions = GuardOptions(),
    columns: ColumnOptions = ColumnOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Fit a hardened detector on vetted traffic, and state its limits.

    Without --drift-budget, it gets one and a half times the drift in the file, and at least 0.1.

    Parameters
    ----------
    file
        A table of traffic that you trust.
    out
        The model file to write. An existing file is replaced only if it is a model.
    json
        Print one JSON document.
    learns
        What becomes of an alarming record: accepted drops it, clipped learns it as if on the
        edge, and all learns it as it is.
    """
    from poisonbound.files.model_check import refuse_to_replace_other_file
    from poisonbound.monitor.model_file import holding

    request = Policies.checked(
        partial(detector_options.design, learns=learns, guards=guard_options.guards()),
        [policy],
        detector_options.window,
    )
    refuse_overwrite([out], [file])
    refuse_to_replace_other_file(out)
    source = read_input(file, reading, columns)
    with holding(out):
        _fit(source, request, out, json)


def reanchor(
    model: Path,
    file: Path,
    /,
    *,
    label: str | None = None,
    normal: Signed = None,
    time: str | None = None,
    time_format: str | None = None,
    ignore: Names = (),
    number: Names = (),
    window: Signed = None,
    drift_budget: Signed = None,
    json: bool = False,
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Fit a saved model afresh on vetted rows. It keeps its columns, options and drift budget.

    Parameters
    ----------
    model
        A file that fit wrote. It is replaced.
    file
        A table of traffic that you trust.
    label
        The column that tells normal rows from targets. Default: the model's, if the file has it.
    normal
        The label of normal rows.
    time
        The column of timestamps. Default: the model's, if the file has it.
    time_format
        How the times of --time are written, if that is in doubt.
    ignore
        A column that the model does not use, to leave out unchecked. Repeatable.
    number
        A column of the model that is a measurement, though it rises like a counter. Repeatable.
    window
        A new window, in rows.
    drift_budget
        A new drift budget.
    json
        Print one JSON document.
    """
    from poisonbound.families.sphere.hardening import with_budget
    from poisonbound.monitor.model_file import holding, load

    refuse_overwrite([model], [file])
    old = load(model)
    design = old.design
    if window is not None:
        design = replace(design, window=whole(window, "--window", most=MAX_WINDOW))
    if drift_budget is not None:
        design = with_budget(design, positive(drift_budget, "--drift-budget", or_zero=True))
    if time is None and time_format is not None:
        time = old.roles.time
    given = Roles(label, normal, time, ignore=ignore, number=number, time_format=time_format)
    _require_same_features(old, given)
    with holding(model):
        _fit(_read_vetted(file, reading, old, given), Policies((design,)), model, json)


def _require_same_features(old: "Hypersphere", given: Roles) -> None:
    kinds = {feature.name: feature.kind for feature in old.fitted.encoding.features}
    for name, option in given.options().items():
        if kinds.get(name) != ("number" if option == "number" else None):
            raise InputError(
                f"--{option} would change what the model does with column {name!r}, and reanchor "
                "keeps its columns; make a new model with poisonbound fit"
            )


def _read_vetted(path: Path, reading: ReadingOptions, old: "Hypersphere", given: Roles) -> Source:
    """Take the model's features as it took them, and leave every other column out."""
    from poisonbound.files.file_errors import naming
    from poisonbound.files.model_columns import ModelColumns
    from poisonbound.files.tables import read_cells

    how = reading.reading()
    with naming(path):
        cells = read_cells(path, how)
        roles = _roles_again(old.roles, given, cells)
        passing = {*roles.options(), cells.by or "", cells.time or ""}
        ModelColumns(old.fitted.encoding, passing).places(cells.frame.columns)
        return source_of(cells, roles, how)


def _roles_again(was: Roles, given: Roles, cells: "Cells") -> Roles:
    """The model's roles for the columns that this file has, unless the user gives others."""
    names, taken = cells.frame.columns, given.options()
    free = [name for name in names if name not in taken]
    labels = was if given.label is None and was.label in free else given
    times = was if given.time is None and was.time in free else given
    used = (labels.label, times.time, cells.by, cells.time)
    before = [x for x in free if x in (*was.ignore, was.label, was.time) and x not in used]
    return replace(
        was,
        label=labels.label,
        normal=labels.normal,
        time=times.time,
        time_format=times.time_format,
        ignore=(*given.ignore, *before),
        ignored_before=before,
        number=given.number,
    )


def _fit(source: Source, request: Policies, out: Path, json: bool) -> None:
    from poisonbound.files.streams import require_one_series
    from poisonbound.monitor.model_file import write_model
    from poisonbound.monitor.status import fit_on
    from poisonbound.report.model_status import fit_document, fit_lines

    require_one_series(source.table, source.roles.by)
    traffic = source.traffic()
    with showing_progress() as progress:
        progress("Fitting the detector")
        fitted = fit_on(traffic, request.designs_at(traffic.times)[0], source.roles)
    write_model(fitted.detector, out)
    if json:
        show_json(fit_document(fitted))
    else:
        show(fit_lines(fitted, str(out)))
