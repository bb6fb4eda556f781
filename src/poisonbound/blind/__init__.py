"""Estimation and privacy when a known share of the records was injected blindly."""
