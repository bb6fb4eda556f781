"""Prometheus alert rules that compare a metric with its own past."""
