"""Comments that switch a check off, for one rule or for a whole file."""

import re
from collections.abc import Sequence

from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

CHECKS = ("cannot-fire", "step-hidden", "spike-blinds")
_COMMENT = re.compile(r"(?:^|\s)# ?poisonbound: *(disable(?:-file)?) *= *([\w-]+(?: *, *[\w-]+)*)")


class Comments:
    """The ``# poisonbound: disable=NAME,NAME`` comments of one file."""

    def __init__(self, text: str, file: str) -> None:
        self.lines = text.split("\n")
        self.whole_file: set[str] = set()
        self.by_line: dict[int, list[str]] = {}
        for number, line in enumerate(self.lines, 1):
            if found := _COMMENT.search(line):
                names = _known(re.split(" *, *", found[2]), f"{file}:{number}")
                if found[1] == "disable-file":
                    self.whole_file.update(names)
                else:
                    self.by_line[number] = names

    def disabled(self, first: int, last: int) -> frozenset[str]:
        """What is switched off on these lines, or in the comment lines right above them."""
        while first > 1 and self.lines[first - 2].lstrip().startswith("#"):
            first -= 1
        own = (self.by_line.get(line, ()) for line in range(first, last + 1))
        return frozenset(self.whole_file.union(*own))


def _known(names: Sequence[str], place: str) -> list[str]:
    for name in names:
        if name not in CHECKS:
            raise InputError(f"{place}: there is no check {quoted(name)}; use {', '.join(CHECKS)}")
    return list(names)
