"""Floors from a fresh fit on each window of some rows."""

from poisonbound.families.sphere.bounds.points import state_floors
from poisonbound.families.sphere.bounds.states import States


def window_floors(retraining, rows, window, centres, radii, targets, rounds):
    return state_floors(States.fitted(retraining, rows, window, centres, radii), targets, rounds)
