"""One floor or claim, in words and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any

from poisonbound.core.certificate import Certificate
from poisonbound.core.claim import Claim, Side
from poisonbound.report.formatting import figure
from poisonbound.report.layout import assumed, paragraph
from poisonbound.report.text import Styled
from poisonbound.report.view import View

SHOWN_BATCHES = 20
_ROUNDING = {Side.AT_LEAST: ROUND_FLOOR, Side.AT_MOST: ROUND_CEILING, Side.ABOUT: ROUND_HALF_EVEN}


class CertificateView(View[Certificate]):
    """The floor, the safe share if there is one, and the assumptions."""

    def lines(self) -> Iterator[str]:
        found = self.result
        yield from certificate_lines(found)
        if share := found.share:
            yield from paragraph(
                f"Share of the traffic that the attacker needs: {_claimed(share)}."
            )
        every = (*found.assumptions, *(share.assumptions if share else ()))
        yield from assumed(list(dict.fromkeys(every))) if every else ()

    def document(self) -> dict[str, Any]:
        share = self.result.share
        return certificate_document(self.result) | {"share": share and asdict(share)}


class ClaimView(View[Claim]):
    """The number with its side and basis."""

    def lines(self) -> Iterator[str]:
        yield _claimed(self.result)

    def document(self) -> dict[str, Any]:
        return asdict(self.result)


def _claimed(claim: Claim) -> str:
    if claim.value is None:
        return f"not known ({claim.reason})"
    basis = f"{claim.basis}: {claim.method}" if claim.method else claim.basis
    return f"{claim.side} {figure(claim.value, _ROUNDING[claim.side])} ({basis})"


def certificate_document(points: Certificate) -> dict[str, Any]:
    """The keys that an audit's findings have too."""
    same = ("unreachable", "deadline", "theorem", "reason", "expected", "schedule", "assumptions")
    counts = {"floor": points.floor, "attack": points.attained, "replayed": False}
    return counts | {name: getattr(points, name) for name in same}


def certificate_lines(points: Certificate) -> Iterator[str]:
    """The floor, and how near a known attack comes to it."""
    if points.unreachable:
        yield from paragraph(
            f"The target is unreachable: {points.reason} (proved: {points.theorem}).", style="good"
        )
    elif points.floor is None:
        yield from paragraph(f"No floor is proved: {points.reason}.", style="bad")
    elif points.floor == 0:
        yield Styled("The target is already accepted, so it takes 0 records.", "bad")
    else:
        needs = f"An attacker needs at least {_records(points.floor)} to get the target accepted"
        yield Styled(f"{needs} (proved: {points.theorem}).", "heading")
        yield from _attack(points)


def _attack(points: Certificate) -> Iterator[str]:
    if points.attained is None:
        yield f"No attack is known by formula. {points.search}"
    elif points.attained == points.floor:
        yield "That many are enough, so the answer is exact (by formula, not replayed)."
    else:
        yield f"A known attack takes {_records(points.attained)} (by formula, not replayed)."
    if points.schedule:
        shown = ", ".join(str(Decimal(each)) for each in points.schedule[:SHOWN_BATCHES])
        more = ", … (the JSON lists all)" if len(points.schedule) > SHOWN_BATCHES else ""
        yield f"Records in each retraining: {shown}{more}"
    if points.expected is not None:
        yield f"On average it takes {_records(points.expected)}."
        yield "An average is not a guarantee: about half of all runs need fewer."


def _records(count: int) -> str:
    exact = Decimal(count)  # Python refuses to spell an int of thousands of digits.
    size = f" ({exact.adjusted() + 1:,} digits)" if count >= 10**21 else ""
    return f"{exact:,} record{'s' * (count != 1)}{size}"
