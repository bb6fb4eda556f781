"""Evaluate a graph with intervals that hold every value an attacker can bring about."""
