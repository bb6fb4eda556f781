"""Proved floors. See docs/proofs/refitted.md."""
