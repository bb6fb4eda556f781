"""Faults that show in a rule itself, with no data."""
