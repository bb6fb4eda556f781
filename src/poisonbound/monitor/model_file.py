"""The model file: a detector as named arrays and one JSON header, in numpy's npz container."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock, Timeout

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_UNPACKED_BYTES
from poisonbound.core.options import as_path, wrong_type
from poisonbound.families.sphere.detector import Hypersphere, as_detector
from poisonbound.families.sphere.saving import Parts
from poisonbound.files.file_errors import naming
from poisonbound.files.model_check import FORMAT
from poisonbound.files.writing import refuse_overwrite, remove_drafts, replacing
from poisonbound.monitor.model_parts import pack, unpack

VERSION = 2
_FOREIGN = "it is not a poisonbound model; poisonbound fit makes one"


def save(detector: Hypersphere, path: Path | str) -> None:
    """Write a fitted detector, so that `load` continues exactly where it stands.

    After a failure or a kill, the file is as it was. A model that ``poisonbound watch`` is
    running on is refused, and so is a detector with your own kernel function.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(Hypersphere(radius=2.0).fit([[-1.0], [1.0]]), f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").distance([[3.0]])
    array([1.5])
    """
    detector, path = as_detector(detector, "the detector"), as_path(path, "the path")
    refuse_overwrite([path], [])
    with holding(path):
        write_model(detector, path)


def load(path: Path | str) -> Hypersphere:
    """Open a saved detector. A damaged, foreign or newer file raises `ValueError`.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(Hypersphere(radius=2.0).fit([[1.0], [3.0]]), f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").centroid
    array([2.])
    """
    path = as_path(path, "the path")
    with naming(path), path.open("rb") as file:
        return _read(file)


def opened(model: Any) -> tuple[Hypersphere, Path | None]:
    """A detector that is given as itself or as a model file, and that file."""
    if isinstance(model, str | os.PathLike):
        return load(Path(model)), Path(model)
    if not isinstance(model, Hypersphere):
        raise wrong_type(model, "the model", "a Hypersphere or the path of a model file")
    return model, None


def write_model(detector: Hypersphere, path: Path | str) -> None:
    """Save to a path that the caller is `holding`."""
    header, arrays = pack(detector)
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    with replacing(path, private=True) as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def holding(path: Path | str) -> Iterator[None]:
    """Be the only writer of a model, by whatever link. The system lets go when a process dies."""
    real = Path(os.path.realpath(path))
    lock = FileLock(real.with_name(f".{real.name[:200]}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another poisonbound watch; stop that first, or use a copy"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write beside {path}: {error.strerror or error}") from None
    try:
        remove_drafts(real)
        yield
    finally:
        with suppress(OSError):  # filelock never keeps a lock on a file that was just deleted.
            Path(lock.lock_file).unlink()
        lock.release()


def _read(file: BinaryIO) -> Hypersphere:
    if file.read(2) != b"PK":
        raise InputError(_FOREIGN)
    try:
        arrays = _arrays(file)
        header = json.loads(arrays.pop("header").tobytes())
        _check_format(header)
        return unpack(Parts(header, arrays))
    except InputError:
        raise
    except Exception as error:  # zipfile and numpy raise a dozen kinds on damaged bytes.
        raise InputError(f"the model is damaged ({error}); restore it, or fit it again") from None


def _arrays(file: BinaryIO) -> dict[str, Any]:
    room = max(file.seek(0, os.SEEK_END), MAX_UNPACKED_BYTES)
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > room:
            raise InputError(_FOREIGN)
        if member := archive.testzip():
            raise ValueError(f"{member!r} fails its checksum")
        if "header.npy" not in archive.namelist():
            raise InputError(_FOREIGN)
    file.seek(0)
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def _check_format(header: object) -> None:
    if not isinstance(header, Mapping) or header.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    if header["version"] > VERSION:
        raise InputError(
            f"the model has the newer format {header['version']}, and this poisonbound reads "
            f"formats up to {VERSION}; upgrade poisonbound"
        )
