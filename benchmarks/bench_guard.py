"""Four detectors with and without ``guard``, on labelled public data.

The first half of the normal rows is vetted, and the rest arrives in four nights. Each night both
detectors judge that night's rows and the anomalies, and then learn the normal rows that they
accepted. Large files are thinned evenly.
"""

import json
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyod.models.knn import KNN
from river import anomaly, compose, preprocessing
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.bench_detection import DATA, FILES
from benchmarks.measuring import Row
from poisonbound import guard

NORMAL_ROWS, ANOMALIES, NIGHTS, EVERY_NTH_SERIES, POISONED_NIGHTS = 6000, 500, 4, 9, 100
DETECTORS = {
    "IsolationForest": lambda: IsolationForest(n_estimators=30, contamination=0.01, random_state=0),
    "LOF": lambda: LocalOutlierFactor(contamination=0.01, novelty=True),
    "kNN": lambda: KNN(contamination=0.01),
    "HalfSpaceTrees": lambda: anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=0), 0.99),
}


class Figures(NamedTuple):
    recall: float
    guarded_recall: float
    false_alarms: float
    guarded_false_alarms: float
    out_of_reach: float


def pipeline(name: str, table: pd.DataFrame) -> Any:
    numbers = list(table.select_dtypes("number"))
    if name == "HalfSpaceTrees":
        return compose.Select(*numbers) | preprocessing.MinMaxScaler() | DETECTORS[name]()
    if len(numbers) == table.shape[1]:
        return make_pipeline(StandardScaler(), DETECTORS[name]())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = make_column_selector(dtype_exclude="number")
    encode = make_column_transformer((StandardScaler(), numbers), (one_hot, categories))
    return make_pipeline(encode, DETECTORS[name]())


def alarms(model: Any, table: pd.DataFrame) -> Any:
    if not hasattr(model, "learn_one"):
        final = model[-1] if hasattr(model, "steps") else model
        return model.predict(table) == (1 if hasattr(final, "threshold_") else -1)
    classify = getattr(model, "classify", None) or list(model.steps.values())[-1].classify
    return np.array([classify(model.score_one(row)) for row in table.to_dict("records")])


def taught(model: Any, table: pd.DataFrame, rejected: Any = None) -> Any:
    if hasattr(model, "learn_one"):
        for row in table.to_dict("records"):
            model.learn_one(row)
    elif rejected is None or (~rejected).sum() > 20:  # Fewer rows cannot be fitted.
        model.fit(table if rejected is None or hasattr(model, "limit") else table[~rejected])
    return model


def measured(name: str, normal: pd.DataFrame, anomalies: pd.DataFrame) -> Figures:
    half, shares = len(normal) // 2, []
    bare = taught(pipeline(name, normal), normal[:half])
    safe = guard(pipeline(name, normal), normal[:half])
    detected = np.zeros(len(anomalies), bool)
    beyond = safe.limit.rejects(anomalies.to_dict("records") if safe.limit.streams else anomalies)
    for places in np.array_split(np.arange(half, len(normal)), NIGHTS):
        night = normal.iloc[places]
        rejected = [alarms(model, night) for model in (bare, safe)]
        caught = [alarms(model, anomalies) for model in (bare, safe)]
        detected |= caught[0]
        shares.append([*np.mean(caught, axis=1), *np.mean(rejected, axis=1)])
        taught(bare, night, rejected[0]), taught(safe, night, rejected[1])
    return Figures(*np.mean(shares, axis=0), beyond[detected].mean())


def thinned(table: pd.DataFrame, most: int) -> pd.DataFrame:
    return table.iloc[np.linspace(0, len(table) - 1, min(most, len(table))).astype(int)]


def data_sets() -> Iterator[tuple[str, list[tuple[pd.DataFrame, pd.DataFrame]]]]:
    """Each file's normal rows and anomalies; for the NAB collection, those of several series."""
    for file, roles in FILES.items():
        table = pd.read_csv(DATA / file).drop(columns=["timestamp", "date"], errors="ignore")
        is_normal = table.pop(roles.label).isin([0, "normal"])
        if roles.text:
            hashed = HashingVectorizer(n_features=32).transform(table["message"]).toarray()
            table = pd.DataFrame(hashed).add_prefix("word")
        yield file.split(".")[0], [(table[is_normal], table[~is_normal])]
    series, parts = pd.read_csv(DATA / "nab" / "series.csv.gz"), []
    windows = json.loads((DATA / "nab" / "windows.json").read_text())
    for name in [name for name in windows if windows[name]][::EVERY_NTH_SERIES]:
        one = series[series["series"] == name]
        is_odd = np.any([one["timestamp"].between(*span) for span in windows[name]], axis=0)
        parts.append((one[~is_odd][["value"]], one[is_odd][["value"]]))
    yield f"nab, mean of {len(parts)} series", parts


