"""Figure 4.2: a schedule against ``grow`` is a stack of blocks that overhangs a table."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from figures.style import HOSTILE, INK, NORMAL, SERIES
from poisonbound import study

POINTS = 7


def draw(figure: Figure) -> None:
    schedules = {
        "The chapter's example": (3, 4),
        "Best in 2 rounds": study.best_schedule(0, POINTS, 2).sizes,
        "Best in 3 rounds": study.best_schedule(0, POINTS, 3).sizes,
        "Best with no deadline": study.best_schedule(0, POINTS, POINTS).sizes,
    }
    figure.set_size_inches(10, 2.7)
    for axes, (title, sizes) in zip(figure.subplots(1, 4), schedules.items(), strict=True):
        axes.set_title(f"{title}\nrecords: {', '.join(map(str, sizes))}")
        _stack(axes, sizes)


def _stack(axes: Axes, sizes: Sequence[int]) -> None:
    """A record is a block two radii long, which starts at the centre that tested it."""
    centres = [float(study.schedule_shift(0, sizes[:done])) for done in range(len(sizes) + 1)]
    level, shift = POINTS, centres[-1]
    for done, size in enumerate(sizes):
        for _ in range(size):
            level -= 1
            colour = SERIES[done % len(SERIES)]
            axes.add_patch(Rectangle((centres[done], level), 2, 1, fc=(colour, 0.45), ec="white"))
            axes.plot(centres[done] + 1, level + 0.5, "o", color=HOSTILE, markersize=3)
    axes.add_patch(Rectangle((shift, -2), 5, 2, fc=NORMAL))
    axes.text(shift + 0.15, -1, "table", color="white", va="center")
    axes.vlines(0, -0.9, POINTS - sizes[0], color=INK, linestyles=":", linewidth=1)
    axes.annotate("", (0, -0.5), (shift, -0.5), arrowprops={"arrowstyle": "<->", "color": INK})
    axes.text(shift / 2, -1.6, f"{shift:.2f} radii", ha="center")
    axes.set(xlim=(-0.05, 4.7), ylim=(-2, POINTS + 0.2))
    axes.set_axis_off()
