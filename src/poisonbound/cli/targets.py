"""The command line's two ways to give targets. Python has one argument for both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from poisonbound.core.errors import InputError
from poisonbound.core.options import OptionGroup, as_path, as_values, option


@dataclass(frozen=True)
class TargetOptions(OptionGroup):
    """Records on the command line, or files of them."""

    title = "Targets"

    target: Sequence[list[str]] = option(
        "A,B,…",
        "A record that the attacker wants accepted: its values in column order, joined by commas.",
        as_values,
        repeatable=True,
    )
    targets: Sequence[Path] = option("FILE", "A table of such records.", as_path, repeatable=True)

    def given(self) -> Sequence[list[str]] | Sequence[Path] | None:
        """The targets as Python takes them."""
        if self.target and self.targets:
            raise InputError("give --target or --targets, not both")
        return self.target or self.targets or None