def all_figures(*, shuffled: bool) -> Iterator[tuple[str, dict[str, Figures]]]:
    for file, parts in data_sets():
        parts = [(thinned(x, NORMAL_ROWS), thinned(y, ANOMALIES)) for x, y in parts]
        parts = [(x.sample(frac=1, random_state=0) if shuffled else x, y) for x, y in parts]
        found = {name: [measured(name, *part) for part in parts] for name in DETECTORS}
        yield file, {name: Figures(*np.nanmean(each, axis=0)) for name, each in found.items()}


def rows() -> Iterator[Row]:
    if not DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    yield from poison_and_speed()
    yield clean_nights()
    for order, shuffled in (("shuffled", True), ("in file order", False)):
        for file, found in all_figures(shuffled=shuffled):
            yield from _file_rows(f"{file}, {order}", found, is_shuttle=file == "shuttle")


def _file_rows(title: str, found: dict[str, Figures], *, is_shuttle: bool) -> Iterator[Row]:
    figures = 100 * np.array(list(found.values()))
    recall, guarded_recall, noise, guarded_noise, beyond = figures.T

    def pairs(before: Any, after: Any) -> str:
        return "; ".join(
            f"{x} {y:.1f} → {z:.1f}" for x, y, z in zip(found, before, after, strict=True)
        )

    gain, cost = (guarded_recall - recall).min(), (guarded_noise - noise).max()
    yield Row(f"Guard, {title}: points of recall gained", gain, pairs(recall, guarded_recall), 0)
    yield Row("… points of false alarms added", cost, pairs(noise, guarded_noise), at_most=0.5)
    detail = "; ".join(f"{name} {share:.0f}" for name, share in zip(found, beyond, strict=True))
    yield Row(
        "… % of detected targets out of reach",
        np.nanmin(beyond),
        detail,
        90 if is_shuttle else None,
    )


def poison_and_speed() -> Iterator[Row]:
    normal, anomalies = next(data_sets())[1][0]
    normal, anomalies = normal.astype(float), thinned(anomalies, 200).astype(float)
    for name in DETECTORS:
        bare = taught(pipeline(name, normal), normal[:2000])
        safe = guard(pipeline(name, normal), normal[:2000])
        for size in (1, 2000) if name != "HalfSpaceTrees" else (2000,):
            ratio = slowdown(bare, safe, normal[2000:][:size])
            yield Row(f"Guarded {name} over bare: time to judge {size:,}", ratio, "", at_most=2.2)
        limit = safe.limit
        beyond = anomalies[
            limit.rejects(anomalies.to_dict("records") if limit.streams else anomalies)
        ]
        before, after = (breached(model, normal[2000:], beyond) for model in (bare, safe))
        yield Row(
            f"Guarded {name}: targets beyond the limit accepted under poison",
            after,
            f"of {len(beyond)} in {POISONED_NIGHTS} nights; the bare detector accepted {before}",
            at_most=0,
        )


def clean_nights() -> Row:
    """A detector that is refitted on what it accepted narrows night by night, guarded or not."""
    normal = next(data_sets())[1][0][0].astype(float).sample(frac=1, random_state=0)
    models = [taught(pipeline("kNN", normal), normal[:2000])]
    models += [guard(models[0], normal[:2000], learns=x) for x in ("accepted", "within-limit")]
    for night in range(1, 21):
        batch = normal[2000 * night :][:2000]
        rejected = [alarms(model, batch) for model in models]
        for model, each in zip(models, rejected, strict=True):
            taught(model, batch, each)
    bare, accepted, within = 100 * np.mean(rejected, axis=1)
    detail = (
        f"{accepted:.1f} by default; {bare:.1f} for the bare detector, refitted on accepted rows"
    )
    return Row("Guarded kNN, within-limit: % false alarms on the 20th clean night", within, detail)


def breached(model: Any, normal: pd.DataFrame, targets: pd.DataFrame) -> int:
    """Each night: 300 normal rows, and 30 copies of the last accepted point towards a target."""
    centre, ever = normal.median().to_numpy(), np.zeros(len(targets), bool)
    for night in range(POISONED_NIGHTS):
        steps = np.linspace(0, 1, 100)[:, None] * (targets.to_numpy()[ever.argmin()] - centre)
        way = pd.DataFrame(centre + steps, columns=normal.columns)
        edge = np.flatnonzero(~alarms(model, way)).max(initial=0)
        batch = pd.concat([normal[300 * night :][:300], way.iloc[[edge] * 30]])
        taught(model, batch, alarms(model, batch))
        ever |= ~alarms(model, targets)
    return int(ever.sum())


def slowdown(bare: Any, safe: Any, table: pd.DataFrame) -> float:
    """The least CPU time of each, over alternating runs."""
    records = table.to_dict("records")

    def seconds(model: Any) -> float:
        start = time.process_time()
        if hasattr(model, "learn_one"):
            for record in records:
                model.score_one(record)
        else:
            model.predict(table)
        return time.process_time() - start

    before, after = np.min([[seconds(bare), seconds(safe)] for _ in range(9)], axis=0)
    return float(after / before)
