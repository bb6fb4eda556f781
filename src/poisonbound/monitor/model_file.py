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
from poisonbound.core.options import as_path
from poisonbound.files.file_errors import naming
from poisonbound.files.model_arrays import Parts, joined, separated
from poisonbound.files.model_check import FORMAT
from poisonbound.files.writing import refuse_overwrite, remove_drafts, replacing
from poisonbound.monitor.groups import ONLY, Members
from poisonbound.monitor.kinds import KINDS, UNNAMED

VERSION = 3
_FOREIGN = "it is not a poisonbound model; poisonbound fit makes one"


def save(detector: Any, path: Path | str) -> None:
    """Write a fitted detector, so that `load` continues exactly where it stands.

    After a failure or a kill, the file is as it was. A model that ``poisonbound watch`` is
    running on is refused, and so is a detector with your own kernel function.

    >>> from poisonbound import Hypersphere
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(Hypersphere(radius=2.0).fit([[-1.0], [1.0]]), f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").distance([[3.0]])
    array([1.5])
    """
    members, path = Members.of(detector), as_path(path, "the path")
    refuse_overwrite([path], [])
    with holding(path):
        write_model(members, path)


def load(path: Path | str) -> Any:
    """Open a saved detector, or a `DetectorGroups`.

    A damaged, foreign or newer file raises `ValueError`.

    >>> from poisonbound import Hypersphere
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(Hypersphere(radius=2.0).fit([[1.0], [3.0]]), f"{folder}/model.npz")
    ...     load(f"{folder}/model.npz").centroid
    array([2.])
    """
    return opened(as_path(path, "the path"))[0].detector


def opened(model: Any) -> tuple[Members, Path | None]:
    """A detector that is given as itself or as a model file, and that file."""
    if not isinstance(model, str | os.PathLike):
        return Members.of(model, "the model", ", or the path of a model file"), None
    with naming(path := Path(model)), path.open("rb") as file:
        return _read(file), path


def write_model(members: Members, path: Path) -> None:
    """Save to a path that the caller is `holding`."""
    write_snapshot(members.by, snapshot(members), path)


def snapshot(members: Members) -> dict[str, Parts]:
    """A copy of each member's state."""
    return {name: model.pack() for name, model in members.models.items()}


def write_snapshot(by: str | None, parts: Mapping[str, Parts], path: Path) -> None:
    """The slow half of `write_model`, which touches no detector."""
    header, arrays = parts[ONLY] if by is None else joined(by, parts)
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


def _read(file: BinaryIO) -> Members:
    if file.read(2) != b"PK":
        raise InputError(_FOREIGN)
    try:
        arrays = _arrays(file)
        header = json.loads(arrays.pop("header").tobytes())
        _check_format(header)
        whole, by = Parts(header, arrays), header.get("by")
        parts = {ONLY: whole} if by is None else separated(whole)
        (kind,) = {KINDS[each.header.get("kind", UNNAMED)] for each in parts.values()}
        return Members(by, {name: kind.unpack(each) for name, each in parts.items()})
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
