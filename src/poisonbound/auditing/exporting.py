"""The replayed attacks as records that could be sent."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.options import as_path
from poisonbound.core.results import Audit
from poisonbound.core.trace import refuse_to_keep
from poisonbound.features.encoding import Encoding
from poisonbound.files.model_columns import EXPORT_COLUMNS
from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model, write_csv

NORMAL_TRAFFIC = "normal traffic"
"""The policy of the honest records among which an attack works."""
SILENT = " silent"
"""Follows the policy's name in the rows of an attack that raises no alarm."""


def attack_frames(audit: Audit, encoding: Encoding) -> Iterator[pl.DataFrame]:
    """Stream every replayed attack: its policy, finding (from 0) and round, then the features."""
    if clashes := [name for name in encoding.names if name in EXPORT_COLUMNS]:
        raise InputError(
            f"an exported attack has its own column {clashes[0]!r}; rename the feature"
        )
    replayed = [
        (index, finding, f"{finding.policy}{suffix}", cost.plan, cost.trace)
        for index, finding in enumerate(audit.findings)
        for suffix, cost in (("", finding.points), (SILENT, finding.points_silent))
        if cost and cost.replayed and cost.plan and cost.trace
    ]
    refuse_to_keep(sum(trace.length for *_, trace in replayed) * len(encoding.names))
    yield pl.DataFrame(schema=EXPORT_COLUMNS).hstack(encoding.decode(np.empty((0, encoding.width))))
    for index, finding, policy, attack, _ in replayed:
        for records, rounds, hostile in attack.legs():
            is_hostile = np.ones(len(rounds), bool) if hostile is None else hostile
            leading = pl.DataFrame({"hostile": is_hostile, "round": rounds}).select(
                policy=pl.when("hostile").then(pl.lit(policy)).otherwise(pl.lit(NORMAL_TRAFFIC)),
                finding=pl.lit(index, pl.Int64),
                round="round",
            )
            yield leading.hstack(encoding.decode(records, finding.target.record, attack.phrases))


def write_attacks(path: object, frames: Iterable[pl.DataFrame], inputs: Iterable[Path]) -> None:
    """Write a CSV file whole or not at all, and never over an input or a model."""
    out = as_path(path, "the path")
    refuse_overwrite([out], inputs)
    refuse_to_replace_model([out])
    write_csv(out, frames)
