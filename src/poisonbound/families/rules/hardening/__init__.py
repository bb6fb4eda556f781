"""Alerts to add to a rule file, so that an audit of it proves a longer lead."""
