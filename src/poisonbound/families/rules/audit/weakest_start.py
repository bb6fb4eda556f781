"""A floor that holds from each of many starts, and the start from which it is lowest.

One proof covers a whole spell of starts, and is the closer the shorter that is. So only the weakest
spells are halved. See docs/proofs/rule-starts.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush

from poisonbound.core.arrays import Counts
from poisonbound.families.request import Progress
from poisonbound.families.rules.bounds.lead_floor import LeadFloor, lead_floor
from poisonbound.families.rules.bounds.records import records_of
from poisonbound.families.rules.question import Question, Spell

_SHARPENINGS = {0.9: 24, 1.0: 4}
"""The halvings that may be spent to bring the floor up to each share of a single start's."""
_GATE_WORK = 400_000
"""The samples that may be followed, over all proofs, to reach the lead that a gate needs."""
_GATE_HALVINGS = 20
"""The halvings that a gate gets however long that lead is."""


@dataclass(order=True, frozen=True)
class _Proof:
    """The weakest comes first, and of equals the one with the fewest starts."""

    lead: float
    count: int
    question: Question = field(compare=False)
    proved: LeadFloor = field(compare=False)


def lead_of(proved: LeadFloor) -> float:
    """The floor, or infinity if the target is unreachable."""
    return math.inf if proved.floor is None else proved.floor


class StartSearch:
    """Each floor is proved only as far as `longest`, which falls to the lowest of a single start.

    Attributes
    ----------
    floors
        The floor from each start that was tried by itself. One from which an alert fires whatever
        is sent is left out, unless all are like that.
    """

    def __init__(self, asked: Question, longest: int, show: Progress = lambda _: None) -> None:
        self.asked, self.longest, self._show = asked, longest, show
        self.floors: dict[int, LeadFloor] = {}
        self._spells: list[_Proof] = []
        self._count = 0

    @property
    def start(self) -> int:
        """The weakest of those in `floors`."""
        return min(self.floors, key=lambda start: lead_of(self.floors[start]))

    @property
    def weakest(self) -> tuple[Question, LeadFloor]:
        """The floor that holds from all the starts, and the question that it is proved for."""
        own = self.floors[self.start]
        if self._spells and self._spells[0].lead < lead_of(own):
            return self._spells[0].question, self._spells[0].proved
        return replace(self.asked, start=self.start), own

    def try_each(self, starts: Iterable[int], *, until_one_counts: bool = False) -> None:
        """Prove a floor from each of these starts by itself."""
        blocked = {}
        for start in starts:
            if (proved := self._from(replace(self.asked, start=start))).blocked:
                blocked[start] = proved
            elif until_one_counts or not self.longest:
                break
        if not self.floors:
            self.floors, self.longest = dict([next(iter(blocked.items()))]), 0

    def cover(self, starts: Counts, needed: int, *, sharpens: bool) -> None:
        """Extend the floor to these rising starts, and work to bring it up to `needed`.

        Some start must have been tried. With `sharpens`, also look for the weakest one.
        """
        if not self.longest:
            return
        records = records_of(replace(self.asked, start=int(starts[-1])), int(starts[0]))
        parts = self._proofs([Spell(starts, records)], None)
        if sharpens:
            while parts and min(parts).lead < self.longest:
                weaker, *others = sorted(parts)
                self._keep(others)
                parts = self._halves(weaker)
        self._keep(parts)
        for share, halvings in _SHARPENINGS.items() if sharpens else ():
            self._sharpen(int(share * self.longest), halvings)
        if self._spells and self._spells[0].lead < needed <= self.longest:
            self.longest = needed
            self._sharpen(needed, max(_GATE_WORK // (2 * needed + 400), _GATE_HALVINGS))

    def _sharpen(self, wanted: int, halvings: int) -> None:
        for _ in range(halvings):
            if not (self._spells and self._spells[0].lead < wanted <= self.longest):
                break
            self._keep(self._halves(heappop(self._spells)))

    def _keep(self, parts: Iterable[_Proof]) -> None:
        for part in parts:
            heappush(self._spells, part)

    def _halves(self, whole: _Proof) -> list[_Proof]:
        assert whole.question.spell
        (starts, records), middle = whole.question.spell, whole.count // 2
        halves = Spell(starts[middle:], records), Spell(starts[:middle], records)
        return self._proofs(halves, whole)

    def _proofs(self, spells: Iterable[Spell], whole: _Proof | None) -> list[_Proof]:
        """A single start goes into `floors` instead. The floor of the `whole` holds for each."""
        found = []
        for spell in spells:
            count = len(spell.starts)
            asked = replace(self.asked, start=int(spell.starts[-1]), spell=spell)
            proved = self._from(asked if count > 1 else replace(asked, spell=None), whole)
            if count > 1 and not proved.blocked:
                found.append(_Proof(lead_of(proved), count, asked, proved))
        return found

    def _from(self, question: Question, whole: _Proof | None = None) -> LeadFloor:
        self._count += 1
        self._show(f"proving the floor, step {self._count}")
        proved = lead_floor(question, longest=self.longest)
        if not proved.blocked:
            proved = whole.proved if whole and whole.lead > lead_of(proved) else proved
            if not question.spell:
                self.floors[question.start] = proved
                self.longest = int(min(self.longest, lead_of(proved)))
        return proved
