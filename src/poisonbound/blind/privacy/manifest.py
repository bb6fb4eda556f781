"""The manifest of a release: what an analyst needs to undo the decoys on average, and no more."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poisonbound.blind.privacy.release_plan import Mode, Plan
from poisonbound.core.arrays import Counts
from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_RELEASE
from poisonbound.core.numbers import positive, proportion, whole

FORMAT = "poisonbound decoy manifest"
VERSION = 2
_MOST_BYTES = 2**26


def release_digest(cells: Counts) -> str:
    """SHA-256 of each released row's place among the categories, as 32-bit little-endian numbers.

    It is computed from the published rows alone, so it tells nothing more about the true answers.
    """
    return hashlib.sha256(cells.astype("<u4").tobytes()).hexdigest()


@dataclass(frozen=True)
class Manifest:
    """The released column, its categories, its number of rows, and the plan that it follows.

    `digest` binds it to one release. A manifest of version 1 has none.
    """

    column: str
    categories: tuple[str, ...]
    rows: int
    plan: Plan
    digest: str | None

    def check(self, cells: Counts, release: Path, path: Path) -> tuple[str, ...]:
        """Refuse any release but this manifest's own. Return a note if that cannot be told."""
        if len(cells) != self.rows:
            raise InputError(
                f"{release} has {len(cells):,} values, but {path} describes a release of "
                f"{self.rows:,}; give the whole release with its own manifest"
            )
        if self.digest is None:
            return ("The manifest has version 1, so only the release's size could be checked.",)
        if self.digest != release_digest(cells):
            raise InputError(
                f"{release} is not the release that {path} describes, or its rows were edited or "
                "sorted; give the two files that one run of decoys mix wrote"
            )
        return ()

    def document(self) -> dict[str, object]:
        """Everything that is stored."""
        return {
            "format": FORMAT,
            "version": VERSION,
            "column": self.column,
            "categories": list(self.categories),
            "rows": self.rows,
            "mode": str(self.plan.mode),
            "epsilon": self.plan.epsilon,
            "delta": self.plan.delta,
            "keep": self.plan.keep,
            "decoys": self.plan.decoys,
            **({"set_size": self.plan.set_size} if self.plan.mode is Mode.SUBSET else {}),
            "sha256": self.digest,
        }

    def encoded(self) -> bytes:
        """The file's contents."""
        return (json.dumps(self.document(), indent=2) + "\n").encode()


def read_manifest(path: Path) -> Manifest:
    """Read and check a manifest."""
    try:
        with path.open("rb") as file:
            document = json.loads(file.read(_MOST_BYTES))
        return _checked(document)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error.message}") from None
    except KeyError as error:
        raise InputError(f"{path} is a damaged manifest: it has no {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a manifest, since it is not JSON: {error}") from None


def _checked(document: Any) -> Manifest:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("it is not a manifest written by decoys mix")
    if document["version"] not in (1, VERSION):
        raise InputError(
            f"its format has version {document['version']!r}, and this poisonbound reads "
            f"versions 1 to {VERSION}; upgrade poisonbound"
        )
    column, categories = document["column"], document["categories"]
    if not isinstance(categories, list) or not all(
        isinstance(x, str) for x in [column, *categories]
    ):
        raise InputError("its column and categories must be text")
    if not 2 <= len(categories) == len(set(categories)):
        raise InputError("it must list two or more different categories")
    mode = Mode.named(document["mode"], "mode")
    size = document["set_size"] if mode is Mode.SUBSET else document.get("set_size", 1)
    plan = Plan(
        mode,
        len(categories),
        positive(document["epsilon"], "epsilon"),
        proportion(document["delta"], "delta", or_zero=True),
        proportion(document["keep"], "keep", or_one=True),
        whole(document["decoys"], "decoys", least=0, most=MAX_RELEASE),
        whole(size, "set_size", most=len(categories) - 1),
    )
    if plan.keep < 1 if plan.mode is Mode.ADD else plan.decoys:
        raise InputError(f"its keep and decoys do not go with mode {plan.mode}")
    rows = whole(document["rows"], "rows")
    if rows % plan.set_size or (plan.set_size > 1 and plan.mode is not Mode.SUBSET):
        raise InputError(f"its set_size does not go with {rows:,} rows in mode {plan.mode}")
    return Manifest(column, tuple(categories), rows, plan, _digest(document))


def _digest(document: dict[str, Any]) -> str | None:
    if document["version"] == 1:
        return None
    digest = document["sha256"]
    if not isinstance(digest, str) or not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError("its sha256 must be 64 hexadecimal digits")
    return digest
