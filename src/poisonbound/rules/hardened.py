"""The result of ``rules.harden``, and how it is written."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from poisonbound.core.errors import InputError
from poisonbound.core.options import as_path
from poisonbound.core.shown import Shown
from poisonbound.families.rules.hardening.additions import Addition
from poisonbound.families.rules.hardening.editing import RuleFile
from poisonbound.families.rules.hardening.exporting import caught_cases
from poisonbound.families.rules.hardening.trials import Choice
from poisonbound.families.rules.promtool.writing import rules_path, write_test
from poisonbound.files.file_errors import naming
from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model, replacing
from poisonbound.rules.results import MOST_TESTED, Gate, RulesAudit


@dataclass(frozen=True, eq=False, repr=False)
class HardenedRules(Shown):
    """Rule files with alerts added, or why there are none. Times are in milliseconds.

    Attributes
    ----------
    before, after
        The audits of the rules as given and with the additions, for the targets and their margins.
        `after` is None if nothing was added.
    choices
        The remedies that were tried, for each signal and direction that fell short.
    files, new_files
        The text of the rules as given, and with the additions.
    is_fetched
        Whether the rules came from a server, which does not keep their files.
    written
        The files that `write` made.
    """

    view = "rules.harden:HardenView"

    before: RulesAudit
    choices: tuple[Choice, ...]
    files: tuple[RuleFile, ...]
    is_fetched: bool
    read_from: tuple[Path, ...]
    after: RulesAudit | None = None
    new_files: tuple[RuleFile, ...] = ()
    written: tuple[Path, ...] = ()

    @property
    def gate(self) -> Gate:
        """The verdict of the last audit."""
        gate = (self.after or self.before).gate
        assert gate is not None
        return gate

    @property
    def passed(self) -> bool:
        """Whether the rules, with any additions, are proved to need `min_lead`."""
        return self.gate.passed

    @property
    def added(self) -> list[Addition]:
        """The alerts of the chosen remedies."""
        return [alert for each in self.choices if each.chosen for alert in each.chosen.alerts]

    @property
    def diff(self) -> str:
        """The additions as a unified diff. It is empty unless the gate `passed`."""
        pairs = zip(self.files, self.new_files if self.passed else (), strict=False)
        return "".join(f"{line}\n" for old, new in pairs for line in old.diff(new))

    @property
    def text(self) -> str:
        """The one file that changed, or, if none had to, the one with the weakest alert."""
        files = self._files()
        changed = [new for old, new in zip(self.files, files, strict=True) if old is not new]
        if len(changed) > 1:
            raise InputError(
                f"{len(changed)} rule files get new alerts, so ‹out› must be an existing folder"
            )
        name = self.before.signals[0].series.graph.alerts[0].rule.file
        return (changed or [file for file in files if file.name == name])[0].whole_text

    def texts_for(self, path: str | PathLike[str]) -> dict[Path, str]:
        """What `write` would put in which file."""
        out = as_path(path, "‹out›")
        texts = self._in_folder(out) if out.is_dir() else {out: self.text}
        refuse_outputs([each for each in texts if each.parent.is_dir()], self.read_from)
        return texts

    def write(self, path: str | PathLike[str]) -> Self:
        """Write `text` to a file, or all the rule files into a folder. Returns the result again."""
        texts = self.texts_for(path)
        for file, text in texts.items():
            with naming(file):
                file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as stream:
                stream.write(text.encode())
        return replace(self, written=tuple(texts))

    def export_test(self, path: str | PathLike[str]) -> list[str]:
        """Write a ``promtool test rules`` file in which the new alerts fire on the old attacks.

        Returns notes on what was left out, and on what promtool does differently.
        """
        self._files()
        series = {each.series.labels: each.series for each in (self.after or self.before).signals}
        names, weakest = {alert.name for alert in self.added}, self.before.signals[:MOST_TESTED]
        cases = [
            case
            for each in weakest
            for case in caught_cases(series[each.series.labels], each.findings, names)
        ]
        if not (cases and self.after):
            return [f"No attack on the old rules fires a new alert, so {path} was not written."]
        refuse_outputs([Path(path), rules_path(Path(path))], [*self.read_from, *self.written])
        notes = write_test(Path(path), self.after.groups, cases, self.after.version)
        cut = [f"The test covers the {MOST_TESTED} weakest series."] * (len(series) > MOST_TESTED)
        return [*cut, *(f"{note}." for note in notes)]

    def _files(self) -> tuple[RuleFile, ...]:
        if not self.passed:
            raise InputError(f"there are no hardened rules. {self.gate.failures[0]}")
        return self.new_files or self.files

    def _in_folder(self, folder: Path) -> dict[Path, str]:
        """Each file keeps its path below the folder that holds them all."""
        paths = [Path(os.path.abspath(file.name)) for file in self._files()]  # noqa: PTH100
        root = os.path.commonpath([path.parent for path in paths])
        places = [folder / path.relative_to(root) for path in paths]
        if len(set(places)) < len(places):
            raise InputError("two rule texts have one name; give each its own")
        return {at: file.whole_text for at, file in zip(places, self._files(), strict=True)}


def refuse_outputs(outputs: Sequence[Path | None], inputs: Iterable[Path | str]) -> None:
    """Refuse an output that is an input, another output or a model."""
    refuse_overwrite(outputs, inputs)
    refuse_to_replace_model(outputs)
