"""Results that point at lines of rule files, in the forms that a pull request shows."""

from os import PathLike
from pkgutil import resolve_name
from typing import Any, ClassVar

from poisonbound.core.shown import Shown


class Reviewable(Shown):
    """A subclass names the function that lists its ``Mark``s as text, as it does its view."""

    marks: ClassVar[str]

    def to_sarif(self, path: str | PathLike[str] | None = None) -> str:
        """The findings as a SARIF 2.1.0 log. With a `path`, it is written there too."""
        log: str = _in_report("sarif:sarif_log")(_in_report(self.marks)(self))
        if path is not None:
            self._view().write(log, path)
        return log

    def to_annotations(self) -> list[str]:
        """The findings as lines that make annotations when a step of GitHub Actions prints them."""
        return list(map(_in_report("annotations:annotation"), _in_report(self.marks)(self)))


def _in_report(name: str) -> Any:
    return resolve_name(f"poisonbound.report.rules.{name}")
