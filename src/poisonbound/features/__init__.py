"""Columns to vectors and back, and which values are valid."""
