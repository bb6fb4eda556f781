"""Data with blindly injected records: error floors, estimators, decoy design and privacy.

Everywhere, `injected` is the share of records that are not genuine.
"""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
