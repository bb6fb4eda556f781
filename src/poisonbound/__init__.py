"""Proved floors, replayed attacks and guards for detectors that retrain themselves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poisonbound.auditing.api import audit, certify, simulate
    from poisonbound.detector import Hypersphere
    from poisonbound.files.model import load, save
    from poisonbound.hardening import hardened
    from poisonbound.terms.errors import InputError, NotFittedError
    from poisonbound.terms.threat import Threat

__all__ = [
    "Hypersphere",
    "InputError",
    "NotFittedError",
    "Threat",
    "audit",
    "certify",
    "hardened",
    "load",
    "save",
    "simulate",
]

# A name is imported on first use, so that commands which need no compiled code start quickly.
_HOMES = {
    "Hypersphere": "detector",
    "InputError": "terms.errors",
    "NotFittedError": "terms.errors",
    "Threat": "terms.threat",
    "audit": "auditing.api",
    "certify": "auditing.api",
    "hardened": "hardening",
    "load": "files.model",
    "save": "files.model",
    "simulate": "auditing.api",
}


def __getattr__(name: str) -> Any:
    if name in ("blind", "mixed", "study"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
