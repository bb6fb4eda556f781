"""``poisonbound limits``."""

from poisonbound import blind
from poisonbound.cli.blind_options import InjectionOptions, Range, count, interval
from poisonbound.cli.output import show, show_json
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_COEFFICIENTS, MAX_RECORDS, MAX_SHARES
from poisonbound.core.numbers import positive, whole
from poisonbound.families.sphere.choices import Choice
from poisonbound.report.error_limits import limits_document, limits_lines


class Task(Choice):
    """What is to be estimated."""

    BERNOULLI = "bernoulli"
    CATEGORICAL = "categorical"
    GAUSSIAN = "gaussian"
    MEAN = "mean"
    REGRESSION = "regression"


_TAKES = {
    Task.BERNOULLI: (),
    Task.CATEGORICAL: ("--cells",),
    Task.GAUSSIAN: ("--sigma", "--range"),
    Task.MEAN: ("--sigma", "--range"),
    Task.REGRESSION: ("--sigma", "--range", "--features"),
}


def limits(
    task: str,
    /,
    *,
    records: str | None = None,
    error: str | None = None,
    sigma: str | None = None,
    cells: str | None = None,
    features: str | None = None,
    value_range: Range = None,
    seed: str = "0",
    json: bool = False,
    injection: InjectionOptions = InjectionOptions(),
) -> None:
    """Show the worst-case error that no estimator avoids, beside the error that ours reaches.

    Parameters
    ----------
    task
        bernoulli (a yes-or-no share), categorical, gaussian (its mean), mean (of any law with a
        limited size) or regression.
    records
        How many records there are, injected ones included. At most 1e12.
    error
        A wanted root mean squared error: adds the records needed for it.
    sigma
        The Gaussian noise's standard deviation; for mean, the largest root mean square. Default 1.
    cells
        The number of categories, at most 1e6. Default 10.
    features
        The number of features in a regression, each uniform in ±1; at most 100. Default 3.
    value_range
        LOW HIGH: where a Gaussian's mean lies (default ±3 sigma), a mean's values (those of
        uniform decoys, or ±2 sigma), or each coefficient (±1).
    seed
        The seed, where the achieved error is simulated.
    json
        Print one JSON document.
    """
    chosen = Task.named(task, "task")
    given = {"--sigma": sigma, "--cells": cells, "--features": features, "--range": value_range}
    for option, value in given.items():
        if value is not None and option not in _TAKES[chosen]:
            raise InputError(f"{option} has no meaning for {chosen}; leave it out")
    problem = _problem(
        chosen,
        injection,
        positive(sigma or 1, "--sigma"),
        count(cells or "10", "--cells", MAX_SHARES, least=2),
        count(features or "3", "--features", MAX_COEFFICIENTS),
        interval(value_range, "--range"),
    )
    wanted = None if error is None else positive(error, "--error")
    start = whole(seed, "--seed", least=0)
    size = None if wanted and records is None else count(records, "--records", MAX_RECORDS)
    need = None if wanted is None else blind.records_needed(problem, wanted, seed=start)
    size = size or (need and need.records) or MAX_RECORDS
    found = blind.limits(problem, size, seed=start)
    if json:
        show_json(limits_document(found, size, need))
    else:
        show(limits_lines(found, size, need, wanted))


def _problem(
    task: Task,
    injection: InjectionOptions,
    sigma: float,
    cells: int,
    features: int,
    ends: tuple[float, float] | None,
) -> blind.Problem:
    injected, attacker = injection.share(), injection.attacker
    decoys: blind.Law | None
    match task:
        case Task.BERNOULLI:
            decoys = injection.category_law(2)
            return blind.BernoulliShare(injected=injected, decoys=decoys, attacker=attacker)
        case Task.CATEGORICAL:
            decoys = injection.category_law(cells)
            return blind.CategoryShares(
                injected=injected, decoys=decoys, attacker=attacker, cells=cells
            )
        case Task.GAUSSIAN:
            low, high = ends or (-3 * sigma, 3 * sigma)
            decoys = injection.number_law((low - 4 * sigma, high + 4 * sigma))
            return blind.GaussianLocation(
                injected=injected, decoys=decoys, attacker=attacker, sigma=sigma, within=ends
            )
        case Task.MEAN:
            decoys = injection.number_law(ends or (-2 * sigma, 2 * sigma))
            return blind.BoundedMean(
                injected=injected,
                decoys=decoys,
                attacker=attacker,
                sigma=sigma,
                reach=_radius(ends),
            )
        case Task.REGRESSION:
            radius = _radius(ends) or 1.0
            reach = features * radius + 4 * sigma
            decoys = injection.number_law((-reach, reach))
            return blind.LinearRegression(
                injected=injected,
                decoys=decoys,
                attacker=attacker,
                sigma=sigma,
                features=features,
                radius=radius,
            )


def _radius(ends: tuple[float, float] | None) -> float | None:
    if ends is not None and ends[0] != -ends[1]:
        raise InputError("this --range must be centred on 0, such as -2 2; shift the values to fit")
    return None if ends is None else ends[1]
