"""Check, audit and harden Prometheus alert rules that compare a metric with its own past."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so `check` loads no compiled code.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
