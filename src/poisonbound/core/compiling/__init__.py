"""The decorators that compile an engine's functions with numba."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from poisonbound.core.compiling.cache import enable_cache
from poisonbound.core.compiling.linking import EntryCompiler, register_inner

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc"},  # Sums may be reordered. NaN and infinity keep their meaning.
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Without numba's runtime nothing is allocated, and no references are counted.
}


def compiled(function: Function) -> Function:
    """Compile an entry point that Python calls. It allocates nothing, and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(pipeline_class=EntryCompiler, **OPTIONS)(function)
    enable_cache(dispatcher)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Let compiled code call a function. From Python it runs as plain Python."""
    register_inner(function, OPTIONS, "noinline")
    return function


def step(function: Function) -> Function:
    """A hot `routine` that is inlined into its callers. Every copy adds to the first run's wait."""
    register_inner(function, OPTIONS, "alwaysinline")
    return function


def ordered(function: Function) -> Function:
    """A `step` whose arithmetic is done in the order written."""
    register_inner(function, {**OPTIONS, "fastmath": False}, "alwaysinline")
    return function


class _CompileListener(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[], None]) -> None:
        self.callback = notify

    def on_start(self, _: object) -> None:
        self.callback()

    def on_end(self, _: object) -> None:
        """Only the start is news."""


@contextlib.contextmanager
def noticing_compilation(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a function has to be compiled because the cache lacks it."""
    with event.install_listener("numba:compile", _CompileListener(notify)):
        yield
