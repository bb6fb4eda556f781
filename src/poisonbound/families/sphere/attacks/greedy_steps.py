"""A ``nearest-out`` detector beside an exact cell search, moved one step at a time."""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.domain import Domain
from poisonbound.core.errors import InputError
from poisonbound.families.sphere.attacks.valid_subspaces import Flats
from poisonbound.families.sphere.choices import Geometry, Policy
from poisonbound.families.sphere.detector import start_sphere
from poisonbound.families.sphere.engine.cells.cell_loop import CellWalk, creep_on
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import linear
from poisonbound.families.sphere.engine.state import State
from poisonbound.families.sphere.options import SphereOptions
from poisonbound.families.sphere.space import fit_space

MARGIN = 1e-9
"""In radii: how far records keep from the edge, and from a tie between stored points."""


@dataclass(frozen=True, eq=False)
class GreedySteps:
    """A Euclidean detector with a fixed radius, pushed along the unit vector `heading`."""

    sphere: Sphere
    domain: Domain
    heading: Vector
    creep: CellWalk

    @staticmethod
    def start(window: Matrix, radius: float, direction: ArrayLike) -> "GreedySteps":
        """Fit the detector on `window`."""
        count, width = window.shape
        heading = np.asarray(direction, dtype=np.float64)
        if heading.shape != (width,) or not 0 < np.linalg.norm(heading) < np.inf:
            raise InputError(f"the direction must be {width} finite numbers, not all 0")
        heading = heading / np.linalg.norm(heading)
        design = SphereOptions.checked(
            policy=Policy.NEAREST_OUT, geometry=Geometry.EUCLIDEAN, radius=radius
        )
        space, domain = fit_space(design, window, np.ones(width, bool)), Domain.everything(width)
        sphere = linear(start_sphere(design, space, window), "a cell search")
        creep = Flats.of(sphere, domain, MARGIN).creep(sphere.centroid, heading, 0.0, count, 0.0)
        return GreedySteps(sphere, domain, heading, creep)

    def run(self, steps: int, cells: Flags | None = None) -> Matrix:
        """Send the best record `steps` times, from among `cells` if given. Returns the records."""
        records = self._send(self.sphere.state, steps, cells)
        if len(records) < steps:
            raise InputError("no accepted record has one nearest stored point")
        return records

    def best_in(self, cell: int) -> Vector:
        """The best record of one cell, which is not learned; NaN if the cell misses the sphere."""
        state = self.sphere.state
        deaf = state._replace(rules=state.rules._replace(rate_limit=0))
        records = self._send(deaf, 1, np.arange(self.sphere.count) == cell)
        return records[0] if len(records) else np.full(len(self.heading), np.nan)

    def abandoned(self) -> Flags:
        """Which stored points no accepted record can replace."""
        memory = self.sphere.state.memory
        lost: Flags = np.linalg.norm(memory.points - memory.centre, axis=1) > self.sphere.radius
        for cell in np.flatnonzero(lost):
            lost[cell] = np.isnan(self.best_in(int(cell))[0])
        return lost

    def at_risk(self) -> Flags | None:
        """The stored points that the best step would abandon; None if there are none."""
        trial = copy.deepcopy(self)
        trial.run(1)
        lost = trial.abandoned() & ~self.abandoned()
        return lost if lost.any() else None

    def _send(self, state: State, steps: int, cells: Flags | None) -> Matrix:
        """An infinite offset takes a cell out of the search, here for the length of this call."""
        records, nowhere = np.empty((steps, len(self.heading))), np.full(len(self.heading), np.inf)
        offsets = self.creep.search.diagram.offsets
        saved = offsets.copy()
        if cells is not None:
            offsets[~cells] = np.inf
        detector = state, self.sphere.mapping, self.domain
        sent = creep_on(*detector, self.creep, np.ones(steps, bool), nowhere, records)
        np.copyto(offsets, saved, where=np.isinf(offsets))
        return records[:sent]
