"""A finding on one line of a rule file, as SARIF and GitHub's annotations both need it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from poisonbound.core.option_names import as_flags
from poisonbound.report.text import printable
from poisonbound.rules.checking import RulesCheck

Level: TypeAlias = Literal["error", "warning"]


@dataclass(frozen=True)
class Mark:
    """`kind` is the name of a check, or of a way to fail a gate."""

    kind: str
    level: Level
    alert: str
    file: str
    line: int
    message: str

    @property
    def text(self) -> str:
        """The message on one line, as the command line spells it."""
        return printable(as_flags(self.message))

    @property
    def path(self) -> Path | None:
        """The file past any links, from the working folder if it is inside that.

        A rule that was typed in or came from a server has none.
        """
        if not self.line or "://" in self.file:
            return None
        path, here = Path(os.path.realpath(self.file)), Path.cwd().resolve()
        return path.relative_to(here) if path.is_relative_to(here) else path


def check_marks(found: RulesCheck) -> list[Mark]:
    """Each problem fails the command, so each is an error."""
    return [
        Mark(each.check, "error", each.alert, each.file, each.line, f"{each.alert}: {each.message}")
        for each in found.problems
    ]
