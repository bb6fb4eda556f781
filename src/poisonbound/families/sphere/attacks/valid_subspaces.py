"""The flats of valid records in which the attack on ``nearest-out`` searches."""

from dataclasses import dataclass

import numpy as np

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.domain import Domain
from poisonbound.families.sphere.engine.cells.best_cell import new_search
from poisonbound.families.sphere.engine.cells.cell_loop import CellWalk
from poisonbound.families.sphere.engine.cells.flat import Flat, diagram_of, valid_ahead
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.geometry.linear import LinearMap

COARSE = 0.5
"""A whole-number column whose values lie more than this many radii apart is held fixed."""
REACHES = (0.7, 1.0)
"""A flat passes within the first of these many radii of the centre, if it can, to leave room."""


@dataclass(frozen=True, eq=False)
class Flats:
    """The valid records, cut into flats by the coordinates that can only jump.

    Attributes
    ----------
    held
        Categories, coarse whole numbers, and coordinates with one valid value.
    spacing
        The longest gap between neighbouring values of another coordinate, in the geometry's units.
    margin
        In radii: how far records keep from the edge, and from a tie between stored points.
    """

    sphere: Sphere
    domain: Domain
    held: Flags
    spacing: float
    margin: float

    @staticmethod
    def of(sphere: Sphere, domain: Domain, margin: float) -> "Flats":
        """The flats of one detector and domain."""
        mapping = sphere.mapping
        stretch = np.linalg.norm(mapping.mixing, axis=0) if mapping.mixing.size else 1.0
        spacings = np.where(domain.integer, stretch * mapping.weights, 0.0)
        held = (spacings > COARSE * sphere.radius) | (domain.low == domain.high)
        for start, stop in domain.groups:
            held[start:stop] = True
        return Flats(sphere, domain, held, float(spacings[~held].max(initial=0)), margin)

    @property
    def width(self) -> int:
        """How many coordinates are free."""
        return int((~self.held).sum())

    def record_ahead(self, heading: Vector) -> Vector:
        """A record whose held coordinates are valid and lie along `heading` from the centre."""
        sphere, record = self.sphere, self.sphere.centroid
        centre, scratch = sphere.state.memory.centre, np.empty((2, len(record)))
        for reach in REACHES if self.held.any() else ():
            way = centre, heading, reach * sphere.radius
            if valid_ahead(sphere.mapping, self.domain, *way, scratch, record):
                break
        return record

    def creep(
        self, record: Vector, heading: Vector, foresight: float, patience: int, slack: float
    ) -> CellWalk:
        """A fresh search among the records that share `record`'s held coordinates."""
        flat = self._flat(record, heading, foresight)
        points = self.sphere.state.memory.points
        search = new_search(diagram_of(flat, points, self.margin, *self._walls(flat, record)))
        grain = self.spacing / self.sphere.radius / 2
        scratch = np.empty(self.width), np.empty(len(record))
        return CellWalk(flat, search, patience, slack, 1 - self.margin, grain, *scratch)

    def _flat(self, record: Vector, heading: Vector, foresight: float) -> Flat:
        mapping, width = self.sphere.mapping, len(record)
        lens = LinearMap.diagonal(np.full(width, 1 / self.sphere.radius))
        lens = lens._replace(origin=mapping.apply(record))
        if mapping.mixing.size and self.held.any():
            free_first, turn = np.argsort(self.held, kind="stable"), np.empty((width, width))
            turn[free_first] = np.linalg.qr(mapping.mixing[:, free_first]).Q.T
            lens, heading = lens._replace(mixing=turn, unmixing=turn.T.copy()), turn @ heading
        return Flat(lens, np.flatnonzero(~self.held), heading, foresight, np.empty(width))

    def _walls(self, flat: Flat, record: Vector) -> tuple[Matrix, Vector]:
        """The free coordinates' valid ranges, as unit normals on the flat and their limits."""
        mapping, free = self.sphere.mapping, flat.free
        room = np.stack([self.domain.high - record, record - self.domain.low])[:, free]
        sides, axes = np.nonzero(np.isfinite(room))
        normals = np.zeros((len(axes), len(record)))
        normals[np.arange(len(axes)), free[axes]] = 1 - 2 * sides
        for unmixing in (mapping.unmixing, flat.lens.unmixing):
            normals = normals @ unmixing if unmixing.size else normals
        normals = np.ascontiguousarray(normals[:, free])
        lengths = np.linalg.norm(normals, axis=1)
        limits = room[sides, axes] * mapping.weights[free[axes]] / self.sphere.radius
        return normals / lengths[:, None], limits / lengths
