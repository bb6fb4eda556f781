"""Telling a model file from any other file, so that neither is replaced by mistake."""

from pathlib import Path

from poisonbound.core.errors import InputError
from poisonbound.files.file_errors import naming

FORMAT = "poisonbound model"


def is_model(path: Path) -> bool:
    """Whether a file begins as every model does. One that was cut short still counts."""
    if not path.is_file():
        return False
    with naming(path), path.open("rb") as file:
        start = file.read(1024)
    return start.startswith(b"PK") and f'"format": "{FORMAT}"'.encode() in start


def refuse_to_replace_other_file(path: Path) -> None:
    """A model may replace a model or an empty file, and nothing else."""
    if path.is_file() and path.stat().st_size and not is_model(path):
        raise InputError(
            f"{path} exists and is not a poisonbound model, so it was left alone; "
            "give another ‹out›, or delete that file first"
        )
