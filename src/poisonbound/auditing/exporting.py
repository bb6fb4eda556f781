"""The replayed attacks as records that could be sent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.findings import Cost, Finding, Target
from poisonbound.core.options import as_path
from poisonbound.core.results import ExportFrom
from poisonbound.core.trace import refuse_to_keep
from poisonbound.features.encoding import Encoding
from poisonbound.files.model_columns import EXPORT_COLUMNS
from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model, write_csv

NORMAL_TRAFFIC = "normal traffic"
"""The policy of the honest records among which an attack works."""
SILENT = " silent"
"""Follows the policy's name in the rows of an attack that raises no alarm."""


class Exported(NamedTuple):
    """An attack, and what its rows say about it. One that only the gate found has no `finding`."""

    policy: str
    finding: int | None
    target: Target
    cost: Cost


def attacks_of(findings: Sequence[Finding], start: ExportFrom) -> Iterator[Exported]:
    """Each finding's attack, and the silent one if it has one."""
    for index, each in enumerate(findings):
        is_last = start is ExportFrom.LAST_WINDOW
        costs = (each.points, each.points_silent) if is_last else (each.cost, each.silent_cost)
        for suffix, cost in zip(("", SILENT), costs, strict=True):
            if cost and cost.replayed:
                yield Exported(f"{each.policy}{suffix}", index, each.target, cost)


def own_columns(start: ExportFrom) -> dict[str, type[pl.DataType]]:
    """The columns before the features. Attacks from the last window need not name their start."""
    return dict(list(EXPORT_COLUMNS.items())[: 3 if start is ExportFrom.LAST_WINDOW else None])


def attack_frames(
    attacks: Iterable[Exported], encoding: Encoding, start: ExportFrom
) -> Iterator[pl.DataFrame]:
    """Stream the records of those attacks that were replayed."""
    schema = own_columns(start)
    if clashes := [name for name in encoding.names if name in schema]:
        raise InputError(
            f"an exported attack has its own column {clashes[0]!r}; rename the feature"
        )
    replayed = [
        (each, each.cost.plan, each.cost.trace)
        for each in attacks
        if each.cost.replayed and each.cost.plan and each.cost.trace
    ]
    refuse_to_keep(sum(trace.length for *_, trace in replayed) * len(encoding.names))
    yield pl.DataFrame(schema=schema).hstack(encoding.decode(np.empty((0, encoding.width))))
    for (policy, finding, target, cost), attack, _ in replayed:
        assert cost.start
        same = {"finding": finding, "target_row": target.row, **asdict(cost.start)}
        for records, rounds, hostile in attack.legs():
            is_hostile = np.ones(len(rounds), bool) if hostile is None else hostile
            leading = pl.DataFrame({"hostile": is_hostile, "round": rounds}).with_columns(
                policy=pl.when("hostile").then(pl.lit(policy)).otherwise(pl.lit(NORMAL_TRAFFIC)),
                **{name: pl.lit(value, pl.Int64) for name, value in same.items()},
            )
            features = encoding.decode(records, target.record, attack.phrases)
            yield leading.select(list(schema)).hstack(features)


def write_attacks(path: object, frames: Iterable[pl.DataFrame], inputs: Iterable[Path]) -> None:
    """Write a CSV file whole or not at all, and never over an input or a model."""
    out = as_path(path, "the path")
    refuse_overwrite([out], inputs)
    refuse_to_replace_model([out])
    write_csv(out, frames)
