"""Floors for a sliding window."""
