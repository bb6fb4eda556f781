"""Frozen values that every other layer reads."""
