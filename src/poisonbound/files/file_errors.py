"""Refusals that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from poisonbound.core.errors import InputError


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put a file's name before every refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error.message}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
