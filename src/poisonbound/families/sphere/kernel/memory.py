"""A kernel detector's state, and the algebra of the records that it stores.

A record's *image* is its feature-space vector less the anchor. The mean is a weighted sum of
images, so it starts at 0, and a leak or a budget only scales the weights.
"""

from typing import NamedTuple

import numpy as np

from poisonbound.core.arrays import Matrix, Vector
from poisonbound.families.sphere.kernel.kernel_space import weighted_sums
from poisonbound.geometry.kernels import AnyKernel, usual_error


class KernelMemory(NamedTuple):
    """Plain arrays and numbers. Learning makes a new value, and never writes to these arrays.

    The first `anchors` inputs are the first window, whose mean is the anchor. After them come the
    slots of an evicting policy's window, or else the records learned since.
    """

    inputs: Matrix  # Feature vectors in the data's units.
    weights: Vector  # Each input's weight in the mean.
    leans: Vector  # Each input's inner product with the anchor.
    norms: Vector  # Each image's squared length.
    products: Vector  # Each image's inner product with the mean.
    anchors: int
    anchor_norm: float  # The anchor's squared length.
    largest: float  # The largest kernel value met, which sets the scale of the rounding.
    count: int  # type: ignore[assignment]  # The window, or under grow the records held.
    learned: int  # Records learned since fitting.
    variance: float
    reach: float  # The centre is the mean times this: 1, unless a budget holds it back.
    radius: float
    first_radius: float

    @property
    def mean_norm(self) -> float:
        """The mean's squared distance from the anchor."""
        return max(float(self.weights @ self.products), 0.0)

    @property
    def error(self) -> float:
        """A bound on the rounding in any squared distance."""
        return usual_error(max(self.count, len(self.inputs)), self.largest)

    def squares_from_centre(self, norms: Vector, products: Vector) -> Vector:
        """The squared distances of images with these squared lengths and products with the mean."""
        return np.maximum(norms - 2 * self.reach * products + self.reach**2 * self.mean_norm, 0)


class Image(NamedTuple):
    """One record against a memory."""

    record: Vector
    itself: float  # Its kernel with itself.
    lean: float
    norm: float
    row: Vector  # Its inner product with each input's image.
    product: float


def first_memory(kernel: AnyKernel, window: Matrix, evicts: bool) -> KernelMemory:
    """The memory of a detector fitted on `window`, with no radius yet."""
    count, diagonal = len(window), kernel.diagonal(window)
    leans = weighted_sums(kernel, window, window, np.full(count, 1 / count))
    anchor_norm = float(leans.mean())
    norms, copies = diagonal - 2 * leans + anchor_norm, 1 + evicts
    return KernelMemory(
        inputs=np.tile(window, (copies, 1)),
        weights=np.repeat([0.0, 1 / count][:copies], count),
        leans=np.tile(leans, copies),
        norms=np.tile(norms, copies),
        products=np.zeros(count * copies),
        anchors=count,
        anchor_norm=anchor_norm,
        largest=float(diagonal.max()),
        count=count,
        learned=0,
        variance=max(float(norms.mean()), 0.0),
        reach=1.0,
        radius=0.0,
        first_radius=0.0,
    )


def image_of(kernel: AnyKernel, memory: KernelMemory, record: Vector) -> Image:
    """All that testing and learning need to know of a record."""
    row, itself = kernel.gram(record[None], memory.inputs)[0], kernel.diagonal(record[None])[0]
    lean = float(row[: memory.anchors].sum()) / memory.anchors
    row -= memory.leans + (lean - memory.anchor_norm)
    norm = itself - 2 * lean + memory.anchor_norm
    return Image(record, float(itself), lean, norm, row, float(row @ memory.weights))


def measured(
    kernel: AnyKernel, memory: KernelMemory, records: Matrix
) -> tuple[Vector, Vector, Vector]:
    """The leans, norms and products of many records."""
    anchor = (np.arange(len(memory.inputs)) < memory.anchors) / memory.anchors
    both = np.column_stack([anchor, memory.weights])
    leans, sums = weighted_sums(kernel, records, memory.inputs, both).T
    products = sums - memory.weights @ memory.leans
    products -= (leans - memory.anchor_norm) * memory.weights.sum()
    return leans, kernel.diagonal(records) - 2 * leans + memory.anchor_norm, products


def scaled(memory: KernelMemory, factor: float) -> KernelMemory:
    """Multiply the mean's offset from the anchor."""
    return memory._replace(weights=factor * memory.weights, products=factor * memory.products)


def added(memory: KernelMemory, image: Image, weight: float, merge: bool) -> KernelMemory:
    """Add `weight` times an image to the mean. With `merge`, a repeat takes no new row."""
    products = memory.products + weight * image.row
    if merge and np.array_equal(memory.inputs[-1], image.record):
        weights = memory.weights.copy()
        weights[-1] += weight
        return memory._replace(weights=weights, products=products)
    return memory._replace(
        inputs=np.vstack([memory.inputs, image.record]),
        weights=np.append(memory.weights, weight),
        leans=np.append(memory.leans, image.lean),
        norms=np.append(memory.norms, image.norm),
        products=np.append(products, image.row @ memory.weights + weight * image.norm),
        largest=max(memory.largest, image.itself),
    )


def swapped(kernel: AnyKernel, memory: KernelMemory, place: int, image: Image) -> KernelMemory:
    """Put an image in the place of one input, with that input's weight."""
    weight, evicted = memory.weights[place], image_of(kernel, memory, memory.inputs[place])
    inputs, leans, norms = memory.inputs.copy(), memory.leans.copy(), memory.norms.copy()
    inputs[place], leans[place], norms[place] = image.record, image.lean, image.norm
    products = memory.products + weight * (image.row - evicted.row)
    products[place] = image.product + weight * (image.norm - image.row[place])
    largest = max(memory.largest, image.itself)
    return memory._replace(
        inputs=inputs, leans=leans, norms=norms, products=products, largest=largest
    )
