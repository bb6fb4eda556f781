"""Attacks on alert rules: samples that reach a target with no alert firing."""
