"""Attacks on a detector that refits its scales or its covariance."""
