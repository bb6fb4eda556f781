"""A model with a detector for each group, for ``fit``, ``reanchor`` and ``certify``."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from poisonbound.features.quoting import listed, quoted
from poisonbound.monitor.groups import GroupResults
from poisonbound.report.formatting import plural
from poisonbound.report.layout import TextTable, paragraph, table_lines
from poisonbound.report.view import Result, View

GROUPS_SHOWN = 20
NOTES_SHOWN = 8


class MemberView(View[Result]):
    """The view of one detector, which can also be a row among its groups."""

    @abstractmethod
    def row(self) -> dict[str, str]:
        """Its main figures, by heading."""

    @abstractmethod
    def legend(self) -> Iterator[str]:
        """What the figures of such rows promise."""


class GroupsView(View[GroupResults]):
    """The promise, a row for each group, and the groups that were left out."""

    def lines(self) -> Iterator[str]:
        found, views = self.result, self._views()
        by, shown = found.detector.by, list(views.items())[:GROUPS_SHOWN]
        if found.saved_as:
            yield f"Saved {found.saved_as}."
        yield from shown[0][1].legend()
        rows = [{f"{by} ": name} | view.row() for name, view in shown]
        more = [f"and {len(views) - len(shown):,} more, which ‹json› lists"] * (
            len(views) > len(shown)
        )
        title = f"{plural(len(views), 'detector')}, one for each {by}"
        yield from ("", *table_lines(TextTable.of(title, rows, more, names=1)))
        yield from self._left_out()
        inputs = [each.input for each in found.groups.values() if hasattr(each, "input")]
        notes = Counter(note for read in inputs for note in read.notes)
        for note, groups in notes.most_common(NOTES_SHOWN):
            yield from paragraph(f"In {plural(groups, 'group')}: {note}")
        if len(notes) > NOTES_SHOWN:
            yield f"There are {len(notes) - NOTES_SHOWN:,} more notes, which ‹json› lists."

    def document(self) -> dict[str, Any]:
        found = self.result
        groups = {name: view.document() for name, view in self._views().items()}
        left_out = {"not_fitted": found.not_fitted, "kept": found.kept}
        return {"by": found.detector.by, "groups": groups, **left_out}

    def frame(self) -> pl.DataFrame:
        frames = [
            x.frame().insert_column(0, pl.lit(name).alias("group"))
            for name, x in self._views().items()
        ]
        return pl.concat(frames, how="diagonal_relaxed")

    def _views(self) -> dict[str, MemberView[Any]]:
        return {name: each._view() for name, each in sorted(self.result.groups.items())}

    def _left_out(self) -> Iterator[str]:
        faults, kept = self.result.not_fitted, self.result.kept
        for name, fault in list(faults.items())[:NOTES_SHOWN]:
            yield from paragraph(f"Not fitted: {quoted(name)}: {fault}.", style="bad")
        if len(faults) > NOTES_SHOWN:
            yield f"{len(faults) - NOTES_SHOWN:,} more were not fitted, which ‹json› lists."
        if kept:
            yield from paragraph(f"Left as they were: {listed(kept)}.")
