"""Redraw every figure into docs/figures, or those named as arguments."""

import argparse
from pathlib import Path

from figures import (
    blocks,
    cells,
    fences,
    greedy,
    mean_mimic,
    mean_uniform,
    regression,
    rounds,
    traffic,
    walk,
)
from figures.style import save

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
FIGURES = {
    "walk": walk.draw,
    "blocks": blocks.draw,
    "rounds": rounds.draw,
    "cells": cells.draw,
    "greedy": greedy.draw,
    "traffic": traffic.draw,
    "fences": fences.draw,
    "mean-uniform": mean_uniform.draw,
    "mean-mimic": mean_mimic.draw,
    "regression": regression.draw,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m figures", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(FIGURES))
    names = parser.parse_args().names or list(FIGURES)
    if unknown := set(names) - set(FIGURES):
        parser.error(f"no figure is called {min(unknown)}; choose from {', '.join(FIGURES)}")
    for name in names:
        save(FIGURES[name], FOLDER / f"{name}.png")
        print(FOLDER / f"{name}.png", flush=True)


if __name__ == "__main__":
    main()
