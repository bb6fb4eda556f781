"""Floors for a detector that keeps every record."""
