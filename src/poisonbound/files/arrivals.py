"""The bytes and lines of a file or an endless pipe, in batches, as soon as they arrive."""

import io
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import Empty, Queue

from poisonbound.core.limits import MAX_LINE_LENGTH
from poisonbound.files.unpacking import text_codec, unzipped

PAUSE = 0.25
"""After this many seconds of silence there is an empty batch, so that the caller can act."""
_CHUNK = 2**20
_WAITING = 16

_Arrival = bytes | Exception | None


def lines_in(chunks: Iterator[bytes], encoding: str) -> Iterator[list[str]]:
    """Lines without their ends. An empty chunk, which is a pause, gives an empty batch.

    Bytes that are not text become U+FFFD. Of a line past the limit, only enough is kept to tell.
    """
    decoder = io.IncrementalNewlineDecoder(text_codec(encoding).incrementaldecoder("replace"), True)
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest + decoder.decode(chunk)).removeprefix("\ufeff").split("\n")
        rest = rest[: MAX_LINE_LENGTH + 1]
        if lines or not chunk:
            yield lines
    yield (rest + decoder.decode(b"", final=True)).split("\n")


def arriving_bytes(path: Path | None) -> Iterator[bytes]:
    """Whatever has arrived, unpacked, or nothing after a pause. No path is standard input."""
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
        with io.BufferedReader(source) as file, unzipped(file) as stream:
            while chunk := stream.read1(_CHUNK // _WAITING):
                queue.put(chunk)
        queue.put(None)
    except Exception as error:
        queue.put(error)
