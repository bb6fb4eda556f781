"""Floors for a radius that is re-estimated at each retraining."""
