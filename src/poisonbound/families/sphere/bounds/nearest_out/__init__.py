"""Floors for a window that drops the nearest record."""
