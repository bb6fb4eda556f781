"""Proved floors. Each theorem has a page under docs/proofs."""
