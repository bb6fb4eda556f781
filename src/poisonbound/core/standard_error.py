"""A standard error on which a failed write stops no work."""

import sys
from contextlib import suppress
from typing import Any, TextIO, cast


class _Forgiving:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if self._stream is not None:
            with suppress(OSError, ValueError):
                self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        if self._stream is not None:
            with suppress(OSError, ValueError):
                self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def standard_error() -> TextIO:
    """The current standard error. Text is dropped if it is missing, closed or full."""
    return cast(TextIO, _Forgiving(sys.stderr))
