"""Fitting one detector on vetted traffic, or one for each group in it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.families.request import Progress
from poisonbound.features.frames import as_frame
from poisonbound.features.quoting import quoted
from poisonbound.features.records import is_table
from poisonbound.features.single_times import settled_spelling
from poisonbound.features.times import read_times
from poisonbound.files.source import Source
from poisonbound.files.streams import require_one_series
from poisonbound.monitor.groups import ONLY, DetectorGroups, GroupResults, Members
from poisonbound.monitor.model import Model, Recipe
from poisonbound.monitor.model_file import write_model


def fit_members(
    source: Source,
    kind: type[Model],
    by: str | None,
    recipe_for: Callable[[str], Recipe],
    progress: Progress | None,
) -> Any:
    """Fit on the normal rows. A group that cannot be fitted does not stop the others."""
    progress = progress or (lambda _: None)
    roles = source.roles
    if roles.by is not None:
        roles = replace(roles, by=None, ignore=(*roles.ignore, roles.by))
    if kind.needs_time and roles.time is not None and is_table(source.table):
        source, spelling = _with_seconds(source, roles.time)
        roles = replace(roles, time_format=spelling)
    if by is None:
        require_one_series(source.table, source.roles.by)
        traffic = source.traffic()
        progress("Fitting the detector")
        return recipe_for(ONLY)(traffic, roles)
    parts, fits, faults = source.groups(), {}, {}
    for place, part in enumerate(parts):
        progress(f"Fitting detector {place + 1:,} of {len(parts):,}")
        try:
            fits[part.name] = recipe_for(part.name)(part.traffic(), roles)
        except InputError as error:
            faults[part.name] = error.message
    if not fits:
        name, fault = next(iter(faults.items()))
        raise InputError(f"no group could be fitted. In {quoted(name)}, {fault}")
    return GroupResults(DetectorGroups(by, {x: y.detector for x, y in fits.items()}), fits, faults)


def with_others(fitted: GroupResults, old: Members) -> GroupResults:
    """Keep each old group that was not fitted again."""
    kept = {name: x for name, x in old.models.items() if name not in fitted.groups}
    units = [x.unit for x in Members.of(fitted.detector).first.encoding.features]
    if kept and units != [x.unit for x in old.first.encoding.features]:
        raise InputError(
            "these rows are in other units than the groups that they leave as they are; convert "
            "them, or give rows for every group"
        )
    detectors = {**fitted.detector, **{name: x.detector for name, x in kept.items()}}
    return replace(fitted, detector=DetectorGroups(fitted.detector.by, detectors), kept=tuple(kept))


def saved(fitted: Any, out: Path | None) -> Any:
    """Write the result's detector to a path that the caller is holding, if there is one."""
    if out is not None:
        write_model(Members.of(fitted.detector), out)
    return replace(fitted, saved_as=out)


def _with_seconds(source: Source, time: str) -> tuple[Source, str | None]:
    """The times as `watch` will read them, with no hour put right, and its spelling for them."""
    table, given = as_frame(source.table), source.roles.time_format
    source.roles.check(table.columns)
    seconds = read_times(table[time], given)
    spelling = given or settled_spelling(table[time], seconds)
    table = table.with_columns(pl.Series(time, seconds, nan_to_null=True))
    return replace(source, table=table, roles=replace(source.roles, time_format="s")), spelling
