"""What ``estimate``, ``limits`` and ``decoys`` do, on files and tables."""

from poisonbound.blind.commands import decoys, estimate

__all__ = ["decoys", "estimate"]
