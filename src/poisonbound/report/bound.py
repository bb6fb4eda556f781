"""The answer of ``poisonbound bound``, for people and as JSON."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from poisonbound.auditing.bound import Bound
from poisonbound.report.certificate import certificate_document, certificate_lines
from poisonbound.report.layout import assumed, paragraph
from poisonbound.report.view import View


class BoundView(View[Bound]):
    """The answers, then the detector, then the assumptions."""

    def document(self) -> dict[str, Any]:
        answer, keys = self.result, dict[str, Any]()
        if answer.points is not None:
            keys["points"] = certificate_document(answer.points)
        if answer.shift is not None:
            keys |= {"shift": answer.shift.ceiling, "shift_attained": answer.shift.attained}
        if answer.asks_rounds:
            rounds = answer.rounds
            keys["rounds"] = None if rounds is None else rounds.floor
            keys["rounds_attained"] = rounds is not None and rounds.attained == rounds.floor
        return keys | {"assumptions": answer.assumptions}

    def lines(self) -> Iterator[str]:
        answer = self.result
        if answer.points is not None:
            yield from certificate_lines(answer.points)
        if shift := answer.shift:
            reached = ", and a known attack gets that far" * shift.attained
            yield from paragraph(
                f"The attacker's records move the centre by at most {shift.ceiling:.10g} radii "
                f"(proved){reached}."
            )
        if answer.asks_rounds and answer.rounds is None:
            yield "With so few records, no number of retrainings gets the target accepted."
        if rounds := answer.rounds:
            enough = ", and that many are enough" * (rounds.attained == rounds.floor)
            least = f"at least {Decimal(rounds.floor):,} retraining{'s' * (rounds.floor != 1)}"
            yield f"With these records it takes {least}{enough}."
        yield from ("", *paragraph(f"Detector: {answer.detector}."))
        yield from assumed(answer.assumptions)
