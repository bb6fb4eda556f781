"""The forms in which one kind of result is shown. A view formats, and computes nothing."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from poisonbound.core.option_names import as_flags
from poisonbound.core.options import as_path
from poisonbound.report.text import printable

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")


@dataclass(frozen=True)
class View(ABC, Generic[Result]):
    """Only `lines` and `document` must be written. Options in them are marked as ‹name›."""

    result: Result

    @abstractmethod
    def lines(self) -> Iterable[str]:
        """The summary for a terminal. A line may be `Styled`."""

    @abstractmethod
    def document(self) -> Mapping[str, Any]:
        """The JSON document, without its schema number."""

    def frame(self) -> "pl.DataFrame":
        """By default, the document as one row."""
        import polars as pl

        return pl.json_normalize(self.result.to_dict(), strict=False).drop("schema")  # type: ignore[attr-defined]

    def page(self) -> str:
        """By default, the summary as a page."""
        text = html.escape(as_flags("\n".join(self.text())))
        return f'<!doctype html><meta charset="utf-8"><title>poisonbound</title><pre>{text}</pre>'

    def text(self) -> list[str]:
        """The summary, with its control characters spelled out."""
        return [printable(line) for line in self.lines()]

    def write(self, page: str, path: str | PathLike[str]) -> None:
        """Write a page whole or not at all, and never over a model or the result's own input."""
        from poisonbound.files.writing import refuse_overwrite, refuse_to_replace_model, replacing

        out = as_path(path, "the path")
        refuse_overwrite([out], getattr(self.result, "read_from", ()))
        refuse_to_replace_model([out])
        with replacing(out) as file:
            file.write(page.encode())
