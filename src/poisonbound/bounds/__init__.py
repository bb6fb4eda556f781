"""Proved floors, one file a theorem. Each has its proof under docs/proofs."""
