"""Proved floors, replayed attacks and guards for detectors that retrain themselves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poisonbound.auditing.api import audit, certify, simulate
    from poisonbound.core.errors import InputError, NotFittedError
    from poisonbound.core.threat import Threat
    from poisonbound.families.sphere.detector import Hypersphere
    from poisonbound.families.sphere.hardening import hardened
    from poisonbound.monitor.model_file import load, save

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
    "Hypersphere": "families.sphere.detector",
    "InputError": "core.errors",
    "NotFittedError": "core.errors",
    "Threat": "core.threat",
    "audit": "auditing.api",
    "certify": "auditing.api",
    "hardened": "families.sphere.hardening",
    "load": "monitor.model_file",
    "save": "monitor.model_file",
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
