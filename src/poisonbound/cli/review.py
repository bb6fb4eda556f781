"""The options of ``rules check`` and ``rules audit`` that put findings into a pull request."""

from dataclasses import dataclass
from pathlib import Path

from poisonbound.cli.output import show_annotations, show_result
from poisonbound.core.errors import InputError
from poisonbound.core.options import OptionGroup, as_path, option, switch
from poisonbound.rules.reviewable import Reviewable


@dataclass(frozen=True)
class Review(OptionGroup):
    """Where the findings go, besides the answer."""

    title = "In a pull request"

    sarif: Path | None = option("FILE.sarif", "Write the findings as SARIF 2.1.0.", as_path)
    annotations: bool = switch("Print the findings as annotations of GitHub Actions too.")

    def refuse_json(self, json: bool) -> None:
        """Annotations would spoil the document."""
        if json and self.annotations:
            raise InputError("‹annotations› and ‹json› both print to standard output; give one")

    def show(self, found: Reviewable, *, json: bool) -> None:
        """Write the log, and print the answer and the annotations."""
        if self.sarif:
            found.to_sarif(self.sarif)
        show_result(found, json=json)
        if self.annotations:
            show_annotations(found.to_annotations())
