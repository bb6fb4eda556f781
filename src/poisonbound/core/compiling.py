"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event, serialize

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc"},  # Sums may be reordered. NaN and infinity keep their meaning.
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Without numba's runtime nothing is allocated, and no references are counted.
}
INTERNAL: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True}
INLINED: dict[str, Any] = {**INTERNAL, "forceinline": True}


CACHE_FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("poisonbound"))


@functools.cache
def _source_digest(file: Path) -> str:
    """Names the cache of one engine, from its source and the graph whose operations it numbers.

    numba checks only a cached function's own file, so it would miss an edit to a callee.
    """
    engine = next((folder for folder in file.parents if folder.name == "engine"), file.parent)
    paths = [Path(__file__), *sorted(engine.rglob("*.py")), *engine.parent.glob("graph.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


class _CheckedFiles:
    """numba's cache files, with a checksum on each entry, so that damaged code is never run."""

    def __init__(self, files: Any) -> None:
        self.files = files

    def save(self, key: object, code: object) -> None:
        entry = serialize.dumps((key, code))
        self.files.save(key, (hashlib.sha256(entry).digest(), entry))

    def load(self, key: object) -> object:
        """The compiled code, or None to have it compiled and saved again."""
        try:
            found = self.files.load(key)
        except Exception:  # Unpickling damaged bytes can raise anything.
            self.flush()
            return None
        match found:
            case (digest, bytes(entry)) if hashlib.sha256(entry).digest() == digest:
                # Two processes that compile at once can give one file name to different keys.
                own_key, code = pickle.loads(entry)
                return code if own_key == key else None
        return None

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self.files.flush()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that can only save time: it heals if damaged, and is bypassed if unwritable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(Exception):  # Saving also reads the index, which may be damaged.
            super().save_overload(signature, compiled)


def compiled(function: Function) -> Function:
    """Compile an entry point that Python calls. It allocates nothing, and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**OPTIONS)(function)
    folder = CACHE_FOLDER / _source_digest(Path(function.__code__.co_filename))
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    users_locators = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
    with contextlib.suppress(RuntimeError):  # The folder is not writable: compile each time.
        dispatcher._cache = _Cache(function)  # As enable_caching does with numba's own class.
    numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES = users_folder, users_locators
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates nothing."""
    return cast(Function, numba.extending.register_jitable(**INTERNAL)(function))


def step(function: Function) -> Function:
    """Compile a short, hot routine into each of its callers."""
    return cast(Function, numba.extending.register_jitable(**INLINED)(function))


def ordered(function: Function) -> Function:
    """Compile a `step` whose arithmetic is done in the order written."""
    options = {**INLINED, "fastmath": False}
    return cast(Function, numba.extending.register_jitable(**options)(function))


def spliced(function: Function) -> Function:
    """Write a function's source into its one caller.

    numba optimises a routine again in every caller above it, so deep calls compile slowly.
    """
    return cast(Function, numba.njit(inline="always", **INTERNAL)(function))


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
