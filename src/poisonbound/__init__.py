"""Proved floors, replayed attacks and guards for detectors that retrain themselves."""
