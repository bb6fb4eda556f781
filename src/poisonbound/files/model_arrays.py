"""What a detector gives to a model file, and gets back from one."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Parts(NamedTuple):
    """Plain values for JSON, and arrays of float64 by name."""

    header: dict[str, Any]
    arrays: dict[str, NDArray[np.float64]]

    def array(self, name: str, *shape: int | None) -> NDArray[np.float64]:
        """An array of this shape, with None for any length. Compiled code checks no index."""
        array = self.arrays[name]
        fits = all(want in (None, has) for want, has in zip(shape, array.shape, strict=True))
        if not fits or not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} does not fit its header")
        return np.array(array, np.float64, order="C")


def joined(by: str, groups: Mapping[str, Parts]) -> Parts:
    """The parts of many detectors as one. Arrays of one name are flattened, and put end to end."""
    headers, pieces = {}, defaultdict(list)
    for group, (header, arrays) in groups.items():
        headers[group] = header | {"shapes": {name: x.shape for name, x in arrays.items()}}
        for name, array in arrays.items():
            pieces[name].append(array.ravel())
    return Parts({"by": by, "groups": headers}, {x: np.concatenate(y) for x, y in pieces.items()})


def separated(whole: Parts) -> dict[str, Parts]:
    """The inverse of `joined`."""
    groups, rest = {}, dict(whole.arrays)
    for group, header in whole.header["groups"].items():
        groups[group] = Parts(header, {})
        for name, shape in header["shapes"].items():
            piece, rest[name] = np.split(rest[name], [math.prod(shape)])
            groups[group].arrays[name] = piece.reshape(shape)
    if any(map(len, rest.values())):
        raise ValueError("its arrays are longer than its groups need")
    return groups
