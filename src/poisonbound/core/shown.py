"""What every result can do: print itself, and become a table, a JSON document or a page."""

import html
from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from poisonbound.core.option_names import as_keywords, with_flags

if TYPE_CHECKING:
    import polars as pl

SCHEMA = 1


class Shown:
    """A result. ``print`` gives the command's summary, and a notebook shows its page.

    A subclass is a dataclass with ``repr=False``. It names its ``report.view.View`` as text, which
    is imported on first use, so that computing a result never loads the code that draws it.
    """

    view: ClassVar[str]

    def __repr__(self) -> str:
        return as_keywords("\n".join(self._view().text()))

    def to_dict(self) -> dict[str, Any]:
        """The document that the command prints with ``--json``."""
        return {"schema": SCHEMA, **with_flags(self._view().document())}

    def to_frame(self) -> "pl.DataFrame":
        """The figures as a polars table."""
        frame: pl.DataFrame = self._view().frame()
        return frame

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """One HTML page that needs no network. With a `path`, it is written there too."""
        view = self._view()
        page: str = view.page()
        if path is not None:
            view.write(page, path)
        return page

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def _view(self) -> Any:
        return resolve_name(f"poisonbound.report.{self.view}")(self)
