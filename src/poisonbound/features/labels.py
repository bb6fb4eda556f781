"""Which rows a label column marks as normal."""

import re

import polars as pl

from poisonbound.core.errors import InputError
from poisonbound.features.feature import category_key
from poisonbound.features.frames import as_text
from poisonbound.features.quoting import listed, quoted
from poisonbound.features.roles import option

_USUALLY_NORMAL = ("0", "false", "normal", "benign")
_USUALLY_HOSTILE = ("1", "true", "attack", "anomaly", "malicious")


def label_key(value: object) -> str:
    """A label without the differences that saving a file brings.

    >>> label_key(" Normal"), label_key("1.0"), label_key(False)
    ('normal', '1', 'false')
    """
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", category_key(str(value)).lower())


def read_labels(column: pl.Series) -> pl.Series:
    """Each row's label as its key; empty where it has none."""
    text = as_text(column).fill_null("")
    return text.replace({value: label_key(value) for value in text.unique()})


def refuse_unused_labels(column: pl.Series) -> None:
    """Refuse a column named like a label that tells rows apart, since all would be trusted."""
    if column.dtype.is_float() and (column.drop_nans() % 1 != 0).any():
        return
    present = sorted(set(read_labels(column.unique())))
    if len(present) > 1 or any(label in _USUALLY_HOSTILE for label in present):
        raise InputError(
            f"column {quoted(column.name)} is named like a label and holds {listed(present)}, yet "
            f"every row would be trusted as normal; give {option('label', column.name)} to learn "
            f"only from the normal rows, or {option('ignore', column.name)} to trust them all"
        )


def normal_label(labels: pl.Series, asked: object) -> str:
    """The label of normal traffic: the one asked for, or the only usual one that occurs."""
    present = sorted(labels.unique())
    if asked is not None:
        if label_key(asked) not in present:
            raise InputError(
                f"no row has the ‹normal_label› value {asked!r} in column {labels.name!r}, "
                f"which holds {listed(present)}"
            )
        return label_key(asked)
    usual = [label for label in _USUALLY_NORMAL if label in present]
    if len(usual) != 1:
        raise InputError(
            f"say with ‹normal_label› which label marks normal traffic: column {labels.name!r} "
            f"holds {listed(present)}"
        )
    return usual[0]
