"""Estimators that correct for injected records."""
