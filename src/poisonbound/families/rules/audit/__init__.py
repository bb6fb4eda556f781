"""Auditing the signals of a set of rules on their history."""
