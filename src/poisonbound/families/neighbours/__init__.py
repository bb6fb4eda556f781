"""Detectors that accept a record whose k-th nearest stored record lies within a radius."""
