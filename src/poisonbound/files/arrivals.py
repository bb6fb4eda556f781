"""The lines of a file or an endless pipe, in batches, as soon as they arrive."""

import codecs
import gzip
import io
import sys
import threading
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from queue import Empty, Queue

from poisonbound.files.unpacking import detected_encoding
from poisonbound.terms.errors import InputError
from poisonbound.terms.limits import MAX_LINE_LENGTH

PAUSE = 0.25
"""After this many seconds of silence there is an empty batch, so that the caller can act."""
_CHUNK = 2**20
_WAITING = 16

_Arrival = bytes | Exception | None


def arriving_lines(path: Path | None, encoding: str | None) -> Iterator[list[str]]:
    """Lines without their ends. No path is standard input.

    Bytes that are not text become U+FFFD. Of a line past the limit, only enough is kept to tell.
    """
    chunks = _chunks(path)
    start = b""
    for chunk in chunks:
        start += chunk
        if b"\n" in start or b"\r" in start or len(start) >= _CHUNK:
            break
        yield []
    decoder = _decoder(encoding or detected_encoding(start) or "utf-8")
    rest = decoder.decode(start).removeprefix("\ufeff")
    for chunk in chain([b""], chunks):
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        rest = rest[: MAX_LINE_LENGTH + 1]
        if lines or not chunk:
            yield lines
    yield (rest + decoder.decode(b"", final=True)).split("\n")


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    try:
        b"\0".decode(encoding, "replace")
        decoder = codecs.getincrementaldecoder(encoding)("replace")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is no known text encoding") from None
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def _chunks(path: Path | None) -> Iterator[bytes]:
    """Whatever has arrived, or nothing after a pause. A thread does the waiting."""
    queue: Queue[_Arrival] = Queue(_WAITING)
    threading.Thread(target=_read_into, args=(queue, path), daemon=True).start()
    while True:
        try:
            arrivals = [queue.get(timeout=PAUSE)]
        except Empty:
            arrivals = [b""]
        while isinstance(arrivals[-1], bytes) and len(arrivals) < _WAITING and not queue.empty():
            arrivals.append(queue.get())
        yield b"".join(chunk for chunk in arrivals if isinstance(chunk, bytes))
        if isinstance(arrivals[-1], Exception):
            raise arrivals[-1]
        if arrivals[-1] is None:
            return


def _read_into(queue: Queue[_Arrival], path: Path | None) -> None:
    try:
        # A reader of our own: at exit Python aborts if a thread is still inside sys.stdin's.
        source = io.FileIO(sys.stdin.fileno(), closefd=False) if path is None else io.FileIO(path)
        with io.BufferedReader(source) as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while chunk := stream.read1(_CHUNK // _WAITING):
                queue.put(chunk)
        queue.put(None)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        queue.put(InputError(f"it is a damaged gzip file: {error}"))
    except Exception as error:
        queue.put(error)
