"""The limits of estimation under injection, as JSON and as lines for a terminal."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR

from poisonbound.blind.error_limits.problems import Limits, Need
from poisonbound.core.claim import Basis
from poisonbound.report.formatting import figure
from poisonbound.report.layout import TextTable, assumed, paragraph, table_lines

_STANDING = {Basis.OBSERVED: "simulated", Basis.APPROXIMATE: "computed on a grid"}


def limits_document(found: Limits, records: int, need: Need | None) -> dict[str, object]:
    """Squared errors, and with a wanted error the records that it takes."""
    document: dict[str, object] = {
        "records": records,
        "floor": found.floor.value,
        "theorem": found.floor.method,
        "floors": {each.method: each.value for each in reversed(found.floors)},
        "achieved": found.achieved.value,
        "estimator": found.achieved.method,
        "achieved_basis": found.achieved.basis,
        "asymptotic_floor": found.asymptotic_floor,
        "assumptions": found.assumptions,
    }
    if need is not None:
        document |= {"records_needed": need.records, "records_floor": need.at_least}
        document |= {"impossible": need.impossible, "reason": need.reason}
    return document


def limits_lines(
    found: Limits, records: int, need: Need | None, error: float | None
) -> Iterator[str]:
    """The floor, our error, what stays for ever, and the records needed."""
    achieved = found.achieved
    rows = (
        _row("no estimator beats", found.floor.value, ROUND_FLOOR),
        _row("ours reaches", achieved.value, ROUND_CEILING),
        _row("no amount of data removes", found.asymptotic_floor, ROUND_FLOOR),
    )
    ours = f"{achieved.method} ({_STANDING.get(achieved.basis, achieved.basis)})"
    notes = (f"Floor: {found.floor.method} (proved).", f"Ours: {ours}.")
    title = f"Worst-case error with {records:,} records"
    yield from table_lines(TextTable(title, ("", "squared error", "RMSE"), rows, notes, names=1))
    if need is not None:
        yield from ("", *paragraph(f"For an RMSE of {error:g}: {_needed(need)}."))
    yield from ("", *assumed(found.assumptions))


def _row(name: str, value: float | None, rounding: str) -> tuple[str, ...]:
    return name, *(figure((value or 0) ** power, rounding) for power in (1, 0.5))


def _needed(need: Need) -> str:
    ours = need.reason if need.records is None else f"{need.records:,} records suffice"
    if need.at_least is None or need.at_least == 1:
        return str(ours)
    return f"{ours}; with fewer than {need.at_least:,} no estimator reaches it"
