"""Reading new vetted rows as a saved model read its first ones."""

from dataclasses import replace
from typing import Any

from poisonbound.core.errors import InputError
from poisonbound.features.frames import as_frame
from poisonbound.features.list_columns import spread_lists
from poisonbound.features.records import is_table
from poisonbound.features.roles import Roles
from poisonbound.files.arrays import ArrayCells
from poisonbound.files.cells import Cells
from poisonbound.files.file_errors import naming
from poisonbound.files.model_columns import ModelColumns
from poisonbound.files.reading import Reading
from poisonbound.files.source import Source, file_of, source_of
from poisonbound.files.tables import read_cells
from poisonbound.monitor.model import Model


def read_vetted(data: Any, reading: Reading, old: Model, given: Roles) -> Source:
    """Take the model's features as it took them, and leave every other column out."""
    _require_same_features(old, given)
    kept = (*given.options(), *old.encoding.left_out)
    if (path := file_of(data, reading)) is not None:
        with naming(path):
            if not isinstance(cells := read_cells(path, reading), ArrayCells):
                cells = replace(cells, frame=spread_lists(cells.frame, kept))
                return source_of(cells, _matched_roles(old, given, cells), reading)
            data = old.encoding.records(cells.frame.to_numpy())
    if not is_table(data):
        data = old.encoding.records(data)
    return Source(data, _matched_roles(old, given, Cells(spread_lists(as_frame(data), kept))))


def _matched_roles(old: Model, given: Roles, cells: Cells) -> Roles:
    roles = _roles_again(old.roles, given, cells)
    passing = {*roles.options(), cells.by or "", cells.time or ""}
    ModelColumns(old.encoding, passing).places(cells.frame.columns)
    return roles


def _require_same_features(old: Model, given: Roles) -> None:
    kinds = {feature.name: feature.kind for feature in old.encoding.features}
    for name, option in given.options().items():
        if kinds.get(name) != ("number" if option == "number" else None):
            raise InputError(
                f"‹{option}› would change what the model does with column {name!r}, and reanchor "
                "keeps its columns; make a new model with poisonbound fit"
            )


def _roles_again(was: Roles, given: Roles, cells: Cells) -> Roles:
    """The model's roles for the columns that this file has, unless the user gives others."""
    names, taken = cells.frame.columns, given.options()
    free = [name for name in names if name not in taken]
    labels = was if given.label is None and was.label in free else given
    times = was if given.time is None and was.time in free else given
    used = (labels.label, times.time, cells.by, cells.time)
    before = [x for x in free if x in (*was.ignore, was.label, was.time) and x not in used]
    return replace(
        was,
        by=given.by,
        label=labels.label,
        normal=labels.normal,
        time=times.time,
        time_format=times.time_format,
        ignore=(*given.ignore, *before),
        ignored_before=before,
        number=given.number,
    )
