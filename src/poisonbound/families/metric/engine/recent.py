"""The recent records in constant space: their ranges by block, and their values on a grid."""

import math

from poisonbound.core.arrays import Matrix
from poisonbound.core.compiling import ordered
from poisonbound.families.metric.engine.state import GRID, HIGH, LOW, NEVER, VALUE, State
from poisonbound.families.metric.settings import BLOCKS, CELLS, ROUNDING


@ordered
def open_block(state: State, memory: int) -> int:
    """The number of the block that the next record belongs to."""
    return int(state["count"] / state["block"][memory])


@ordered
def spread(state: State) -> float:
    """The width of the recent values' range, and never 0."""
    low, high = state["recent"][VALUE, LOW], state["recent"][VALUE, HIGH]
    return float(high - low + ROUNDING * max(state["scale"], abs(low), abs(high)))


@ordered
def widen(state: State, memory: int, what: int, value: float) -> None:
    """Take a value into the open block's range."""
    blocks, recent = state["blocks"], state["recent"]
    slot = open_block(state, memory) % (BLOCKS + 1)
    blocks[memory, slot, what, LOW] = min(blocks[memory, slot, what, LOW], value)
    blocks[memory, slot, what, HIGH] = max(blocks[memory, slot, what, HIGH], value)
    recent[what, LOW] = min(recent[what, LOW], value)
    recent[what, HIGH] = max(recent[what, HIGH], value)


@ordered
def forget_oldest_block(state: State, memory: int) -> None:
    """Empty the place of the block that has just opened."""
    blocks, recent = state["blocks"], state["recent"]
    slot = open_block(state, memory) % (BLOCKS + 1)
    for what in range(3):
        blocks[memory, slot, what, LOW] = recent[what, LOW] = -NEVER
        blocks[memory, slot, what, HIGH] = recent[what, HIGH] = NEVER
        for either in range(2):
            for each in range(BLOCKS + 1):
                recent[what, LOW] = min(recent[what, LOW], blocks[either, each, what, LOW])
                recent[what, HIGH] = max(recent[what, HIGH], blocks[either, each, what, HIGH])


@ordered
def cell_of(state: State, value: float) -> int:
    """The number of a value's cell."""
    return math.floor(float((value - state["trusted"][LOW]) / state["cell_width"]))


@ordered
def mark(state: State, cell: int, until: float) -> None:
    """Keep a cell in use until the count of records reaches this."""
    cells, slot = state["cells"], cell % GRID
    cells[slot, 1] = max(cells[slot, 1], until) if cells[slot, 0] == cell else until
    cells[slot, 0] = cell


@ordered
def nearest_seen(state: State, value: float, side: int) -> float:
    """For a value in the recent range, the nearest point on one side whose cell is in use."""
    cells, end = state["cells"], float(state["recent"][VALUE, side])
    own = cell_of(state, value)
    for away in range(min(abs(cell_of(state, end) - own) + 1, GRID)):
        cell = own + away if side == HIGH else own - away
        if cells[cell % GRID, 0] == cell and cells[cell % GRID, 1] > state["count"]:
            edge = state["trusted"][LOW] + (cell + (side == LOW)) * state["cell_width"]
            return float(edge) if away else value
    return end


@ordered
def fit_grid(state: State, was_low: float, was_high: float, old: Matrix) -> None:
    """Keep the cells' width in step with the recent range, which was as given. `old` is scratch."""
    wanted, was_wide, width = spread(state) / CELLS, state["cell_width"], state["cell_width"]
    while width > wanted:
        width /= 2
    while 2 * width <= wanted:
        width *= 2
    if width == was_wide:
        return
    cells, first, last = state["cells"], cell_of(state, was_low), cell_of(state, was_high)
    for slot in range(GRID):
        old[slot, 0], old[slot, 1] = cells[slot, 0], cells[slot, 1]
        cells[slot, 0] = NEVER
    state["cell_width"], ratio = width, was_wide / width
    lowest = cell_of(state, state["recent"][VALUE, LOW])
    highest = min(cell_of(state, state["recent"][VALUE, HIGH]), lowest + GRID)
    for slot in range(GRID):
        if first <= old[slot, 0] <= last:
            start = min(max(old[slot, 0] * ratio, lowest), highest + 1)
            stop = max(min((old[slot, 0] + 1) * ratio, highest + 1), lowest)
            for cell in range(math.floor(start), math.ceil(stop)):
                mark(state, cell, old[slot, 1])
