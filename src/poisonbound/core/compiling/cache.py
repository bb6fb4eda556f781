"""Keep compiled functions on disk, so that only the first run waits for the compiler."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

CACHE_FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("poisonbound"))


@functools.cache
def _source_digest(file: Path) -> str:
    """Names the cache of one engine, from its source and the graph whose operations it numbers.

    numba checks only a cached function's own file, so it would miss an edit to a callee.
    """
    engine = next((folder for folder in file.parents if folder.name == "engine"), file.parent)
    own = Path(__file__).parent.glob("*.py")
    paths = *own, *engine.rglob("*.py"), *engine.parent.glob("graph.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:16]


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

    def load_overload(self, signature: object, context: object) -> object:
        """numba would first import all that it needs to compile, which loaded code never uses."""
        return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(Exception):  # Saving also reads the index, which may be damaged.
            super().save_overload(signature, compiled)


def enable_cache(dispatcher: Any) -> None:
    """Cache a compiled function in `CACHE_FOLDER`, and leave numba's settings as they were."""
    folder = CACHE_FOLDER / _source_digest(Path(dispatcher.py_func.__code__.co_filename))
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    users_locators = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
    with contextlib.suppress(RuntimeError):  # The folder is not writable: compile each time.
        dispatcher._cache = _Cache(dispatcher.py_func)  # As numba's own enable_caching does.
    numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES = users_folder, users_locators
