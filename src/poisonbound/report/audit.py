"""The forms in which an audit is shown."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from poisonbound.core.findings import Finding
from poisonbound.core.results import Audit
from poisonbound.report import phrases
from poisonbound.report.document import audit_document
from poisonbound.report.terminal import audit_lines
from poisonbound.report.view import View

COLUMNS = {
    "family": pl.String,
    "policy": pl.String,
    "target": pl.String,
    "label": pl.String,
    "row": pl.Int64,
    "gap": pl.Float64,
    "floor": pl.Float64,  # A count can be too large for any integer type.
    "attack": pl.Float64,
    "unreachable": pl.Boolean,
    "replayed": pl.Boolean,
    "floor_seconds": pl.Float64,
    "attack_seconds": pl.Float64,
    "silent_floor": pl.Float64,
    "silent_attack": pl.Float64,
    "safe_share": pl.Float64,
    "false_alarms": pl.Float64,
}


class AuditView(View[Audit]):
    """In the table, each row is a finding, with its cost from the weakest state."""

    def lines(self) -> Iterator[str]:
        return audit_lines(self.result)

    def document(self) -> dict[str, Any]:
        return audit_document(self.result)

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(map(self._row, self.result.findings), COLUMNS, orient="row")

    def page(self) -> str:
        from poisonbound.report.page import audit_page

        return audit_page(self.result)

    def _row(self, finding: Finding) -> tuple[object, ...]:
        cost, silent, target = finding.cost, finding.silent_cost, finding.target
        return (
            *(finding.family, str(finding.policy)),
            *(phrases.target_name(target), target.label, target.row, finding.gap),
            *(_number(cost.floor), _number(cost.attack), cost.unreachable, cost.replayed),
            *(finding.cost_seconds.floor, finding.cost_seconds.attack),
            *((_number(silent.floor), _number(silent.attack)) if silent else (None, None)),
            finding.share.floor if finding.share else None,
            self.result.false_alarms[finding.policy].rate,
        )


def _number(count: int | None) -> float | None:
    return None if count is None else float(min(count, 10**300))
