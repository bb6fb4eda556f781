"""Frozen maps from feature vectors into the space where distance is measured."""
