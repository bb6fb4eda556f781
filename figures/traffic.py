"""Figure 4.6: mixed traffic under ``average-out``, in theory and on the detector."""

import numpy as np
from matplotlib.figure import Figure

from figures.style import INK, SERIES
from poisonbound import Hypersphere, mixed

WINDOW, RADIUS, SHARES = 100, 3.0, (0.1, 0.33, 0.67, 0.8)
PANELS = {
    "all": "(a) Normal records are always learned, as in the chapter",
    "accepted": "(b) They are filtered like any other",
}


def shifts(learns: str, share: float, arrivals: int, random: np.random.Generator) -> np.ndarray:
    """One run of the edge attack among Gaussian records: the shift after each arrival, in radii."""
    detector = Hypersphere(geometry="euclidean", radius=RADIUS, learns=learns)
    detector.fit(np.zeros((WINDOW, 2)))
    push, found = np.array([RADIUS * (1 - 1e-9), 0]), np.empty(arrivals)
    for arrival, normal in enumerate(random.normal(size=(arrivals, 2))):
        detector.offer([detector.centroid + push if random.random() < share else normal])
        found[arrival] = detector.centroid[0] / RADIUS
    return found


def draw(figure: Figure, runs: int = 10, arrivals: int = 20 * WINDOW) -> None:
    figure.set_size_inches(10, 3.4)
    panels, random = figure.subplots(1, 2, sharey=True), np.random.default_rng(0)
    sent = np.arange(1, arrivals + 1)
    for share, colour in zip(SHARES, SERIES, strict=True):
        theory = [mixed.mean_shift(WINDOW, share, count).value for count in sent[::20]]
        for axes, (learns, title) in zip(panels, PANELS.items(), strict=True):
            found = np.array([shifts(learns, share, arrivals, random) for _ in range(runs)])
            spread = found.min(axis=0), found.max(axis=0)
            axes.fill_between(sent / WINDOW, *spread, color=colour, alpha=0.25, linewidth=0)
            label = f"hostile share {share}" if learns == "all" else None
            axes.plot(sent / WINDOW, found.mean(axis=0), color=colour, label=label)
            axes.plot(sent[::20] / WINDOW, theory, "--", color=INK, linewidth=1)
            axes.axhline(mixed.mean_shift(WINDOW, share).value, color=colour, ls=":", linewidth=1)
            axes.set(title=title, xlabel="arrivals ÷ window", xlim=(0, arrivals / WINDOW))
    panels[0].plot([], [], "--", color=INK, linewidth=1, label="Theorem 4.22")
    panels[0].plot([], [], ":", color=INK, linewidth=1, label="its limit")
    panels[0].set(ylabel="shift, in radii", ylim=(0, 5))
    for axes in panels:
        axes.locator_params("x", nbins=4)
    figure.legend(loc="outside lower center", ncols=6)
