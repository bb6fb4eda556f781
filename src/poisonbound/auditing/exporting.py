"""The replayed attacks as records that could be sent."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.findings import Finding
from poisonbound.core.results import Audit
from poisonbound.core.trace import Trace
from poisonbound.families.sphere.attacks.attack_plan import refuse_to_keep
from poisonbound.features.encoding import Encoding
from poisonbound.files.model_columns import EXPORT_COLUMNS

NORMAL_TRAFFIC = "normal traffic"
SILENT = " silent"
"""Follows the policy's name in the rows of an attack that raises no alarm."""


def attack_frames(audit: Audit, encoding: Encoding) -> Iterator[pl.DataFrame]:
    """Stream every replayed attack: its policy, finding (from 0) and round, then the features."""
    if clashes := [name for name in encoding.names if name in EXPORT_COLUMNS]:
        raise InputError(
            f"an exported attack has its own column {clashes[0]!r}; rename the feature"
        )
    replayed = [
        (index, finding, f"{finding.policy}{suffix}", cost.plan, cost.attack)
        for index, finding in enumerate(audit.findings)
        for suffix, cost in (("", finding.points), (SILENT, finding.points_silent))
        if cost and cost.replayed and cost.plan and cost.attack
    ]
    probed = [
        (index, finding, trace)
        for index, finding in enumerate(audit.findings)
        if finding.probed and (trace := finding.points.trace) and trace.succeeded
    ]
    lengths = [length for *_, length in replayed] + [trace.length for *_, trace in probed]
    refuse_to_keep(sum(lengths) * len(encoding.names))
    yield pl.DataFrame(schema=EXPORT_COLUMNS).hstack(encoding.decode(np.empty((0, encoding.width))))
    for index, finding, trace in probed:
        yield _probed_frame(index, finding, trace, encoding)
    for index, finding, policy, plan, _ in replayed:
        for leg in plan.legs():
            leading = pl.DataFrame({"round": leg.rounds}).select(
                policy=pl.lit(policy), finding=pl.lit(index, pl.Int64), round="round"
            )
            records = encoding.decode(leg.records, finding.target.record, plan.goal.phrases)
            yield leading.hstack(records)


def _probed_frame(index: int, finding: Finding, trace: Trace, encoding: Encoding) -> pl.DataFrame:
    """The attack works among its normal arrivals, so they are kept, under a policy of their own."""
    leading = pl.DataFrame({"hostile": trace.hostile, "round": trace.rounds}).select(
        policy=pl.when("hostile").then(pl.lit(finding.policy)).otherwise(pl.lit(NORMAL_TRAFFIC)),
        finding=pl.lit(index, pl.Int64),
        round="round",
    )
    return leading.hstack(encoding.decode(np.asarray(trace.records), like=finding.target.record))
