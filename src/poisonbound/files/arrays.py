"""NumPy's .npy files. Only the header is parsed and the numbers copied: nothing is unpickled."""

import io
import math
import warnings
from tokenize import TokenError

import numpy as np
import polars as pl
from numpy.lib import format as npy

from poisonbound.core.errors import InputError
from poisonbound.features.records import numbered_names
from poisonbound.files.cells import Cells, check_size

ARRAY_SIGN = npy.MAGIC_PREFIX


class ArrayCells(Cells):
    """Numbers in columns that have no names of their own."""


def read_array(data: bytes) -> ArrayCells:
    """The rows of a 2-D array of numbers, in the columns x1, x2, …."""
    file = io.BytesIO(data)
    try:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # A header from Python 2 is no fault.
            shape, by_column, kind = read_header(file)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError) as error:
        raise InputError(f"it is a damaged .npy file: {error}") from None
    _require_rows_of_numbers(shape, kind)
    check_size(*shape)
    if (held := len(data) - file.tell()) != (due := math.prod(shape) * kind.itemsize):
        raise InputError(
            f"its shape {shape} takes {due:,} bytes, and it holds {held:,}; save one whole array"
        )
    rows = np.frombuffer(data, kind, offset=file.tell())
    rows = rows.reshape(shape, order="F" if by_column else "C").astype(np.float64, order="F")
    return ArrayCells(pl.from_numpy(rows, numbered_names(shape[1]), orient="row"))


def _require_rows_of_numbers(shape: tuple[int, ...], kind: np.dtype) -> None:
    if kind.hasobject:
        raise InputError(
            "it holds pickled Python objects, which are never loaded; save rows of one length, "
            "as with numpy.save(path, numpy.array(rows, dtype=float))"
        )
    if kind.kind not in "fiub":
        raise InputError(f"it holds values of type {kind}; save an array of real numbers")
    if len(shape) != 2 or min(shape) < 1:
        hint = "; reshape one record to (1, -1), and one column to (-1, 1)" * (len(shape) == 1)
        raise InputError(f"its array has the shape {shape}, and needs (rows, features){hint}")
