"""A file's bytes, unpacked within the limit and decoded."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_UNPACKED_BYTES

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CHUNK = 2**20
_SAMPLE_BYTES = 2**16


def unpacked(path: Path) -> bytes:
    """The contents of a file or pipe, out of any gzip wrapping."""
    with path.open("rb") as file:
        check_unpacked(path.stat().st_size)
        with unzipped(file) as stream:
            if stream is file and path.is_file():
                return file.read()
            if file.seekable():  # Measuring first keeps the refusal of a huge file cheap in memory.
                size = sum(map(len, chunks(stream)))
                stream.seek(0)
                return stream.read(size)
            return b"".join(chunks(stream))


@contextmanager
def unzipped(file: "io.BufferedReader[Any]") -> Iterator[io.BufferedIOBase]:
    """An open file's contents, whether it is gzipped or not."""
    try:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"it is a damaged gzip file: {error}") from None


def chunks(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """A stream in pieces, up to the limit."""
    size = 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        check_unpacked(size)
        yield chunk


def check_unpacked(size: int) -> None:
    """Refuse contents of this many bytes, if that is past the limit."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"its contents are past the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB; "
            "use fewer rows, or save them as Parquet"
        )


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Text in the given or detected encoding, as UTF-8 without a byte-order mark."""
    encoding = encoding or detected_encoding(data)
    if encoding is None:
        raise InputError(
            "it is neither text nor a format that can be read; if text, give ‹encoding›"
        )
    if encoding == "utf-8" and data.isascii():
        return data  # This spares two copies of a large file.
    try:
        return data.decode(text_codec(encoding).name).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise InputError(
            f"it is not {encoding} text ({error}); correct it, or give its ‹encoding›"
        ) from None


def text_codec(encoding: str) -> codecs.CodecInfo:
    """The codec of this name, if it is one for text."""
    try:
        b"\0".decode(encoding, "replace")
        return codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"‹encoding={encoding!r}› is not a known text encoding") from None


def detected_encoding(data: bytes) -> str | None:
    """The encoding of this text, or None if it is not text. ASCII may go on as UTF-8."""
    import chardet

    # ASCII with no zero byte reads alike in any encoding that fits it, so its start will do.
    read = _SAMPLE_BYTES if data.isascii() and b"\0" not in data else len(data)
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=read)["encoding"]
    is_utf8 = found == "ascii" or (found == "Windows-1252" and _is_damaged_utf8(data))
    return "utf-8" if is_utf8 else found


def _is_damaged_utf8(data: bytes) -> bool:
    """Almost any bytes decode as Windows-1252, but such text rarely holds a UTF-8 sequence."""
    text = data.decode(errors="replace")
    signs = len(text) - len(text.encode("ascii", errors="ignore"))
    return signs >= 2 * text.count("\ufffd")
