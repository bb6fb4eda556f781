"""Which columns are features, and of what kind. A doubtful column is left out unless named."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_CATEGORIES, MAX_COLUMNS
from poisonbound.features.feature import Feature, category_key
from poisonbound.features.frames import as_text, group_names
from poisonbound.features.notation import Notation, notation_of
from poisonbound.features.numerals import column_unit, holds_numbers
from poisonbound.features.quoting import listed
from poisonbound.features.roles import Roles
from poisonbound.features.times import looks_like_times

FEATURE_KINDS = ("number", "category", "text")
_KIND_OF_OPTION = {"by": "ignored", "ignore": "ignored", "categorical": "category"}
_KIND_OF_OPTION |= {"integer": "number", "valid": "number"}
_LABEL = re.compile(
    r"(is_)?(anomaly|anomalous|attack|outlier|fraud|malicious)(_type|_cat|_category)?"
    r"|(.*_)?labels?|class|target|ground_truth|y_true"
)
_IDENTIFIER = re.compile(
    r"(.*_)?(id|uid|uuid|guid)|(row|line|record)(_?(no|nr|num|number))?"
    r"|index|idx|no|nr|unnamed(_\d+)?|index_level_\d+|level_0|"
)
_TIME = re.compile(r"(.*_)?(timestamp|time_stamp|datetime|date|epoch|ts|unixtime|unix_time)")
_ENOUGH_ROWS = 20
"""With fewer rows than this, a feature may count up or never repeat by chance."""


@dataclass(frozen=True)
class Kinds:
    """Each column's kind, why some were left out, and how the number columns were written."""

    of: dict[str, str]
    notes: tuple[str, ...]
    notations: dict[str, Notation] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        """The columns that are features, in the table's order."""
        return [name for name, kind in self.of.items() if kind in FEATURE_KINDS]


def column_kinds(table: pl.DataFrame, roles: Roles) -> Kinds:
    """Settle every column's kind from its role, or failing that from its name and cells."""
    if table.width > MAX_COLUMNS:
        raise InputError(f"{table.width:,} columns are past the limit of {MAX_COLUMNS:,}")
    roles.check(table.columns)
    options = roles.options()
    groups = None if roles.by is None else group_names(table[roles.by])
    kinds, notes = {}, []
    for column in table.iter_columns():
        if option := options.get(column.name):
            kinds[column.name] = _KIND_OF_OPTION.get(option, option)
            continue
        kind = "number" if _is_measured(column) else "category"
        if doubt := _doubt(column, kind, groups):
            notes.append(f"Column {column.name!r} is left out: {doubt}.")
        kinds[column.name] = "ignored" if doubt else kind
    notations = {name: notation_of(table, name) for name in kinds if kinds[name] == "number"}
    found = Kinds(kinds, tuple(notes), notations)
    if not found.features:
        raise InputError(" ".join(["no column is left as a feature.", *notes]).removesuffix("."))
    return found


def _is_measured(column: pl.Series) -> bool:
    """A column that the caller stores as categories stays one, unless its values have a unit."""
    if column.dtype in (pl.Categorical, pl.Enum):
        return bool(column_unit(as_text(column))) and holds_numbers(as_text(column))
    if column.dtype in (pl.String, pl.Null):
        return holds_numbers(as_text(column))
    return column.dtype.is_numeric() or column.dtype == pl.Duration


def suspect_name(name: str) -> str | None:
    """What a column's name alone says that it is, if not a feature."""
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
    suspects = (("label", _LABEL), ("identifier", _IDENTIFIER), ("time", _TIME))
    return next((what for what, names in suspects if names.fullmatch(words)), None)


def _doubt(column: pl.Series, kind: str, groups: pl.Series | None) -> str | None:
    keep = "‹number›" if kind == "number" else "‹categorical›"
    suspect = suspect_name(column.name)
    if suspect == "label":
        return f"it is named like a label; give it to ‹label›, or to {keep} to make it a feature"
    is_moment = column.dtype.is_temporal() and column.dtype != pl.Duration
    if suspect == "time" or is_moment or looks_like_times(column):
        return f"it looks like timestamps; give it to ‹time›, or to {keep} to make it a feature"
    if suspect == "identifier":
        return f"it is named like a row number or identifier; {keep} makes it a feature"
    if len(column) < _ENOUGH_ROWS:
        return None
    if column.dtype.is_numeric() and (_counts(column) or _counts_in_each(column, groups)):
        return "it only counts up or down, like a row number; ‹number› makes it a feature"
    if kind == "category" and 2 * as_text(column).n_unique() > len(column):
        return "most of its values differ, like identifiers; ‹text› makes it a feature"
    return None


def _counts(column: pl.Series) -> bool:
    """Whether whole numbers rise from each row to the next, or fall."""
    for part in (column.head(_ENOUGH_ROWS), column):
        values = part.cast(pl.Float64).to_numpy()
        rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
        if not ((rises.all() or falls.all()) and (values == np.rint(values)).all()):
            return False
    return True


def _counts_in_each(column: pl.Series, groups: pl.Series | None) -> bool:
    """Whether it does so within the groups, as a row number that starts again for each host."""
    values = column.cast(pl.Float64)
    if groups is None or not (values == values.round()).all():
        return False
    table = pl.DataFrame({"value": values, "group": groups})
    steps = table.select(pl.col("value").diff().over("group")).to_series().drop_nulls()
    return len(steps) >= _ENOUGH_ROWS - 1 and ((steps > 0).all() or (steps < 0).all())


def fit_features(table: pl.DataFrame, kinds: Kinds, roles: Roles) -> tuple[Feature, ...]:
    """Describe each feature column. Categories are those that these rows hold."""
    return tuple(_feature(table[name], kinds, roles) for name in kinds.features)


def _feature(column: pl.Series, kinds: Kinds, roles: Roles) -> Feature:
    name, kind = column.name, kinds.of[column.name]
    if kind == "text":
        return Feature(name, "text")
    if kind == "number":
        notation = kinds.notations.get(name, Notation())
        return Feature(name, "number", (), name in roles.integer, *roles.limits(name), *notation)
    values = as_text(column).drop_nulls().unique(maintain_order=True)
    if len(values) > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has {len(values):,} categories, past the limit of {MAX_CATEGORIES:,} "
            f"(it begins {listed(values[:2])}); name it in ‹text› or ‹ignore›"
        )
    return Feature(name, "category", tuple(sorted(set(map(category_key, values)) - {""})))
