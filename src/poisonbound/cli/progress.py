"""Progress on standard error: a spinner on a terminal, and else a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.text import Text

from poisonbound.cli.output import warn

COMPILING = "Compiling, for this first run only"
SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the stage reached. Compiling shows by itself."""
    from poisonbound.core.compiling import noticing_compilation

    console = Console(stderr=True)
    with ExitStack() as stack:
        if console.is_terminal:
            status = stack.enter_context(console.status("Reading"))

            def show(stage: str) -> None:
                status.update(Text(stage))
        else:
            show = _Lines()
        stack.enter_context(noticing_compilation(lambda: show(COMPILING)))
        yield show


class _Lines:
    """Quick work prints nothing, and slow work prints no stage twice."""

    def __init__(self) -> None:
        self.last_time = time.monotonic()
        self.shown: set[str] = set()

    def __call__(self, stage: str) -> None:
        if stage not in self.shown and time.monotonic() > self.last_time + SECONDS_BETWEEN_LINES:
            warn(f"{stage} ...")
            self.shown.add(stage)
            self.last_time = time.monotonic()
