"""The limits of estimation under injection, as JSON and as lines for a terminal."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR

from poisonbound.blind.error_limits.problems import Limits, Need
from poisonbound.core.claim import Basis
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines
from poisonbound.report.view import View

_STANDING = {Basis.OBSERVED: "simulated", Basis.APPROXIMATE: "computed on a grid"}


class LimitsView(View[Limits]):
    """The records needed if that was asked, the floor, our error, and what stays for ever."""

    def document(self) -> dict[str, object]:
        found = self.result
        document: dict[str, object] = {
            "records": found.records,
            "floor": found.floor.value,
            "theorem": found.floor.method,
            "floors": {each.method: each.value for each in reversed(found.floors)},
            "achieved": found.achieved.value,
            "estimator": found.achieved.method,
            "achieved_basis": found.achieved.basis,
            "asymptotic_floor": found.asymptotic_floor,
            "assumptions": found.assumptions,
        }
        if need := found.need:
            document |= {"records_needed": need.records, "records_floor": need.at_least}
            document |= {"impossible": need.impossible, "reason": need.reason}
        return document

    def lines(self) -> Iterator[str]:
        found, achieved = self.result, self.result.achieved
        rows = (
            _row("no estimator beats", found.floor.value, ROUND_FLOOR),
            _row("ours reaches", achieved.value, ROUND_CEILING),
            _row("no amount of data removes", found.asymptotic_floor, ROUND_FLOOR),
        )
        if found.need is not None:
            yield from paragraph(
                f"For an RMSE of {found.wanted:g}: {_needed(found.need)}.", style="heading"
            )
        yield from paragraph(
            f"With {found.records:,} records, every estimator has a root mean squared error (RMSE) "
            f"of at least {rows[0][2]} in the worst case. Ours has {achieved.side} {rows[1][2]}.",
            style=None if found.need else "heading",
        )
        ours = f"{achieved.method} ({_STANDING.get(achieved.basis, achieved.basis)})"
        notes = (f"Floor: {found.floor.method} (proved).", f"Ours: {ours}.")
        table = TextTable("Worst-case error", ("", "squared error", "RMSE"), rows, notes, names=1)
        yield from ("", *table_lines(table), "", *assumed(found.assumptions))


def _row(name: str, value: float | None, rounding: str) -> tuple[str, ...]:
    return name, *(figure((value or 0) ** power, rounding) for power in (1, 0.5))


def _needed(need: Need) -> str:
    ours = need.reason if need.records is None else f"{need.records:,} records suffice"
    if need.at_least is None or need.at_least == 1:
        return str(ours)
    return f"{ours}; with fewer than {need.at_least:,} no estimator reaches it"
