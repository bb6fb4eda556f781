"""Outputs that never harm an input, never appear half written, and never run as formulas."""

import glob
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from poisonbound.core.errors import InputError
from poisonbound.files.model_check import is_model

if TYPE_CHECKING:
    import polars as pl

FORMULA = r"'*[\t\r]|'*\s*[-=+@＝＋－＠]"
"""How text begins that a spreadsheet may run, after any quotes that already guard it."""
_DRAFT_NAME = 50


def refuse_overwrite(
    outputs: Iterable[Path | str | None], inputs: Iterable[Path | str | None]
) -> None:
    """Refuse an output that is an input or another output, by whatever path or link.

    An output that has no folder to go to is refused as well, before any work is spent on it.
    """
    taken = [(Path(path), "the input") for path in inputs if path is not None]
    for output in (Path(path) for path in outputs if path is not None):
        for other, role in taken:
            if _same_file(output, other):
                raise InputError(f"{output} would overwrite {role} {other}; choose another name")
        if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            raise InputError(f"cannot write {output}: it is a folder")
        if not os.path.isdir(output.parent):  # noqa: PTH112
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        taken.append((output, "the output"))


def refuse_to_replace_model(outputs: Iterable[Path | None]) -> None:
    """Refuse early what `replacing` would refuse once these outputs, no models, were written."""
    for output in outputs:
        if output is not None and os.path.isfile(output) and is_model(output):  # noqa: PTH113
            raise _model_in_the_way(output)


def _model_in_the_way(path: Path) -> InputError:
    return InputError(f"{path} is a poisonbound model, so it was left alone; choose another name")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def replacing(path: Path | str, *, private: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once it is complete and on the disk.

    After any failure, or a kill, `path` is as it was. A link keeps pointing at the new file, which
    has the old one's owner and permissions. Where there was no file, a `private` one is readable
    by its owner only. A device or pipe is written to, not replaced. Only a model replaces a model.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as stream:
                yield stream
        else:
            with _draft_of(Path(os.path.realpath(path)), private=private) as draft:
                yield draft
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _draft_of(path: Path, *, private: bool) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name[:_DRAFT_NAME]}.{secrets.token_hex(4)}.part")
    old = path.stat() if path.exists() else None
    # The mode is set at creation, since a reader who opens the draft first would keep access.
    mode = 0o600 if private or old else 0o666
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if old and os.name == "posix":
                _inherit(file.fileno(), old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old and is_model(path) and not is_model(draft):
            raise _model_in_the_way(path)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    """Give an open file the owner, group and mode of `old`, as far as the system allows.

    Only an administrator may give a file away. A group that cannot be kept passes its rights to
    no other group. File systems without permissions refuse all three changes.
    """
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode = stat.S_IMODE(old.st_mode)
    if os.fstat(descriptor).st_gid != old.st_gid:
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):
        os.fchmod(descriptor, mode)


def _sync_folder(folder: Path) -> None:
    """Make a rename outlast a power cut where the system can. The file is in place either way."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_drafts(path: Path) -> None:
    """Delete what killed writers of `path` left behind. The caller must be its only writer."""
    if len(path.name) < _DRAFT_NAME:  # Longer names share their drafts' prefix.
        for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.part"):
            with suppress(OSError):
                draft.unlink()


def write_csv(path: Path | str, frames: Iterable["pl.DataFrame"]) -> None:
    """Write frames with the same columns one after another, as UTF-8 and at full precision.

    Text that a spreadsheet would run gets a leading ``'``, which `read_table` takes off again.
    """
    with replacing(path) as file:
        for place, frame in enumerate(frames):
            file.write(_as_csv(_guarded(frame), header=place == 0))


def _as_csv(frame: "pl.DataFrame", *, header: bool) -> bytes:
    """Text is quoted if its spaces could pass for padding, or its signs for separators."""
    texts = (column for column in frame.iter_columns() if column.dtype.to_python() is str)
    doubtful = any(column.str.contains(r"^\s|[;\t|]").any() for column in texts)
    quoting: Literal["non_numeric", "necessary"] = "non_numeric" if doubtful else "necessary"
    return frame.write_csv(include_header=header, quote_style=quoting).encode()


def _guarded(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    def guard(text: pl.Expr) -> pl.Expr:
        return text.cast(pl.String).str.replace(f"^({FORMULA})", "'${1}")

    names = pl.DataFrame({"name": frame.columns}).select(guard(pl.col("name")))["name"]
    frame = frame.rename(dict(zip(frame.columns, names, strict=True)))
    text = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
    return frame.with_columns(guard(text.as_expr()))
