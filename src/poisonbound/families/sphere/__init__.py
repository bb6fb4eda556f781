"""Detectors that accept what lies within a radius of a centre."""
