"""Fitting, saving and running a detector on live records."""
